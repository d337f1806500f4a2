"""SCAFFOLD (Karimireddy et al. 2020, option II): control variates correct each client's drift.

Client i follows its gradient plus c − cᵢ, where cᵢ estimates its own gradient and c is the mean of
all the cᵢ. The global step size is 1, and means are weighted by the sites' rows.

A client takes K steps of size η, from the center's weights x to its own weights y. The paper's new
cᵢ is cᵢ − c + (x − y)/(Kη), which under SGD is the mean of those K gradients. That mean is used
here, since it is right for any optimiser. If the change in cᵢ is compressed, the client adds the
decoded change to cᵢ, and not the exact one, so that c stays the mean of the cᵢ.

Cost: twice that of `fedavg`, since a control variate travels beside each model and each update.
"""

from functools import partial
from typing import ClassVar

import numpy as np

from pacwire.center.federated.averaging.checks import ASSUMPTIONS, forecast
from pacwire.center.federated.averaging.client import Client
from pacwire.center.federated.averaging.downlink import Downlink
from pacwire.center.federated.averaging.model import Preparation, model_of
from pacwire.center.federated.averaging.options import FedAvgOptions
from pacwire.center.federated.averaging.server import MeanUpdate, Server
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.learning.models.preprocessing import Floats
from pacwire.protocol import Network, Player, Shared, SitesSetting, message
from pacwire.protocol.collaborative.bulk import Encoded
from pacwire.protocol.compression.updates import Encoder, Update, decode


@message
class ControlledUpdate:
    discloses: ClassVar[str] = "models"
    update: Update
    control_change: Encoded


@message
class TrainWithControl:
    preparation: Shared[Preparation]
    weights: Shared[Floats]
    control: Shared[Floats]

    def answer(self, me: Player) -> ControlledUpdate:
        client = Client.of(me, self.preparation)
        if "control" not in me.memory:
            encoder = Encoder(client.compressor, client.compressor_rng, error_feedback=False)
            me.memory["control"] = np.zeros(client.parameters, np.float32), encoder
        c_i, encoder = me.memory["control"]
        x, c = me.read(self.weights), me.read(self.control)
        gradient_sum, steps = np.zeros_like(c), 0

        def corrected(gradient: Floats, y: Floats) -> Floats:
            nonlocal gradient_sum, steps
            gradient_sum, steps = gradient_sum + gradient, steps + 1
            direction: Floats = gradient - c_i + c
            return direction

        update = client.update(x, client.train(x, corrected))
        control_change = encoder.encode(gradient_sum / steps - c_i)
        c_i += decode(client.compressor, control_change, len(c_i))
        return ControlledUpdate(update, control_change)


def zero_control(setting: SitesSetting) -> Floats:
    model = model_of(setting)
    return np.zeros(model.size - model.buffers, np.float32)


class RoundTotals:
    """The mean update, and the change in c: a mean over all the sites, drawn or not."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.mean = MeanUpdate(server)
        self._control_sum = np.zeros(server.parameters, np.float32)

    def add(self, site: int, reply: ControlledUpdate) -> None:
        self.mean.add(site, reply.update)
        self._server.accumulate(self._control_sum, site, reply.control_change)

    @property
    def control_change(self) -> Floats:
        return self._control_sum / np.float32(self._server.counts.sizes.sum())


@register(
    "scaffold",
    options=FedAvgOptions,
    forecast=partial(forecast, copies_at_each_site=1),
    assumes=ASSUMPTIONS,
)
def scaffold(net: Network) -> Hypothesis:
    """Average the sites' changes, with control variates that correct each site's drift."""
    server = Server(net)
    control = Downlink(net, net.share(zero_control))
    with net.phase("average"):
        for clients in server.rounds():
            x, c = server.weights.send(clients), control.send(clients)
            totals = RoundTotals(server)
            net.gather(TrainWithControl(server.preparation, x, c), totals.add, to=clients)
            server.weights.move(totals.mean.change, totals.mean.buffers)
            control.move(totals.control_change)
    return server.classifier()
