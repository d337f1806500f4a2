"""Fitting the last batches into `limits.bits`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from pacwire.center.federated.steps.roster import all_rows
from pacwire.protocol import Network
from pacwire.protocol.channel import past_limit

RESERVE = 0.9  # of the bits that are left, which a last batch is sized to use


class Purse:
    """It expects each row, and each check, to cost what the last did."""

    def __init__(self, net: Network) -> None:
        self._net = net
        self._each: float = net.setting.example_bits
        self._check: float = 64 * net.setting.k

    def rows_affordable(self) -> int:
        rows = RESERVE * (self._net.bits_left - self._check) / self._each
        if rows < 1:
            raise past_limit("bits")
        return int(min(rows, all_rows(self._net.setting)))

    @contextmanager
    def spending_on(self, rows: int) -> Iterator[None]:
        before = self._net.bits_left
        yield
        if before < math.inf and rows:
            self._each = max((before - self._net.bits_left) / rows, 1)
        elif before < math.inf:
            self._check = before - self._net.bits_left
