"""Sites send a growing random sample of their rows, binned and entropy-coded.

1. Each site counts its classes. One site proposes bins for the numeric columns, and all read them.
2. The center asks for 1,000 rows, and then for half as many again in each round. If the metric
   favours rare classes, it asks for the classes equally, and corrects its probabilities for that.
3. Each site compresses its rows with a code that adapts to those it has already sent, so the
   center need not send it a code.
4. The center fits boosted trees, extra trees and logistic regression to two thirds of the sample.
   On the other third it chooses a blend of them, and finds any site that contradicts the rest.
5. It stops when the learning curve shows that the remaining rows would gain less than the
   tolerance. The result is the blend, fitted to the whole sample.

Binning rounds the rows' numbers, but does not make them private.
"""

from collections import defaultdict

import numpy as np

from pacwire.center.federated.steps.bins import BinningOptions, agree_on_bins
from pacwire.center.federated.steps.handshake import LabelCounts, handshake, post_class_totals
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
from pacwire.protocol import CodedRows, Network, Player, Shared, message
from pacwire.protocol.compression.binned_rows import AdaptiveCode


@message
class SendBinnedRows:
    quantizer: Shared[Quantizer]
    wanted: StratumCounts

    def answer(self, me: Player) -> RowBatch:
        quantizer, classes = me.read(self.quantizer), me.setting.classes
        code = me.memory.setdefault("code", AdaptiveCode([classes, *quantizer.sizes]))
        rows = draw_rows(me, self.wanted)
        symbols = quantizer.to_symbols(Sample(quantizer.transform(rows.points), rows.labels))
        class_counts = np.bincount(me.own_rows().labels, minlength=classes)
        return RowBatch(code.encode(symbols, _expected_classes(self.wanted, class_counts)))


class BinnedRowReceiver:
    def __init__(self, net: Network, counts: LabelCounts, handle: Shared[Quantizer]) -> None:
        self.quantizer = net.read(handle)
        self._handle = handle
        self._counts = counts
        self._labels = net.setting.labels
        sizes = [net.setting.classes, *self.quantizer.sizes]
        self._codes = defaultdict[int, AdaptiveCode](lambda: AdaptiveCode(sizes))

    def request(self, wanted: Indices) -> SendBinnedRows:
        return SendBinnedRows(self._handle, wanted.astype(np.int64))

    def decode(self, site: int, rows: CodedRows, wanted: Indices) -> Sample:
        expected = _expected_classes(wanted, self._counts.counts[site])
        return self.quantizer.from_symbols(self._codes[site].decode(rows, expected), self._labels)


def _expected_classes(wanted: Indices, class_counts: Indices) -> Indices:
    """The class counts that both ends use to code labels: those asked for, or else the site's."""
    return wanted if len(wanted) > 1 else class_counts


@register("coded-sample", options=BinningOptions, forecast=forecast)
def coded_sample(net: Network) -> Hypothesis:
    """Send a growing random sample of binned, entropy-coded rows."""
    counts = handshake(net)
    quantizer = agree_on_bins(net, counts, post_class_totals(net, counts))
    return learn_from_sample(net, counts, BinnedRowReceiver(net, counts, quantizer))
