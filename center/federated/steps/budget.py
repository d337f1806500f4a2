"""Sizing a batch of rows to fit in what remains of `limits.bits` and `limits.link_bits`."""

from collections.abc import Iterable

from pacwire.protocol import CodedRows, Network
from pacwire.protocol.channel import past_limit

SAFETY = 0.9  # the share of the remaining bits that a batch is sized to use
SMALLEST_GROWTH = 0.01  # a batch smaller than this share of the rows so far is not worth a round


class BitBudget:
    """It expects each row to cost what those of the last batch did.

    A row crosses `links` links. A round also costs up to `overhead` bits, whatever its size.
    """

    def __init__(self, net: Network, links: int, overhead: int) -> None:
        self._net = net
        self._links = links
        self._overhead = overhead
        self._bits_per_row: float = net.setting.example_bits
        self._rows_so_far = 0

    def limit(self, rows: int) -> int:
        """As many of these rows as the budget allows. If that is too few, the trial ends."""
        remaining = {
            "bits": self._net.bits_left - self._overhead,
            "link_bits": (self._net.link_bits_left - self._overhead) / self._links,
        }
        tightest = min(remaining, key=remaining.__getitem__)
        affordable = SAFETY * remaining[tightest] / self._bits_per_row
        if affordable >= rows:
            return rows
        if affordable < max(SMALLEST_GROWTH * self._rows_so_far, 1):
            raise past_limit(tightest)
        return int(affordable)

    def record(self, batches: Iterable[CodedRows]) -> None:
        """Note what a round's rows cost."""
        batches = list(batches)
        if rows := sum(batch.count for batch in batches):
            self._bits_per_row = max(8 * sum(len(batch.code) for batch in batches) / rows, 1)
            self._rows_so_far += rows
