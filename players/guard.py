"""The check that a site makes on each reply before it leaves, under `--no-rows` or `--privacy`.

It stops accidents. A protocol that set out to hide rows in other numbers could pass `--no-rows`.
"""

import dataclasses
import logging
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.learning.sample import Points, Sample
from pacwire.players.privacy import PrivacyAccount
from pacwire.players.spending_record import Refusal
from pacwire.protocol.channel import Halt, LimitReached
from pacwire.protocol.collaborative.bulk import CodedRows

# Whole numbers count as a copied row only where the possible rows are so many that it is no luck.
POSSIBLE_ROWS_PER_ROW = 1e6
# Where scikit-learn's nearest neighbours and support vector machines keep their training rows.
_HOLDS_ROWS = ("_fit_X", "support_vectors_")


class ReplyGuard:
    """`rows` are the site's own, if it holds a table. `account` is there under a privacy budget."""

    def __init__(self, site: str, rows: Sample | None, account: PrivacyAccount | None) -> None:
        self._site = site
        self._rows = rows
        self._account = account

    @property
    def hides_row_counts(self) -> bool:
        """With real noise, not even the center's ledger may learn how many rows were read."""
        return self._account is not None and not self._account.is_simulated

    def check(self, reply: Any, *, is_optional: bool, has_read_rows: bool) -> None:
        """Raise `Halt` if the reply may not leave."""
        if self._account is None:
            if reply is not None and any(map(self._holds_a_row, _parts_of(reply))):
                raise self._refusal(reply, "it holds rows, and --no-rows forbids that")
        elif has_read_rows:
            if is_optional:
                raise self._refusal(reply, "under --privacy, choosing whether to reply could leak")
            if reply is not None and not all(map(self._account.has_issued, _leaves_of(reply))):
                raise self._refusal(
                    reply,
                    "under --privacy, a site that has read its rows may send only values from "
                    "me.release",
                )

    def redact(self, error: Exception, *, has_read_rows: bool) -> Exception:
        """The error as the center may see it. Its message could quote rows, or count them."""
        is_rule_of_pacwire = isinstance(error, Refusal | LimitReached | ProtocolError)
        if self._account is None or not has_read_rows or is_rule_of_pacwire:
            return error
        if self._account.is_simulated:
            logging.getLogger(__name__).warning("At site %s only: %r", self._site, error)
        if isinstance(error, Halt):
            return self._refusal(error, "under --privacy, the reason for halting could leak")
        message = f"{type(error).__name__}, whose message stays at the site under --privacy"
        return ProtocolError(message).with_traceback(error.__traceback__)

    def _refusal(self, reply: Any, reason: str) -> Halt:
        what = "its reply" if reply is None else type(reply).__name__
        return Refusal("refused", f"Site {self._site} refused to send {what}: {reason}.")

    def _holds_a_row(self, part: Any) -> bool:
        if isinstance(part, Sample | CodedRows):
            return True
        if (pipeline := getattr(part, "pipeline", None)) is not None:
            return any(hasattr(pipeline[-1], name) for name in _HOLDS_ROWS)
        return self._rows is not None and any(map(self._has_own_row, _as_arrays(part)))

    def _has_own_row(self, numbers: np.ndarray) -> bool:
        """Whether the numbers, cut into rows with or without a label, include one of the site's."""
        assert self._rows is not None
        width = self._rows.points[0].size if len(self._rows) else 0
        for stride, first in (width, 0), (width + 1, 0), (width + 1, 1):
            if width and numbers.size % stride == 0:
                candidates = numbers.reshape(-1, stride)[:, first : first + width]
                if not self._recognisable_rows.isdisjoint(_row_keys(candidates)):
                    return True
        return False

    @cached_property
    def _recognisable_rows(self) -> frozenset[bytes]:
        """Those rows that other numbers, such as counts, would not equal by chance."""
        assert self._rows is not None
        points = np.nan_to_num(self._rows.points.reshape(len(self._rows), -1))
        possible = np.prod([float(len(np.unique(column))) for column in points.T])
        has_fractions = np.count_nonzero(points % 1, axis=1) >= 2
        is_sparse_table = possible > POSSIBLE_ROWS_PER_ROW * len(points)
        is_varied = np.count_nonzero(points, axis=1) >= 3
        chosen = has_fractions | (is_varied & is_sparse_table)
        return frozenset(_row_keys(self._rows.points.reshape(points.shape)[chosen]))


def _row_keys(points: Points) -> Iterator[bytes]:
    with np.errstate(all="ignore"):
        return map(bytes, np.ascontiguousarray(np.nan_to_num(points), np.float32))


def _is_message(value: Any) -> bool:
    return hasattr(type(value), "__layout__")


def _children_of(value: Any) -> list[Any] | None:
    if _is_message(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return list(value) if isinstance(value, tuple | list) else None


def _parts_of(value: Any) -> Iterator[Any]:
    """The value, and everything in it at any depth."""
    yield value
    for child in _children_of(value) or ():
        yield from _parts_of(child)


def _leaves_of(value: Any) -> Iterator[Any]:
    """An empty tuple is a leaf, since its being empty says something."""
    return (part for part in _parts_of(value) if not (_children_of(part) or _is_message(part)))


def _as_arrays(part: Any) -> list[np.ndarray]:
    """The ways in which a field could be a run of numbers."""
    if isinstance(part, bytes | bytearray | memoryview):
        types = np.dtype(np.float32), np.dtype(np.float64)
        return [np.frombuffer(part, each) for each in types if len(part) % each.itemsize == 0]
    if isinstance(part, np.ndarray):
        return [part.ravel(), part.T.ravel()] if part.dtype.kind in "iuf" else []
    numbers = [
        each for each in _children_of(part) or () if isinstance(each, int | float | np.number)
    ]
    return [np.array(numbers, np.float64)] if numbers else []
