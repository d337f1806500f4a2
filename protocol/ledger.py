"""The record of what a trial cost. Only the message layer writes to it."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from pacwire.learning.sample import Indices
from pacwire.protocol.privacy import accountant

CENTER = -1
"""The party charged for a broadcast from the center, and for the center's own draws."""

Direction = Literal["down", "up", "local"]
Amount = int | Sequence[int] | Indices
Key = TypeVar("Key")


@dataclass(frozen=True, kw_only=True)
class Cost:
    """A cost in every unit. docs/counting.md defines each.

    `total_bits` counts a message once, however many read it. `link_bits` counts it on every link
    of a star that it crosses, and is None in results that were stored without it. `money` is
    in whole millionths, and is 0 unless the answers have prices.
    """

    examples_drawn: int = 0
    test_draws: int = 0
    examples_sent: int = 0
    labels: int = 0
    golden_queries: int = 0
    other_bits: int = 0
    total_bits: int = 0
    link_bits: int | None = 0
    wire_bytes: int = 0
    messages: int = 0
    rounds: int = 0
    money: int = 0


UNITS = tuple(field.name for field in fields(Cost))


class RelayedPost(NamedTuple):
    """A post that the center forwards: its `place` on the board, its `authors` and their `bits`.

    It is sent with a round's request, unless a player reads it `between_rounds`.
    """

    place: int
    authors: Sequence[int]
    bits: Amount
    between_rounds: bool


@dataclass(frozen=True, slots=True, eq=False)
class LedgerEntry:
    """One direction of one round. An amount is an array by player, or one number if all equal.

    Direction `local` holds what crosses no wire: draws, golden queries and rounds spent waiting.
    A center's broadcast is charged to `CENTER`, and `audience` says who was asked to answer it.
    An entry with a `relayed` post holds only the link bits of passing that post on to `players`.
    """

    round: int
    phase: str
    direction: Direction
    kind: str
    players: Indices
    amounts: Mapping[str, int | Indices]
    audience: Indices | None
    relayed: RelayedPost | None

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
        self._uplink_bits = 0
        self._payments: Counter[str] = Counter()
        self._contents: dict[str, list[str]] = {}  # what each class of reply reveals
        self._releases: defaultdict[int, list[float]] = defaultdict(list)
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

    def uplink_by_phase(self) -> dict[str, int]:
        """The bits that the players sent in each phase."""
        costs = self._by(lambda entry: (entry.phase, entry.direction))
        return {phase: cost.total_bits for (phase, way), cost in costs.items() if way == "up"}

    def by_player(self) -> dict[int, Cost]:
        """Each party's draws, replies and individually addressed requests. `rounds` is left at 0.

        A player's `link_bits` are all that crossed its link, broadcasts included.
        """
        involved = (e.players if e.audience is None else e.audience for e in self._entries)
        parties = 1 + max((int(players.max()) for players in involved), default=CENTER)
        units = self._spent.keys() - {"rounds"}
        columns = {unit: column_of(self, unit, parties).tolist() for unit in units}
        return {
            party: Cost(**{unit: column[party] for unit, column in columns.items()})
            for party in range(CENTER, parties)
            if any(column[party] for column in columns.values())
        }

    def money_by_source(self) -> dict[str, int]:
        """What each source of answers was paid, in millionths. It sums to `total.money`."""
        return dict(self._payments)

    def privacy_by_player(self, delta: float) -> dict[int, float]:
        """The privacy ε that each player spent, at this δ. Players that spent none are left out."""
        return {
            player: accountant.epsilon_of(multipliers, delta)
            for player, multipliers in sorted(self._releases.items())
        }

    def _by(self, key: Callable[[LedgerEntry], Key]) -> dict[Key, Cost]:
        spent: defaultdict[Key, Counter[str]] = defaultdict(Counter)
        rounds: defaultdict[Key, set[int]] = defaultdict(set)
        for entry in self._entries:
            spent[key(entry)].update(entry.totals())
            if entry.direction != "local" and not entry.relayed:
                rounds[key(entry)].add(entry.round)
        for group, numbers in rounds.items():
            spent[group]["rounds"] += len(numbers)
        return {group: Cost(**amounts) for group, amounts in spent.items()}

    def _begin_round(self) -> None:
        self._spent["rounds"] += 1

    def _pay(self, phase: str, source: str, money: int) -> None:
        self._charge(phase, "local", "Payment", np.array([CENTER]), {"money": money})
        self._payments[source] += money

    def _charge(
        self,
        phase: str,
        direction: Direction,
        kind: str,
        players: Indices,
        amounts: Mapping[str, Amount],
        audience: Indices | None = None,
        relayed: RelayedPost | None = None,
    ) -> None:
        compact = {unit: _compact(amount) for unit, amount in amounts.items()}
        if "link_bits" not in compact and "total_bits" in compact:
            links = 1 if audience is None else len(audience)
            compact["link_bits"] = compact["total_bits"] * links
        charged = {unit: a for unit, a in compact.items() if not isinstance(a, int) or a}
        if charged and len(players):
            number = self._spent["rounds"]
            entry = LedgerEntry(number, phase, direction, kind, players, charged, audience, relayed)
            self._entries.append(entry)
            self._spent.update(totals := entry.totals())
            if direction == "up":
                self._uplink_bits += totals.get("total_bits", 0)


def entries_of(ledger: Ledger) -> Iterator[tuple[LedgerEntry, bool]]:
    """Each entry in order, and whether its messages went on the board."""
    for entry in ledger._entries:
        yield entry, entry.direction == "up" and entry.round in ledger._posted


def reply_contents_of(ledger: Ledger) -> Mapping[str, list[str]]:
    return ledger._contents


def column_of(ledger: Ledger, unit: str, parties: int) -> Indices:
    """Each player's total in this unit. An extra last entry, at index CENTER, is the center's."""
    column = np.zeros(parties + 1, np.int64)
    for entry in ledger._entries:
        if unit not in entry.amounts:
            continue
        if unit == "link_bits" and entry.audience is not None:
            column[entry.audience] += entry.totals()[unit] // len(entry.audience)
        else:
            np.add.at(column, entry.players, entry.amounts[unit])
    return column


def _compact(amount: Amount) -> int | Indices:
    """One number if it is the same for everybody, as it usually is."""
    if not isinstance(amount, Sequence | np.ndarray):
        return operator.index(amount)
    if isinstance(amount, list) and amount and amount.count(amount[0]) == len(amount):
        return operator.index(amount[0])
    # Refuses a fraction, which would otherwise be rounded down in silence.
    return np.asarray(amount if len(amount) else 0).astype(np.int64, casting="same_kind")
