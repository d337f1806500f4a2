"""Every unit of `Cost`, counted by hand in each family."""

import math
from typing import Annotated

import numpy as np
import pytest
from helpers import SAMPLES, TINY, once

from pacwire.learning import Column, Sample
from pacwire.learning.hypotheses import Constant
from pacwire.protocol import Cost, Player, UpTo, message


@message
class Tested:
    __test__ = False
    sample: Sample
    mistakes: Annotated[int, UpTo(20)]


@message
class Examine:
    count: Annotated[int, UpTo(20)]

    def answer(self, me: Player) -> Tested:
        exam = me.examine(Constant(False))
        exam.draw(self.count)
        return Tested(me.draw(4), exam.mistakes)


def examine(net):
    net.broadcast(Examine(11), to=[0, 2])


def test_collaborators():
    result = once(TINY, examine)
    # A reply: two array headers, the count, 2 + 4 bytes of points, 2 + 1 of labels, and a number.
    assert result.cost == Cost(
        examples_drawn=2 * (11 + 4),
        test_draws=2 * 11,
        examples_sent=2 * 4,
        other_bits=5 + 2 * 5,
        total_bits=5 + 2 * (5 + 4 * (3 + 1)),
        link_bits=2 * 5 + 2 * (5 + 4 * (3 + 1)),
        wire_bytes=2 + 2 * (2 + 1 + 6 + 3 + 1),
        messages=3,
        rounds=1,
    )
    assert result.overhead == 30 / math.ceil((7 * math.log(2) + math.log(10)) / 0.1)
    assert [(p.examples_drawn, p.examples_sent) for p in result.players] == [
        (15, 4),
        (0, 0),
        (15, 4),
    ]


def ask_the_crowd(net):
    points = net.draw(net.setting.options.custom["points"])
    net.label([[0], [299]], points)
    net.golden(points[:3])


@pytest.mark.parametrize("points", [5, 400])  # fewer and more rows than there are workers
def test_a_crowd(points):
    settings = {"world.workers": 300, "world.bits": 20, "options.custom.points": points}
    result = once("experts", ask_the_crowd, settings)
    # An address takes two bytes, a point four and an answer one.
    assert result.cost == Cost(
        examples_drawn=points,
        labels=2 * points,
        golden_queries=3,
        total_bits=2 * points * (20 + 1),
        link_bits=2 * points * (20 + 1),
        wire_bytes=2 * points * (2 + 4 + 1),
        messages=4 * points,
        rounds=1,
    )
    assert result.load == {"0": points, "299": points}


def buy_seven(net):
    net.buy(np.arange(4))
    net.buy([0, 5, 6])
    return np.zeros(net.setting.tasks, int)


def test_a_recorded_crowd():
    result = once({"world": {"kind": "recorded", "path": SAMPLES / "labels.csv"}}, buy_seven)
    # 300 tasks take 9 bits in two bytes, three classes 2 bits, and a worker's address one byte.
    assert result.cost == Cost(
        labels=7,
        total_bits=7 * (9 + 2),
        link_bits=7 * (9 + 2),
        wire_bytes=7 * (1 + 2 + 1),
        messages=14,
        rounds=2,
    )


@pytest.mark.parametrize(("levels", "bits"), [(1, 0), (2, 1), (16, 4), (17, 5), (None, 32)])
def test_a_column_costs_the_logarithm_of_its_levels(levels, bits):
    assert Column(levels).bits == bits
