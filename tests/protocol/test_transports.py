"""The contract of the message layer. Every test runs on every transport."""

from dataclasses import asdict, replace
from typing import Annotated

import numpy as np
import pytest
from helpers import TINY, once

from pacwire import ProtocolError
from pacwire.learning import Sample
from pacwire.protocol import CENTER, Cost, Halt, Player, Shared, UpTo, message

PLACEMENTS = [("inprocess", 1), ("inprocess", 3), ("ray", 2)]
PLACEMENTS += [pytest.param(("ray", hosts), marks=pytest.mark.slow) for hosts in (1, 3)]


@pytest.fixture(params=PLACEMENTS, ids=str)
def play(request):
    backend, hosts = request.param
    if backend == "ray":
        request.getfixturevalue("ray_cluster")
    return lambda protocol, scenario=TINY: once(scenario, protocol, backend=backend, hosts=hosts)


@message
class Batch:
    sample: Sample
    heads: bool


@message
class Order:
    count: Annotated[int, UpTo(5)]

    def answer(self, me: Player) -> Batch:
        me.memory["orders"] = me.memory.get("orders", 0) + 1
        return Batch(me.draw(self.count + 1)[1:], me.rng.random() < 0.5)


@message
class Tally:
    orders: int
    posted: int


@message
class Recount:
    posted: Shared[int]
    ignored: float

    def answer(self, me: Player) -> Tally:
        return Tally(me.memory.get("orders", 0), me.read(self.posted))


def count_posted(setting, posts):
    return sum(len(post.sample) for post in posts.values())


def two_rounds(net):
    with net.phase("order"):
        batches = net.ask({2: Order(5), 0: Order(2)})
    with net.phase("recount"):
        tallies = net.broadcast(Recount(net.share(count_posted, batches), 0.5))
    net.report(tallies=[[i, tally.orders, tally.posted] for i, tally in tallies.items()])


def test_the_ledger_equals_a_count_by_hand(play):
    result = play(two_rounds)
    assert result.details["tallies"] == [[0, 1, 7], [1, 0, 7], [2, 1, 7]]
    # Down: 2 × 3 bits, in 2 bytes each. Up: 7 examples of 4 bits and 2 bits, in 9 bytes + points.
    order = Cost(
        examples_drawn=9,
        examples_sent=7,
        other_bits=8,
        total_bits=36,
        link_bits=36
        + 21
        + (9 + 21)
        + 9,  # each player later reads the replies that are not its own
        wire_bytes=4 + (9 + 2) + (9 + 5),
        messages=4,
        rounds=1,
    )
    # Down, once: a word and a free handle, in 11 bytes. Up: 3 × 2 words, in 3 bytes each.
    recount = Cost(
        other_bits=448,
        total_bits=448,
        link_bits=3 * 64 + 384,
        wire_bytes=11 + 9,
        messages=4,
        rounds=1,
    )
    assert result.phases == {"order": order, "recount": recount}
    assert asdict(result.cost) == {u: n + getattr(recount, u) for u, n in asdict(order).items()}
    assert result.ledger.by_round() == {
        1: replace(order, link_bits=36),
        2: replace(recount, link_bits=3 * 64 + 384 + 60),
    }
    links = {party: cost.link_bits for party, cost in result.ledger.by_player().items()}
    assert links == {CENTER: 0, 0: 3 + 30 + 192, 1: 30 + 192, 2: 3 + 30 + 192}
    bits = {party: cost.total_bits for party, cost in result.ledger.by_player().items()}
    assert bits == {CENTER: 64, 0: 3 + 9 + 128, 1: 128, 2: 3 + 21 + 128}
    ways = {way: cost.total_bits for way, cost in result.ledger.by_direction().items()}
    assert ways == {"down": 70, "up": 414, "local": 0}
    assert result.transcript == once(TINY, two_rounds).transcript


def buy_twice(net):
    points = net.draw(50)
    first, again = (net.label(np.arange(3)[:, None], points) for _ in range(2))
    net.report(same=(first == again).all(), varied=(first[0] != first[1]).any())
    return net.setting.hypotheses.fit(Sample(points, first[0]))


def test_a_worker_repeats_itself_and_every_row_is_charged(play):
    result = play(buy_twice, "experts")
    assert result.details == {"same": True, "varied": True}
    cost = result.cost
    assert (cost.labels, cost.messages, cost.total_bits, cost.rounds) == (300, 600, 300 * 33, 2)
    assert result.transcript == once("experts", buy_twice).transcript


@message
class Stumble:
    def answer(self, me: Player) -> None:
        me.draw(2)
        me.memory["share"] = 1 / (me.id - 1)


def stumble(net):
    net.broadcast(Stumble())


def test_an_exception_names_the_player_and_the_line(play):
    with pytest.raises(ProtocolError, match=r"(?s)player 1: ZeroDivision.*1 / \(me.id - 1\)"):
        play(stumble)


def carry_on(net):
    try:
        net.broadcast(Stumble())
    except ProtocolError:
        raise Halt("infeasible", "Gave up.") from None


def test_work_before_a_failure_is_charged_wherever_players_live(play):
    result = play(carry_on)
    assert (result.status, result.notes, result.success) == ("infeasible", ["Gave up."], False)
    assert result.cost.examples_drawn == 6
