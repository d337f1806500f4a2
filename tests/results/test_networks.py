import json
from dataclasses import asdict
from typing import Annotated

import networkx as nx
import pytest
from helpers import TINY, once

import pacwire
from pacwire.protocol import Player, Shared, UpTo, message


@message
class Word:
    word: int


@message
class Byte:
    byte: Annotated[int, UpTo(255)]

    def answer(self, me: Player) -> Word:
        return Word(0)


def count(setting, posts):
    return len(posts)


@message
class Read:
    posts: Shared[int]

    def answer(self, me: Player) -> None:
        me.read(self.posts)


def exchange(net):
    """8 bits to player 2, and 64 back; 8 bits to players 0 and 1, who each post 64.

    Player 1 then reads both posts, and a round later so does player 2.
    """
    net.ask({2: Byte(1)})
    posts = net.share(count, net.broadcast(Byte(1), to=[0, 1]))
    net.ask({1: Read(posts)})
    net.ask({2: Read(posts)})


PATH = nx.path_graph(["center", "router", 0, 1, 2, "dead end"])


@pytest.mark.parametrize(
    ("network", "bit_hops", "busiest", "hops", "queued"),
    [
        ("broadcast", 72 + 8 + 128, ("shared channel", 208), 6, 208),
        ("star", 72 + 2 * 8 + 128 + 64 + 128, ("center–2", 200), 6, 72 + 8 + 64 + 64 + 128),
        # Player 2 hangs below player 0, so player 0's post need not come down to player 0.
        ("tree", 2 * 72 + 2 * 8 + 128 + 64 + 192, ("center–0", 208), 9, 72 + 8 + 64 + 64 + 128),
        # Player 0's post has one hop to go to player 1, and both posts one more to player 2.
        (PATH, 4 * 72 + 3 * 8 + 5 * 64 + 64 + 128, ("center–router", 208), 21, 208 + 64 + 128),
    ],
)
def test_prices_equal_a_count_by_hand(network, bit_hops, busiest, hops, queued):
    cost = once(TINY, exchange).price(network, latency=0.5, bandwidth=100)
    assert (cost.bit_hops, (cost.busiest_link, cost.busiest_link_bits)) == (bit_hops, busiest)
    assert cost.seconds == pytest.approx(0.5 * hops + queued / 100)


def test_boosting_wins_on_a_thin_link_and_loses_on_a_distant_one():
    plain, boosted = (once("intervals", name) for name in ("personalized", "personalized-boosting"))
    thin, distant = {"latency": 0.001, "bandwidth": 1e4}, {"latency": 0.1, "bandwidth": 1e9}
    assert boosted.price("star", **thin).seconds < plain.price("star", **thin).seconds
    assert boosted.price("star", **distant).seconds > plain.price("star", **distant).seconds


@pytest.mark.parametrize(
    ("scenario", "protocol"), [("intervals", "personalized-agnostic"), ("experts", "three-step")]
)
def test_the_log_sums_to_the_ledger(cli, tmp_path, scenario, protocol):
    options = ["--protocol", protocol, "--set", "epsilon=0.02", "--backend", "inprocess", "--json"]
    out = cli("run", scenario, *options, "--log", tmp_path / "log", "--network", "star")[1]
    (row,) = json.loads(out)["results"]
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert row["cost"].pop("rounds") == max(line["round"] for line in lines)
    assert row["cost"] == {unit: sum(line[unit] for line in lines) for unit in row["cost"]}
    assert row["networks"] == [asdict(once(scenario, protocol, {"epsilon": 0.02}).price("star"))]


def test_a_graph_that_does_not_reach_everybody_is_refused(refused, tmp_path):
    with pytest.raises(pacwire.InputError, match="no vertex for player '2'"):
        once(TINY, exchange).price(nx.path_graph(2))
    (tmp_path / "g.txt").write_text("center 0\ncenter 1\n2 other\n")
    assert "disconnected" in refused("run", "rivals", "--network", tmp_path / "g.txt")
    assert "Did you mean 'star'" in refused("run", "rivals", "--network", "stra")
    assert "bandwidth" in refused("run", "rivals", "--network", "star", "--bandwidth", "0")
