"""Each protocol's `link_bits`, against a count by hand.

On a star, a post that n players read crosses n links: up from its author, and down to the others.
"""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import once

from pacwire.learning import Sample
from pacwire.protocol.compression.lossless import compress_rows
from pacwire.trials.prepare import prepare

K = 4
LINE = {"epsilon": 0.05, "world": {"kind": "intervals", "players": K, "intervals": 3}}
LINE_EXAMPLE = 32 + 1
# Eight players on 301 points, of whom two have blocks of their own.
BLOCKS = {"epsilon": 0.1, "world": {"kind": "blocks", "groups": [6, 1, 1], "points": 300}}
BLOCKS_EXAMPLE = 9 + 1
SMALL_SAMPLES = {"options.sizes": "practical", "options.multiplier": 0.1}


def links_of_passes(active, examples, example_bits):
    """Active players read all of a pass's examples, and the others' verdicts of the pass before."""
    samples = sum(n * sent * example_bits for n, sent in zip(active, examples, strict=True))
    verdicts_relayed = sum(n * (before - 1) for before, n in pairwise(active))
    return samples + sum(active) + verdicts_relayed


@pytest.mark.parametrize("protocol", ["local", "local-doubling"])
def test_learning_alone_uses_no_link(protocol):
    assert once(LINE, protocol).cost.link_bits == 0


def test_send_all_delivers_every_example_to_every_player():
    each = math.ceil((6 + math.log(K / 0.1)) / 0.05)
    assert once(LINE, "send-all").cost.link_bits == K * (K * each) * LINE_EXAMPLE


@pytest.mark.parametrize("printed", [False, True])
def test_personalized_relays_only_to_the_players_who_are_left(printed):
    result = once(BLOCKS, "personalized", SMALL_SAMPLES | {"options.as_printed": printed})
    active = result.details["active_players"]
    m = math.ceil((30 + math.log(2 * 3 / 0.1)) / 0.025)
    examples = [n * math.ceil(m / n) for n in active]
    assert active[:2] == [8, 2]
    assert len(active) <= 3
    assert result.cost.link_bits == links_of_passes(active, examples, BLOCKS_EXAMPLE)


def test_robust_relays_as_personalized_does():
    result = once("liars", "robust", {"world.points": 15, "world.adversaries": 1})
    quota = math.ceil(8 * ((15 + 40) * math.log(2) + math.log(50)) / (0.05 * 40))
    # The 38 who share a block accept. The rest are too few to go on, and read nothing more.
    assert result.details["passes"] == 1
    assert result.cost.link_bits == links_of_passes([40], [40 * quota], 4 + 1)


def test_centralized_relays_every_example_and_fast_verdict_but_no_certificate():
    result = once(BLOCKS, "centralized", SMALL_SAMPLES)
    rounds = result.details["passes"]
    fast_verdicts, certificates = 8 * (rounds - 1), 8 * (rounds + 1) // 2
    assert (result.status, rounds > 1) == ("ok", True)
    everybody_reads = result.cost.examples_sent * BLOCKS_EXAMPLE + fast_verdicts
    assert result.cost.link_bits == 8 * everybody_reads + certificates


@pytest.mark.parametrize(("protocol", "verdicts"), [("boosting", 0), ("personalized-boosting", K)])
def test_boosting_relays_examples_and_all_but_the_last_weight_reports(protocol, verdicts):
    result = once(LINE, protocol, {"world.intervals": 10})
    rounds = result.phases["learn"].rounds
    counts, examples, reports = K * 7, 80 * LINE_EXAMPLE, K * 2 * 10
    assert (rounds > 1, result.details.get("passes", 1)) == (True, 1)
    each_round = counts + K * examples + reports
    assert (
        result.cost.link_bits == rounds * each_round + (rounds - 1) * (K - 1) * reports + verdicts
    )


def test_printed_boosting_sends_its_totals_to_the_center_alone():
    result = once(LINE, "boosting", {"options.as_printed": True})
    rounds = math.ceil(math.log(2 / 0.05) / math.log(2 / math.sqrt(3)))
    assert result.cost.link_bits == rounds * (K * 5 + K * 24 * LINE_EXAMPLE + K * 64)


@pytest.mark.parametrize(
    ("protocol", "verdicts"), [("agnostic-boosting", 0), ("personalized-agnostic", K)]
)
def test_agnostic_boosting_relays_examples_and_all_but_the_last_totals(protocol, verdicts):
    result = once(LINE, protocol)
    rounds = math.ceil(6 * math.log(20))
    tries = result.phases["project"].rounds - (rounds - 1)  # the others shrink the weights
    learning = rounds * (K * 6 + K * 48 * LINE_EXAMPLE)
    totals = tries * (K + K * 10) + (tries - 1) * (K - 1) * K * 10  # a request has one Boolean
    assert result.cost.link_bits == learning + totals + verdicts


def test_on_demand_sends_examples_up_and_its_choices_to_everybody():
    settings = {"epsilon": 0.9, "options.sizes": "proved", "options.multiplier": 1}
    steps = 3 * math.ceil(16 * (2 * math.log(3) + 27 * math.log(30)) / 0.9**2 / 3)
    examples, choices, probabilities = 2 * steps * (16 + 1), steps * 2, 3 * 64
    cost = once("rivals", "on-demand", settings).cost
    assert cost.link_bits == examples + 3 * (choices + probabilities)


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    sites = np.repeat(["a", "b", "c"], [1200, 400, 80])
    x, z = rng.normal(size=(2, len(sites))).round(2)
    rows = pd.DataFrame({"site": sites, "x": x, "z": z, "y": np.where(x > z, "yes", "no")})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    world = {"kind": "table", "path": str(tmp_path / "rows.csv"), "label": "y", "player": "site"}
    return {"epsilon": 0.3, "world": world | {"learner": "stump"}}


def as_set(sample):
    return sorted(map(tuple, np.column_stack([sample.points, sample.labels]).tolist()))


@pytest.mark.parametrize("sizes", ["doubling", "practical"])
def test_on_a_table_the_baselines_learn_from_every_learning_row(table, sizes, monkeypatch):
    prepared = prepare(table, ["local", "send-all"], {"options.sizes": sizes})
    learning = [rows.learning for rows in prepared.world.populate(0)]
    stumps = type(prepared.world.setting.hypotheses)
    fit, fitted = stumps.fit, []
    monkeypatch.setattr(stumps, "fit", lambda s, rows, w=None: fitted.append(rows) or fit(s, rows))

    prepared.play("local", 0)
    assert list(map(as_set, fitted[:3])) == list(map(as_set, learning))
    fitted.clear()
    prepared.play("send-all", 0)
    assert as_set(fitted[0]) == as_set(Sample.join(learning))
    assert np.count_nonzero(np.diff(fitted[0].labels)) > 100  # not in the codec's order


def test_on_a_table_send_all_pays_for_the_compressed_bytes(table):
    world = prepare(table, "send-all").world
    setting = world.setting
    learning = [rows.learning for rows in world.populate(0)]
    bits = 8 * sum(len(compress_rows(r, setting.space, setting.labels).code) for r in learning)
    cost = once(table, "send-all").cost
    assert (cost.total_bits, cost.link_bits) == (bits, 3 * bits)
    assert cost.examples_sent == sum(setting.rows)
    assert bits < cost.examples_sent * setting.example_bits / 2
