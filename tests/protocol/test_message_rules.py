"""Nothing travels free: each way round the ledger is refused."""

from typing import Annotated

import pytest
from helpers import TINY, once

from pacwire import ProtocolError
from pacwire.learning import Sample
from pacwire.learning.hypotheses import Constant
from pacwire.protocol import Player, Shared, UpTo, message


class Text:
    words: str


class Unannotated:
    def answer(self, me):
        return None


@message
class Pick:
    h: Shared[int]


class AsksForHandle:
    def answer(self, me: Player) -> Pick: ...


@pytest.mark.parametrize(
    ("cls", "cause"),
    [(Text, "no price"), (Unannotated, "must be annotated"), (AsksForHandle, "cannot hold")],
)
def test_a_message_that_could_carry_free_bits_is_refused(cls, cause):
    with pytest.raises(ProtocolError, match=cause):
        message(cls)


@message
class Small:
    number: Annotated[int, UpTo(3)]
    flag: bool = True

    def answer(self, me: Player) -> None: ...


@message
class Stuffed:
    sample: Sample


@message
class Stuff:
    def answer(self, me: Player) -> Stuffed:
        sample = me.draw(1)
        return Stuffed(Sample(sample.points + 100, sample.labels))


@message
class Several:
    samples: tuple[Sample, ...]


@message
class DrawLate:
    def answer(self, me: Player) -> Several:
        return Several(me.draw(1) for _ in range(2))


def identity(setting, value):
    return value


@pytest.mark.parametrize(
    ("protocol", "cause"),
    [
        (lambda net: net.broadcast(Small(4)), "4 is outside 0..3"),
        (lambda net: net.broadcast(Small(1, 7)), "7 is not True or False"),
        (lambda net: net.broadcast(Stuff()), "whole numbers from 0 to 7"),
        (lambda net: net.broadcast(DrawLate()), "generator is not a tuple"),
        (lambda net: net.share(identity, 42), "uncharged"),
        (lambda net: net.share(lambda setting: net), "top level"),
        (lambda net: net.ask({3: Small(1)}), "no player 3"),
        (lambda net: {0: Constant(True)}, "uncharged"),
    ],
)
def test_a_value_that_was_not_paid_for_is_refused(protocol, cause):
    with pytest.raises(ProtocolError, match=cause):
        once(TINY, protocol)


def test_the_transcript_changes_with_one_bit_of_one_message():
    first, second = (once(TINY, lambda net, n=n: net.broadcast(Small(n)) or None) for n in (0, 1))
    assert first.cost == second.cost
    assert first.transcript != second.transcript


@message
class Own:
    def answer(self, me: Player) -> Small:
        return Small(me.id)


def test_changing_a_reply_does_not_change_the_board():
    def tamper(net):
        replies = net.broadcast(Own())
        replies[0].number = 3
        net.report(posted=[r.number for r in net.read(net.share(identity, replies)).values()])

    assert once(TINY, tamper).details["posted"] == [0, 1, 2]


@pytest.mark.parametrize("hosts", [1, 2, 3])
def test_one_bad_reply_names_its_player(hosts):
    with pytest.raises(ProtocolError, match=r"(?s)(?=.*player 4)(?=.*4 is outside)"):
        once(TINY, lambda net: net.broadcast(Own()), {"world.groups": [5, 1]}, hosts=hosts)


def draw_for_ever(me):
    while True:
        me.draw(100)


def test_a_protocol_with_no_forecast_stops_at_the_limit():
    result = once(TINY, lambda net: net.locally(draw_for_ever), {"limits.draws": 1000})
    assert result.status == "budget-spent"
