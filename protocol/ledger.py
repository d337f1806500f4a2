"""The record of what a trial cost. Only the networks write to it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal, TypeVar

import numpy as np

from pacwire.learning.sample import Indices

CENTER = -1
"""The party charged for a broadcast from the center, and for the center's own draws."""

Direction = Literal["down", "up", "local"]
Amount = int | Sequence[int] | Indices
Key = TypeVar("Key")


@dataclass(frozen=True, kw_only=True)
class Cost:
    """A cost in every unit. `test_draws` is the part of `examples_drawn` spent on tests."""

    examples_drawn: int = 0
    test_draws: int = 0
    examples_sent: int = 0
    labels: int = 0
    golden_queries: int = 0
    other_bits: int = 0
    total_bits: int = 0
    wire_bytes: int = 0
    messages: int = 0
    rounds: int = 0


UNITS = tuple(field.name for field in fields(Cost))


@dataclass(frozen=True, slots=True, eq=False)
class LedgerEntry:
    """One direction of one round. Each amount is one number for each player, or an array.

    Direction `local` holds what crosses no wire: draws, golden queries and rounds spent waiting.
    A center's broadcast is charged to `CENTER`, and `audience` says who was asked to answer it.
    """

    round: int
    phase: str
    direction: Direction
    kind: str
    players: Indices
    amounts: Mapping[str, int | Indices]
    audience: Indices | None

    def totals(self) -> dict[str, int]:
        return {
            unit: amount * len(self.players) if isinstance(amount, int) else int(amount.sum())
            for unit, amount in self.amounts.items()
        }


class Ledger:
    """Every charge of one trial. Each breakdown sums to `total`, except in `rounds`."""

    def __init__(self) -> None:
        self._entries: list[LedgerEntry] = []
        self._spent: Counter[str] = Counter()
        self._posted: set[int] = set()  # the rounds whose replies went on the board

    @property
    def total(self) -> Cost:
        """The whole trial's cost."""
        return Cost(**self._spent)

    def by_phase(self) -> dict[str, Cost]:
        """The cost of each phase, in order of first use."""
        return self._by(lambda entry: entry.phase)

    def by_round(self) -> dict[int, Cost]:
        """The cost of each round, from 1. Draws between rounds count with the one before, or 0."""
        return self._by(lambda entry: entry.round)

    def by_direction(self) -> dict[Direction, Cost]:
        """`down` from the center, `up` from the players, and `local` draws."""
        return self._by(lambda entry: entry.direction)

    def by_player(self) -> dict[int, Cost]:
        """What each party drew, sent, or was sent alone. `rounds` is left at 0."""
        parties = 1 + max((int(entry.players.max()) for entry in self._entries), default=CENTER)
        units = self._spent.keys() - {"rounds"}
        columns = {unit: column_of(self, unit, parties).tolist() for unit in units}
        return {
            party: Cost(**{unit: column[party] for unit, column in columns.items()})
            for party in range(CENTER, parties)
            if any(column[party] for column in columns.values())
        }

    def _by(self, key: Callable[[LedgerEntry], Key]) -> dict[Key, Cost]:
        spent: defaultdict[Key, Counter[str]] = defaultdict(Counter)
        rounds: defaultdict[Key, set[int]] = defaultdict(set)
        for entry in self._entries:
            spent[key(entry)].update(entry.totals())
            if entry.direction != "local":
                rounds[key(entry)].add(entry.round)
        for group, numbers in rounds.items():
            spent[group]["rounds"] += len(numbers)
        return {group: Cost(**amounts) for group, amounts in spent.items()}

    def _begin_round(self) -> None:
        self._spent["rounds"] += 1

    def _charge(
        self,
        phase: str,
        direction: Direction,
        kind: str,
        players: Indices,
        amounts: Mapping[str, Amount],
        audience: Indices | None = None,
    ) -> None:
        compact = {unit: _compact(amount) for unit, amount in amounts.items()}
        charged = {unit: a for unit, a in compact.items() if not isinstance(a, int) or a}
        if charged and len(players):
            entry = LedgerEntry(
                self._spent["rounds"], phase, direction, kind, players, charged, audience
            )
            self._entries.append(entry)
            self._spent.update(entry.totals())


def entries_of(ledger: Ledger) -> Iterator[tuple[LedgerEntry, bool]]:
    """Each entry in order, and whether its messages went on the board."""
    for entry in ledger._entries:
        yield entry, entry.direction == "up" and entry.round in ledger._posted


def column_of(ledger: Ledger, unit: str, parties: int) -> Indices:
    """One unit for each player. CENTER, at −1, indexes an extra last place."""
    column = np.zeros(parties + 1, np.int64)
    for entry in ledger._entries:
        if unit in entry.amounts:
            np.add.at(column, entry.players, entry.amounts[unit])
    return column


def _compact(amount: Amount) -> int | Indices:
    """One number if it is the same for everybody, as it usually is."""
    if isinstance(amount, int):
        return amount
    if isinstance(amount, list) and amount and amount.count(amount[0]) == len(amount):
        return int(amount[0])
    return np.asarray(amount, np.int64)
