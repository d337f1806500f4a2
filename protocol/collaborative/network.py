"""The center's only way to reach collaborators. It does the counting."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import ProtocolError
from pacwire.learning.models.preprocessing import Floats
from pacwire.learning.sample import Indices
from pacwire.protocol.channel import Channel, LimitReached, past_limit
from pacwire.protocol.collaborative.board import (
    Deferred,
    Post,
    Replies,
    Shared,
    require_plain,
    the_centers_post,
)
from pacwire.protocol.collaborative.board_copies import CenterBoard
from pacwire.protocol.collaborative.codec import Codecs
from pacwire.protocol.collaborative.dispatcher import Dispatcher
from pacwire.protocol.collaborative.envelope import LARGE_BYTES, BatchReplies
from pacwire.protocol.collaborative.field_codec import Price
from pacwire.protocol.collaborative.messages import Layout, Request, contents_of, layout_of, message
from pacwire.protocol.collaborative.player import Player
from pacwire.protocol.collaborative.relays import Reads, RelayTracker
from pacwire.protocol.collaborative.setting import Setting
from pacwire.protocol.ledger import CENTER, Amount, RelayedPost
from pacwire.protocol.transport import Transport

T = TypeVar("T")
# A part's size follows from the replies alone, so that placement cannot change a transcript.
PART_BYTES = 2**24
FEWEST_IN_PART = 4
ONE_BIT = {"other_bits": 1, "total_bits": 1}


class Network(Channel):
    """A center's connection to its collaborators. A protocol is a function of one of these."""

    def __init__(self, setting: Setting, transport: Transport, rng: np.random.Generator) -> None:
        super().__init__(setting.limits, transport, rng)
        self.setting = setting
        """What everybody knows."""
        self._codecs = Codecs(setting)
        self._board = CenterBoard(setting, self._codecs.decode, transport.hosts)
        self._handles_in_posts: list[Shared[Any]] = []  # a player may come to these at any time
        self._dispatcher = Dispatcher(self._board, transport)
        self._relays = RelayTracker(self._board, setting.k)
        # Most rounds are for everybody, and their ledger entries then share one array.
        self._everybody = list(range(setting.k))
        self._everybody_array = np.arange(setting.k, dtype=np.int32)
        self._largest_reply: dict[type, int] = {}
        self._round_is_open = False
        self._is_gathering = False

    @property
    def players(self) -> range:
        """Every player's number."""
        return range(self.setting.k)

    def ask(self, requests: Mapping[int, Request[T]]) -> Replies[T]:
        """One round: each player gets its own request, of one class, and each is charged."""
        players = self._sorted_players(requests)
        if not players:
            return Replies(Post(None, (), ()), {})
        kind = type(requests[players[0]])
        payloads = self._codecs[kind].encode([requests[i] for i in players])
        asked = self._send_request(kind, players, payloads, broadcast=False)
        return self._collect(kind, players, asked, payloads)

    def broadcast(self, request: Request[T], to: Iterable[int] | None = None) -> Replies[T]:
        """One round: a request is charged once, and answered by `to` (default: everybody)."""
        players = self._sorted_players(self.players if to is None else to)
        if not players:
            return Replies(Post(None, (), ()), {})
        kind = type(request)
        payloads = self._codecs[kind].encode([request])
        asked = self._send_request(kind, players, payloads, broadcast=True)
        return self._collect(kind, players, asked, payloads)

    def gather(
        self, request: Request[T], take: Callable[[int, T], None], to: Iterable[int] | None = None
    ) -> None:
        """As `broadcast`, at the same cost, but each reply goes to `take(player, reply)`.

        Replies come in player order, a few at a time, and are not kept. So they may be large.
        Every reply is charged, even if `take` raises: the error is raised once the round is over.
        Only a limit ends the round early, and the replies that were taken before it are charged.
        """
        players = self._sorted_players(self.players if to is None else to)
        if not players:
            return
        kind = type(request)
        payloads = self._codecs[kind].encode([request])
        asked = self._send_request(kind, players, payloads, broadcast=True)
        failure: Exception | None = None
        with self._gathering():
            for part in self._parts(kind, len(players)):
                try:
                    replies = self._collect(kind, players[part], asked[part], payloads)
                    if sizes := list(map(len, replies._post.payloads)):
                        self._largest_reply[kind] = max(sizes)
                    for player, reply in () if failure else replies.items():
                        take(player, reply)
                except LimitReached:
                    raise
                except Exception as error:
                    failure = failure or error
        if failure:
            raise failure

    def post(self, content: T) -> Shared[T]:
        """Put a message from the center on the board, charged once, and give a handle to it.

        It needs no answer, so it goes out with the next round's request. A player who was away
        reads it later.
        """
        payloads = self._codecs[type(content)].encode([content])
        amounts = self._price(type(content), payloads)
        # It crosses a link only when a player reads it.
        self._open_round(_sum(amounts["total_bits"], 1), links=0)
        self._ledger._charge(
            self._phase,
            "down",
            type(content).__name__,
            np.array([CENTER]),
            amounts | {"link_bits": 0},
            self._everybody_array,
        )
        self._round_is_open = True
        self._transcript.add("post", payloads, large=len(payloads[0]) > LARGE_BYTES)
        post = Post(type(content), [CENTER], payloads, amounts["total_bits"], self._phase)
        values = (getattr(content, name) for name in layout_of(type(content)).fields)
        self._handles_in_posts += [each for each in values if isinstance(each, Shared)]
        posted = self._board.add(post)
        return self._board.add(Deferred(the_centers_post, (posted._index,)))

    def locally(self, step: Callable[[Player], None]) -> None:
        """Every player runs `step(me)` alone. Nothing is sent either way; draws are counted."""
        require_plain(step, "A local step")
        self._refuse_while_gathering()
        answers = self._deliver(step, self._everybody_array, [], 0)
        try:
            self._relay(answers.reads, between_rounds=True)
        finally:
            self._charge_draws_then_raise(step.__name__, self._everybody_array, answers)

    def share(self, function: Callable[..., T], *inputs: Replies[Any] | Shared[Any]) -> Shared[T]:
        """A handle to `function(setting, *inputs)`, which anybody can work out from the board.

        The function must be deterministic. It gets replies as a mapping from player to message,
        and handles as their values, which it must not change. It gets nothing else, so nothing
        travels free.
        """
        require_plain(function, "A shared function")
        indices = tuple(map(self._on_board, inputs))
        self._transcript.add("share", function.__name__, indices)
        return self._board.add(Deferred(function, indices))

    def read(self, handle: Shared[T]) -> T:
        """A shared value, worked out at the center."""
        return self._board.read(handle)

    def _on_board(self, source: Replies[Any] | Shared[Any]) -> int:
        if isinstance(source, Shared):
            return source._index
        if not isinstance(source, Replies):
            raise ProtocolError(
                f"share takes replies and handles, not {type(source).__name__}: any other value "
                "would reach the players uncharged. Send it in a message."
            )
        # Posted only now, so that replies which nobody shares are not kept.
        if source._handle is None:
            source._handle = self._board.add(source._post)
            self._ledger._posted.add(source._round)
        return source._handle._index

    def _sorted_players(self, players: Iterable[int]) -> list[int]:
        listed = list(players)
        if listed == self._everybody:
            return self._everybody
        ordered = sorted(set(map(operator.index, listed)))
        if ordered and not 0 <= ordered[0] <= ordered[-1] < self.setting.k:
            unknown = ordered[0] if ordered[0] < 0 else ordered[-1]
            raise ProtocolError(f"no player {unknown}: they are 0 to {self.setting.k - 1}")
        return ordered

    def _send_request(
        self, kind: type, players: list[int], payloads: list[bytes], *, broadcast: bool
    ) -> Indices:
        if not hasattr(kind, "answer"):
            raise ProtocolError(f"{kind.__name__} is not a request: it has no answer(self, me).")
        asked = self._everybody_array if players is self._everybody else np.array(players, np.int32)
        amounts = self._price(kind, payloads)
        self._open_round(_sum(amounts["total_bits"], len(payloads)), len(asked) if broadcast else 1)
        payers, audience = (np.array([CENTER]), asked) if broadcast else (asked, None)
        self._ledger._charge(self._phase, "down", kind.__name__, payers, amounts, audience)
        self._round_is_open = False
        return asked

    def _collect(
        self, kind: type, players: list[int], asked: Indices, payloads: list[bytes]
    ) -> Replies[Any]:
        """`asked` is `players` as an array."""
        number = self._ledger._spent["rounds"]
        answers = self._deliver(kind, asked, payloads, number)
        self._transcript.add("round", players, payloads, answers.payloads, large=answers.is_large)
        sent_before = self._ledger._spent["examples_sent"]
        try:
            self._relay(answers.reads, between_rounds=False)
            post, decoded = self._receive(layout_of(kind), asked, answers.payloads)
        finally:
            self._charge_draws_then_raise(kind.__name__, asked, answers)
        self.setting.require_room(self._ledger._spent["examples_sent"] - sent_before)
        return Replies(post, dict(zip(post.players, decoded, strict=True)), number)

    def _open_round(self, bits: int, links: int) -> None:
        """Begin a round, unless a post has begun it, if the limits allow its first message."""
        self._refuse_while_gathering()
        self._require_bits(bits, links)
        if not self._round_is_open:
            self._ledger._begin_round()

    @contextmanager
    def _gathering(self) -> Iterator[None]:
        self._is_gathering = True
        try:
            yield
        finally:
            self._is_gathering = False

    def _refuse_while_gathering(self) -> None:
        """Otherwise the later players could act on what the earlier ones said, in one round."""
        if self._is_gathering:
            raise ProtocolError(
                "take must not begin a round or a local step: gather's own round is still going on"
            )

    def _parts(self, kind: type, players: int) -> Iterator[slice]:
        """Runs of players whose replies, going by the last ones, will fit in `PART_BYTES`."""
        part = slice(0, 0)
        while part.stop < players:
            largest = self._largest_reply.get(kind, PART_BYTES)
            part = slice(part.stop, part.stop + max(PART_BYTES // largest, FEWEST_IN_PART))
            yield part

    def _relay(self, reads: Reads, *, between_rounds: bool) -> None:
        """Charge the link bits of the posts that players read. Each goes to the post's own phase.

        Reads are known only afterwards. If the limit cannot pay for them, the trial ends as if
        they had been refused: nothing more is received, and no model that a player kept counts.
        """
        if not reads:
            return
        relays = self._relays.relays_for(reads)
        total = sum(int(relay.bits.sum()) for relay in relays)
        if total > self.link_bits_left or self._has_unpaid_reads:
            self._has_unpaid_reads = True
            raise past_limit("link_bits")
        for place, post, readers, bits in relays:
            if post.kind is not None:
                self._ledger._charge(
                    post.phase,
                    "down",
                    post.kind.__name__,
                    readers[bits > 0],
                    {"link_bits": bits[bits > 0]},
                    relayed=RelayedPost(place, post.players, post.bits, between_rounds),
                )

    def _receive(
        self, request: Layout, asked: Indices, payloads: list[Any]
    ) -> tuple[Post, Iterable[Any]]:
        """Charge the replies. If they would pass `limits.bits`, none of them is sent."""
        if request.reply is None:
            return Post(None, (), ()), ()
        replies = list(filter(None, payloads))
        replied = asked if len(replies) == len(asked) else asked[list(map(bool, payloads))]
        prices, decoded = self._codecs[request.reply].receive(replies)
        amounts = self._amounts(prices, replies)
        # Whether to reply is a choice, and so costs a bit.
        free_to_choose = asked[[p is not None for p in payloads]] if request.optional else asked[:0]
        self._require_bits(_sum(amounts["total_bits"], len(replies)) + len(free_to_choose))
        self._ledger._charge(self._phase, "up", request.reply.__name__, replied, amounts)
        if request.reply.__name__ not in self._ledger._contents:
            self._ledger._contents[request.reply.__name__] = contents_of(request.reply)
        self._ledger._charge(self._phase, "up", "Choice", free_to_choose, ONE_BIT)
        post = Post(request.reply, replied.tolist(), replies, amounts["total_bits"], self._phase)
        return post, decoded

    def _deliver(
        self, code: Callable[..., Any], players: Indices, payloads: Sequence[bytes], number: int
    ) -> BatchReplies:
        draws_left = self._limits.draws - self._ledger._spent["examples_drawn"]
        return self._dispatcher.deliver(code, players, payloads, draws_left, number)

    def _price(self, kind: type, payloads: list[bytes]) -> dict[str, Amount]:
        return self._amounts(self._codecs[kind].prices(payloads), payloads)

    def _amounts(self, prices: Price | list[Price], payloads: list[bytes]) -> dict[str, Amount]:
        amounts: dict[str, Amount] = {"messages": 1, "wire_bytes": list(map(len, payloads))}
        if isinstance(prices, Price):
            return amounts | {"other_bits": prices.other_bits, "total_bits": prices.other_bits}
        width = self.setting.example_bits
        return amounts | {
            "examples_sent": [p.examples + p.coded_examples for p in prices],
            "other_bits": [p.other_bits for p in prices],
            "total_bits": [p.examples * width + p.coded_bits + p.other_bits for p in prices],
        }

    def _charge_draws_then_raise(self, name: str, players: Indices, answers: BatchReplies) -> None:
        """Charge draws and releases, and only then raise: work before a failure counts."""
        self._transcript.add("draws", name, answers.drawn)
        draws = {"examples_drawn": answers.drawn, "test_draws": answers.tested}
        self._ledger._charge(self._phase, "local", name, players, draws)
        for player, multipliers in answers.releases.items():
            self._ledger._releases[player] += multipliers
        if answers.failures:
            raise answers.failures[min(answers.failures)]
        if self._ledger._spent["examples_drawn"] > self._limits.draws:
            raise past_limit("draws")


def _sum(amount: Amount, count: int) -> int:
    return amount * count if isinstance(amount, int) else int(sum(amount))


def deliver_handles(net: Network, handles: Mapping[int, Shared[Any]]) -> None:
    """Charge the relays that each player needs to compute the value of its handle."""
    reads: dict[int, list[int]] = {}
    for player, handle in handles.items():
        reads.setdefault(handle._index, []).append(player)
    net._relay(reads, between_rounds=True)


@message
class WholeArray:
    values: NDArray[np.float32]


def post_value_if_cheaper(net: Network, handle: Shared[Floats], players: Iterable[int]) -> None:
    """Post a shared array itself, for those players who lack posts that would cost more."""
    values = net.read(handle)
    index, bits = handle._index, 8 * values.nbytes
    if behind := [i for i in players if net._relays.needs_more_than(bits, index, i)]:
        posted = net.post(WholeArray(values))
        net._relays.add_shortcut(index, posted._index, behind)


def as_players_compute(net: Network, handles: Mapping[int, Shared[T]]) -> dict[int, T]:
    """The handles' values for the evaluator, untouched by anything done to the center's copies."""
    board = net._board
    if change := board.changed():
        net.note(
            f"The center changed its copy of the shared value that {change.maker} made. No "
            "player saw that, so the result is scored as the players would compute it."
        )
        board.forget_values()
    values = {player: board.read(handle) for player, handle in handles.items()}
    for function in sorted(board.used_global_randomness):
        net.note(
            f"The shared function {function} used a global random generator. If that affects its "
            "value then the parties would disagree, and this result will not repeat."
        )
    return values
