"""What no handle can reach is freed, and what one can reach is not."""

import tracemalloc

import numpy as np
import pytest
from helpers import TINY, once
from numpy.typing import NDArray

import pacwire
from pacwire.protocol import Player, Shared, message

NUMBERS = 50_000


@message
class Block:
    values: NDArray[np.float32]


@message
class First:
    value: float


@message
class Look:
    block: Shared[Block]

    def answer(self, me: Player) -> First:
        return First(float(me.read(self.block).values[0]))


@message
class Remember(Look):
    def answer(self, me: Player) -> None:
        me.memory["handle"] = self.block


@message
class Recall:
    def answer(self, me: Player) -> First:
        return Look(me.memory["handle"]).answer(me)


def block(value):
    return Block(np.full(NUMBERS, value, np.float32))


def added(setting, one, other):
    return Block(one.values + other.values)


def growth_in_blocks(run, few=5, many=25):
    """How much higher the peak of memory is with more rounds."""

    def peak(rounds):
        tracemalloc.start()
        try:
            run(rounds)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    run(1)  # imports
    return (peak(many) - peak(few)) / (4 * NUMBERS)


@pytest.mark.parametrize("keeps_handles", [False, True])
def test_posts_are_freed_with_their_handles(keeps_handles):
    def run(rounds):
        def protocol(net):
            kept = []
            for t in range(rounds):
                handle = net.post(block(t))
                kept += [handle] * keeps_handles
                net.broadcast(Look(handle), to=[0, 1])  # the third host is never called

        once(TINY, protocol, hosts=3)

    assert (growth_in_blocks(run) > 3) == keeps_handles


@pytest.mark.parametrize("hosts", [1, 3])
def test_what_a_player_or_a_post_can_reach_is_kept(hosts):
    def protocol(net):
        net.broadcast(Remember(net.post(block(7))), to=[0])
        inside_a_post = net.post(Look(net.post(block(8))))
        total = net.post(block(1))
        for _ in range(4):
            total = net.share(added, total, net.post(block(1)))
            net.broadcast(Look(total), to=[1])
        late = net.broadcast(Look(total), to=[2])[2]
        remembered = net.broadcast(Recall(), to=[0])[0]
        nested = net.broadcast(Look(net.read(inside_a_post).block), to=[2])[2]
        net.report(found=[late.value, remembered.value, nested.value])

    assert once(TINY, protocol, hosts=hosts).details["found"] == [5, 7, 8]


@message
class KeepTheArray(Look):
    def answer(self, me: Player) -> None:
        me.memory["array"] = me.read(self.block).values


def change_the_array(me):
    me.memory["array"][0] += 1


def test_a_freed_value_still_cannot_be_changed():
    def protocol(net):
        net.broadcast(KeepTheArray(net.post(block(0))))
        net.locally(change_the_array)

    with pytest.raises(pacwire.ProtocolError, match="read-only"):
        once(TINY, protocol)


def average(rounds, **options):
    x = np.random.default_rng(0).normal(size=(60, 8))
    options |= {"rounds": rounds, "hidden": NUMBERS // 11, "epochs": 1, "rate": 0.01}
    world = {"kind": "sites", "path": (x, x[:, 0] > 0), "label": "y", "players": 2}
    return once(
        {"world": world | {"learner": "stump", "metric": "log-loss"}, "options": options},
        "scaffold",
    )


@pytest.mark.parametrize("update", ["float32", "4-bit"])
def test_averaging_needs_no_more_memory_for_more_rounds(update):
    assert growth_in_blocks(lambda rounds: average(rounds, update=update), few=3, many=12) < 2


def test_scoring_checkpoints_as_they_come_changes_no_score(monkeypatch):
    def curve():
        return average(4, update="float32").curve

    as_they_come = curve()
    monkeypatch.setattr("pacwire.runtime.checkpoints.SMALL_MODEL_BYTES", 10**9)
    assert as_they_come == curve()
    assert len({point["score"] for point in as_they_come}) > 1
