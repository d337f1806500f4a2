"""Keeping the sites' copies of an array, such as the weights, equal to the center's.

In float32 the center posts the whole array, and a site reads only the latest. With a compressor it
posts each change. A site that sat out some rounds is then sent all the changes that it missed, or
the whole array if that is smaller.
"""

from collections.abc import Sequence

import numpy as np

from pacwire.center.federated.averaging.options import FedAvgOptions, downlink_compressor
from pacwire.center.federated.steps.handshake import setting_of
from pacwire.learning.models.preprocessing import Floats
from pacwire.protocol import Network, Shared, SitesSetting
from pacwire.protocol.collaborative.bulk import Encoded
from pacwire.protocol.collaborative.network import post_value_if_cheaper
from pacwire.protocol.compression.compressors import Float32
from pacwire.protocol.compression.updates import NO_BUFFERS, Encoder, Update, decode


class Downlink:
    """`value` is the array as the sites will have it. A change is posted when a round needs it."""

    def __init__(self, net: Network, first: Shared[Floats]) -> None:
        self._net = net
        self._handle = first
        self._unposted: Update | None = None
        self.value = net.read(first)
        compressor = downlink_compressor(setting_of(net))
        self._is_exact = isinstance(compressor, Float32)
        feedback = FedAvgOptions.of(net.setting).error_feedback
        self._encoder = Encoder(compressor, net.rng.spawn(1)[0], feedback)

    def move(self, change: Floats, buffers: Floats = NO_BUFFERS) -> None:
        """Add `change` to the parameters, and replace the buffers. Call it once in a round."""
        setting = setting_of(self._net)
        if self._is_exact:
            self._unposted = Update(Encoded(self.value[: len(change)] + change), buffers)
            self.value = whole_array(setting, self._unposted)
        else:
            self._unposted = Update(self._encoder.encode(change), buffers)
            self.value = apply_change(setting, self.value, self._unposted)

    def send(self, sites: Sequence[int]) -> Shared[Floats]:
        """A handle to the value, for these sites to read in the next round."""
        net, update, self._unposted = self._net, self._unposted, None
        if update and self._is_exact:
            self._handle = net.share(whole_array, net.post(update))
        elif update:
            self._handle = net.share(apply_change, self._handle, net.post(update))
            post_value_if_cheaper(net, self._handle, sites)
        return self._handle


def whole_array(setting: SitesSetting, update: Update) -> Floats:
    return _joined(update.parameters.code, update.buffers)


def apply_change(setting: SitesSetting, weights: Floats, update: Update) -> Floats:
    parameters = weights[: len(weights) - len(update.buffers)]
    change = decode(downlink_compressor(setting), update.parameters, len(parameters))
    return _joined(parameters + change, update.buffers)


def read_only(weights: Floats) -> Floats:
    """Sites on one host read the same array, and a user's model is given it."""
    view = np.asarray(weights, np.float32).view()
    view.flags.writeable = False
    return view


def _joined(parameters: Floats, buffers: Floats) -> Floats:
    return read_only(np.concatenate([parameters, buffers]) if len(buffers) else parameters)
