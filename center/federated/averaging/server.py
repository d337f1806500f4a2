"""The center's side of a round: draw the clients, average what they send, and move the model."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from pacwire.center.federated.averaging.downlink import Downlink, read_only
from pacwire.center.federated.averaging.model import (
    classifier_of,
    model_of,
    prepare_sites,
    require_finite,
)
from pacwire.center.federated.averaging.options import ROUNDS, FedAvgOptions, uplink_compressor
from pacwire.center.federated.steps.handshake import handshake, setting_of
from pacwire.learning import Hypothesis
from pacwire.learning.models.preprocessing import Floats
from pacwire.learning.models.trainable import next_running_mean
from pacwire.protocol import Network, SitesSetting, UpTo, message
from pacwire.protocol.collaborative.bulk import Encoded
from pacwire.protocol.collaborative.messages import Request
from pacwire.protocol.compression.updates import Update, decode

LARGEST_SEED = 2**32 - 1
CACHE_BLOCK = 2**15  # numbers; a product of this size never leaves the processor's cache


@message
class Seed:
    """Every party builds the first model from it, so that model is not sent."""

    seed: Annotated[int, UpTo(LARGEST_SEED)]


def initial_weights(setting: SitesSetting, posted: Seed) -> Floats:
    return read_only(model_of(setting).initial(posted.seed))


class Server:
    """The shared model, from the handshake to the last round."""

    def __init__(self, net: Network) -> None:
        self._net = net
        self.setting = setting_of(net)
        self._options = FedAvgOptions.of(self.setting)
        self.counts = handshake(net)
        self.preparation = prepare_sites(net, self.counts)
        with net.phase("introduce"):
            seed = net.post(Seed(int(net.rng.integers(LARGEST_SEED + 1))))
        self.weights = Downlink(net, net.share(initial_weights, seed))
        self.parameters = len(self.weights.value) - model_of(self.setting).buffers
        self.compressor = uplink_compressor(self.setting)
        self._reported = self.weights.value

    def rounds(self) -> Iterator[list[int]]:
        """Each round's clients. The model is checkpointed once the round's work is done."""
        options, sites = self._options, self.counts.sites
        rounds, clients = options.rounds or ROUNDS, options.clients or len(sites)
        is_averaged = options.running_mean
        if is_averaged is None:
            is_averaged = self.setting.model is None
        for t in range(1, rounds + 1):
            yield sorted(self._net.rng.permutation(sites)[:clients].tolist())
            weights = self.weights.value
            self._reported = (
                next_running_mean(self._reported, weights, t) if is_averaged else weights
            )
            if t % options.checkpoint_every == 0 or t == rounds:
                self._net.checkpoint(self.classifier())

    def average(self, request: Request[Update], clients: list[int]) -> "MeanUpdate":
        """One round: the mean of the clients' replies."""
        mean = MeanUpdate(self)
        self._net.gather(request, mean.add, to=clients)
        return mean

    def accumulate(self, total: Floats, site: int, code: Encoded) -> None:
        """Add what a site sent, times its number of rows, to `total`."""
        values = decode(self.compressor, code, self.parameters)
        rows = np.float32(self.counts.sizes[site])
        with np.errstate(all="ignore"):  # the mean is checked
            for start in range(0, len(total), CACHE_BLOCK):
                total[start : start + CACHE_BLOCK] += values[start : start + CACHE_BLOCK] * rows

    def classifier(self) -> Hypothesis:
        preparation, shares = self._net.read(self.preparation), self.counts.totals().shares
        return classifier_of(self.setting, self._reported, preparation, shares)


class MeanUpdate:
    """The mean of the updates, weighted by the sites' rows and summed as they arrive.

    If nobody answers, the change is zero and the buffers stay as they were.
    """

    def __init__(self, server: Server) -> None:
        self._server = server
        self._old_buffers = server.weights.value[server.parameters :]
        self._changes = np.zeros(server.parameters, np.float32)
        self._buffers = np.zeros(len(self._old_buffers))  # in float64, so that constants stay put
        self._rows = 0

    def add(self, site: int, update: Update) -> None:
        rows = int(self._server.counts.sizes[site])
        self._server.accumulate(self._changes, site, update.parameters)
        if len(self._buffers):
            self._buffers += rows * update.buffers.astype(np.float64)
        self._rows += rows

    @property
    def change(self) -> Floats:
        return require_finite(self._changes / np.float32(max(self._rows, 1)))

    @property
    def buffers(self) -> Floats:
        return (self._buffers / self._rows).astype(np.float32) if self._rows else self._old_buffers
