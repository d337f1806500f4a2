"""Asking again, round after round, the sites that were away."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from pacwire.errors import count_of
from pacwire.protocol import Network, Replies
from pacwire.protocol.collaborative.messages import Request

T = TypeVar("T")
MOST_TRIES = 100


def broadcast_until_answered(
    net: Network, request: Request[T], sites: Iterable[int]
) -> list[Replies[T]]:
    """Send the sites one request. The result has the replies of each round that it took."""
    return _repeat(net, sites, lambda waiting: net.broadcast(request, to=waiting))


def ask_until_answered(net: Network, requests: Mapping[int, Request[T]]) -> list[Replies[T]]:
    """The same, with a request for each site."""
    return _repeat(net, requests, lambda waiting: net.ask({i: requests[i] for i in waiting}))


def by_site(rounds: Iterable[Mapping[int, T]]) -> dict[int, T]:
    """The replies of several rounds as one mapping, in the order of the sites."""
    replies = {site: reply for each in rounds for site, reply in each.items()}
    return dict(sorted(replies.items()))


def _repeat(
    net: Network, sites: Iterable[int], ask: Callable[[set[int]], Replies[T]]
) -> list[Replies[T]]:
    waiting = set(sites)
    rounds: list[Replies[T]] = []
    while waiting and len(rounds) < MOST_TRIES:
        rounds.append(ask(waiting))
        waiting -= set(rounds[-1])
    if waiting:
        missing = count_of(len(waiting), "site")
        net.note(f"The protocol went on without {missing} that missed {MOST_TRIES} rounds.")
    return rounds
