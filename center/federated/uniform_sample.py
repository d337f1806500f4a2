"""Sites send a growing random sample of their rows, compressed without loss as in `send-all`.

The steps are those of `coded-sample`, but no number is rounded. So the difference between the two
shows what binning saves. The rows that are sent are not private.
"""

import numpy as np

from pacwire.center.federated.steps.handshake import handshake, setting_of
from pacwire.center.federated.steps.sampling import (
    RowBatch,
    StratumCounts,
    draw_rows,
    forecast,
    learn_from_sample,
)
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.sample import Indices
from pacwire.protocol import CodedRows, Network, Player, SitesSetting, message
from pacwire.protocol.compression.lossless import compress_rows, decompress_rows


@message
class SendExactRows:
    wanted: StratumCounts

    def answer(self, me: Player) -> RowBatch:
        setting = setting_of(me)
        return RowBatch(compress_rows(draw_rows(me, self.wanted), setting.space, setting.labels))


class ExactRowReceiver:
    def __init__(self, setting: SitesSetting) -> None:
        self.quantizer = Quantizer(setting.space, edges={})
        self._setting = setting

    def request(self, wanted: Indices) -> SendExactRows:
        return SendExactRows(wanted.astype(np.int64))

    def decode(self, site: int, rows: CodedRows, wanted: Indices) -> Sample:
        return decompress_rows(rows, self._setting.space, self._setting.labels)


@register("uniform-sample", forecast=forecast)
def uniform_sample(net: Network) -> Hypothesis:
    """Send a growing random sample of exact rows."""
    return learn_from_sample(net, handshake(net), ExactRowReceiver(setting_of(net)))
