"""How a protocol begins: the center names the columns, and each site counts its classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices
from pacwire.protocol import Network, Player, Replies, Setting, Shared, SitesSetting, UpTo, message
from pacwire.protocol.collaborative.messages import Request

T = TypeVar("T")
MOST_TRIES = 100


def all_rows(setting: Any) -> int:
    return int(setting.total_rows)


def setting_of(party: Network | Player) -> SitesSetting:
    return cast(SitesSetting, party.setting)


@message
class ClassCounts:
    counts: Annotated[NDArray[np.int64], UpTo(all_rows)]


@message
class Schema:
    names: bytes

    def answer(self, me: Player) -> ClassCounts:
        return ClassCounts(np.bincount(me.own_rows().labels, minlength=me.setting.classes))


@dataclass(frozen=True, eq=False)
class Roster:
    """`counts` has a row for each site, and a column for each class."""

    counts: Indices

    @cached_property
    def sizes(self) -> Indices:
        sizes: Indices = self.counts.sum(axis=1)
        return sizes

    @cached_property
    def sites(self) -> list[int]:
        """Those that hold any rows."""
        return list(np.flatnonzero(self.sizes).tolist())

    @property
    def leads(self) -> list[int]:
        """The sites, by how well their rows stand for everybody's: rows × Gini impurity."""
        impurity = self.sizes - (self.counts**2).sum(axis=1) / np.maximum(self.sizes, 1)
        return sorted(self.sites, key=lambda site: (-impurity[site], -self.sizes[site]))


def introduce(net: Network) -> Shared[Roster]:
    """A site that is away at first reads the names from the board, and is asked again."""
    with net.phase("introduce"):
        counted = [net.broadcast(Schema(setting_of(net).schema))]
        counted += from_everybody(net, Schema(b""), set(net.players) - set(counted[0]))
    return net.share(roster_of, *counted)


def roster_of(setting: Setting, *rounds: Mapping[int, ClassCounts]) -> Roster:
    counts = np.zeros((setting.k, setting.classes), np.int64)
    for site, reply in by_site(rounds).items():
        counts[site] = reply.counts
    return Roster(counts)


def from_everybody(net: Network, request: Request[T], sites: Iterable[int]) -> list[Replies[T]]:
    """Ask again, round after round, those who were away."""
    waiting = set(sites)
    rounds: list[Replies[T]] = []
    while waiting and len(rounds) < MOST_TRIES:
        rounds.append(net.broadcast(request, to=waiting))
        waiting -= set(rounds[-1])
    if waiting:
        net.note(f"Went on without {len(waiting):,} site(s) that missed {MOST_TRIES} rounds.")
    return rounds


def by_site(rounds: Iterable[Mapping[int, T]]) -> dict[int, T]:
    replies = {site: reply for each in rounds for site, reply in each.items()}
    return dict(sorted(replies.items()))


def bits_to_introduce(setting: SitesSetting) -> int:
    return 8 * len(setting.schema) + setting.k * setting.classes * setting.total_rows.bit_length()
