"""Link bits against counts by hand. Three players each post a 64-bit word."""

import pytest
from helpers import TINY, once

import pacwire
from pacwire.learning.hypotheses import Constant
from pacwire.protocol import Halt, Ledger, Player, Shared, message


@message
class Word:
    word: int


@message
class Speak:
    def answer(self, me: Player) -> Word:
        return Word(me.id)


@message
class Hear:
    word: int

    def answer(self, me: Player) -> None:
        pass


@message
class Offer:
    """Only the players below `readers` read the handle."""

    value: Shared[Constant]
    readers: int

    def answer(self, me: Player) -> None:
        me.memory["handle"] = self.value
        if me.id < self.readers:
            me.keep(me.read(self.value))


def constant(setting, *inputs):
    return Constant(False)


def read_now(me):
    me.read(me.memory["handle"])


def broadcast_to_two(net):
    net.broadcast(Hear(0), to=[0, 2])


def only_the_center_reads(net):
    net.read(net.share(constant, net.broadcast(Speak())))


def one_of_three_reads(net):
    net.broadcast(Offer(net.share(constant, net.broadcast(Speak())), 1))


def read_again_through_a_chain(net):
    first = net.share(constant, net.broadcast(Speak()))
    net.broadcast(Offer(first, 1))
    net.broadcast(Offer(net.share(constant, first, first), 2))


def read_in_a_local_step(net):
    net.broadcast(Offer(net.share(constant, net.broadcast(Speak())), 0))
    net.locally(read_now)


def center_posts(net):
    net.broadcast(Offer(net.share(constant, net.post(Word(1))), 2))


def deliver_to_all(net):
    return net.share(constant, net.broadcast(Speak()))


def deliver_to_one(net):
    return {1: net.share(constant, net.broadcast(Speak()))}


def checkpoint_only(net):
    net.checkpoint(net.share(constant, net.broadcast(Speak())))


@pytest.mark.parametrize("hosts", [1, 3])
@pytest.mark.parametrize(
    ("protocol", "on_a_board", "on_a_star"),
    [
        (broadcast_to_two, 1, 2),
        (only_the_center_reads, 3, 3),
        (one_of_three_reads, 3 + 1, 3 + 3 + 2),
        (read_again_through_a_chain, 3 + 2, 3 + 6 + 2 + 2),
        (read_in_a_local_step, 3 + 1, 3 + 3 + 6),
        (center_posts, 1 + 1, 2 + 3),
        (deliver_to_all, 3, 3 + 6),
        (deliver_to_one, 3, 3 + 2),
        (checkpoint_only, 3, 3),
    ],
)
def test_link_bits_equal_a_count_by_hand(protocol, on_a_board, on_a_star, hosts):
    result = once(TINY, protocol, hosts=hosts)
    assert (result.cost.total_bits, result.cost.link_bits) == (64 * on_a_board, 64 * on_a_star)
    assert result.price("star").bit_hops == 64 * on_a_star
    assert result.price("broadcast").bit_hops == 64 * on_a_board
    assert sum(cost.link_bits for cost in result.ledger.by_player().values()) == 64 * on_a_star
    assert sum(line["link_bits"] for line in result.messages()) == 64 * on_a_star


def ignore_the_limit(net):
    handle = net.share(constant, net.broadcast(Speak()))
    try:
        net.broadcast(Offer(handle, 3))
    except Halt:
        net.report(left=net.link_bits_left)


@pytest.mark.parametrize("protocol", [broadcast_to_two, one_of_three_reads, deliver_to_all])
def test_the_limit_on_link_bits_is_never_passed(protocol):
    needed = once(TINY, protocol).cost.link_bits
    assert once(TINY, protocol, {"limits.link_bits": needed}).status != "budget-spent"
    short = once(TINY, protocol, {"limits.link_bits": needed - 1})
    assert (short.status, short.classifiers) == ("budget-spent", {})
    assert short.cost.link_bits < needed


def test_a_model_from_reads_that_were_not_paid_for_is_not_scored():
    assert len(once(TINY, ignore_the_limit).classifiers) == 3
    result = once(TINY, ignore_the_limit, {"limits.link_bits": 64 * 7})
    assert (result.classifiers, result.details) == ({}, {"left": 0})


class Enough(Exception):
    pass


def stop_gathering(net):
    taken = []

    def take(player, reply):
        taken.append(player)
        raise Enough

    try:
        net.gather(Speak(), take)
    except Enough:
        net.report(taken=taken)


def step_while_gathering(net):
    net.gather(Speak(), lambda player, reply: net.locally(read_now))


def test_a_gathering_is_charged_in_full_when_take_raises():
    result = once("intervals", stop_gathering, {"world.players": 40})
    assert (result.cost.link_bits, result.cost.rounds) == (40 * 64, 1)
    assert result.details == {"taken": [0]}


def test_no_local_step_runs_inside_a_gathering():
    with pytest.raises(pacwire.ProtocolError, match="or a local step"):
        once(TINY, step_while_gathering)


@pytest.mark.parametrize("amount", [0.5, [0.5, 0.5], [1, 0.5]])
def test_a_fractional_charge_is_refused(amount):
    with pytest.raises(TypeError):
        Ledger()._charge("main", "up", "Word", [0, 1], {"labels": amount})
