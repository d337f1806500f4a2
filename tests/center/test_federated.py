"""One model from a table across sites."""

import zlib

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, once, trials
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from pacwire.center.federated import boundary_rows
from pacwire.center.federated.steps import entropy, levels, updates
from pacwire.center.federated.steps.row_code import RowCode
from pacwire.protocol import CodedRows
from pacwire.trials.prepare import prepare


def table(rows, classes=3, noise=0.0):
    """Two numbers and a category decide the class."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, rows))
    colour = rng.choice(["red", "blue"], rows)
    angle = np.arctan2(y, x + (colour == "red")) + noise * rng.normal(size=rows)
    label = (angle / (2 * np.pi) % 1 * classes).astype(int)
    return pd.DataFrame(
        {
            "x": x,
            "y": np.where(rng.random(rows) < 0.01, np.nan, y),
            "colour": colour,
            "label": label,
        }
    )


def sites(frame, **world):
    return {"world": {"kind": "sites", "path": frame, "label": "label", **world}}


# Two sites of 100 rows. A row is two numbers, a category of three levels and one of three classes.
SMALL = sites(table(250), players=2, skew="none")
ROW = 2 * 32 + 2 + 2
INTRODUCTION = 8 * len(zlib.compress(b"0\t1\t2\nx\ny\ncolour\tblue\tred", 9, wbits=-15)) + 2 * 3 * 8
SCALES = 2 * (1 + 32 + 32)
# Each site's mistakes, of at most 20, for three candidates; and a flag on the way down.
SURVEY = 1 + 2 * 3 * 5
ORDER = 2 * 8


@pytest.mark.parametrize(
    ("protocol", "settings", "bits", "rows", "rounds"),
    [
        ("local", {}, 0, 0, 0),
        ("send-all", {}, INTRODUCTION + 200 * ROW, 200, 2),
        ("uniform-sample", {}, INTRODUCTION + ORDER + 180 * ROW + SURVEY, 180, 3),
        ("one-shot", {}, INTRODUCTION + SCALES + 2 * 16 * (5 + 1) * 3, 0, 3),
        # 5 inputs, 4 hidden units and 3 classes make 39 weights. A round is three updates.
        ("fedavg", {"options.update": "float32"}, INTRODUCTION + SCALES + 6 * 32 * 39, 0, 5),
        ("fedavg", {"options.update": "4-bit"}, INTRODUCTION + SCALES + 6 * (4 * 39 + 32), 0, 5),
    ],
)
def test_the_ledger_equals_a_count_by_hand(protocol, settings, bits, rows, rounds):
    result = once(SMALL, protocol, {"options.rounds": 2, "options.hidden": 4} | settings)
    cost = result.cost
    assert (cost.total_bits, cost.examples_sent, cost.rounds) == (bits, rows, rounds)
    assert (cost.examples_drawn, result.uplink_bits + result.downlink_bits) == (200, bits)


@pytest.fixture
def coded(monkeypatch):
    """The bytes that the range coder gave."""
    codes, real = [], entropy.to_bytes
    monkeypatch.setattr(entropy, "to_bytes", lambda runs: codes.append(real(runs)) or codes[-1])
    return codes


@pytest.mark.parametrize(
    ("protocol", "passes", "needs"), [("coded-sample", 1, 0), ("boundary-rows", 4, 2 * 7)]
)
def test_coded_rows_cost_the_coders_bytes(coded, protocol, passes, needs):
    result = once(SMALL, protocol, {"options.levels": 4})
    # For each column: a flag, a first cut, an octave, two gaps and an end. The other is silent.
    cuts = 2 * (1 + 32 + 9 + 3 * 6) + 1
    other = INTRODUCTION + cuts + passes * (ORDER + SURVEY + needs)
    assert (result.cost.other_bits, result.cost.examples_sent) == (other, 180)
    assert result.cost.total_bits == other + 8 * len(b"".join(coded))


def test_a_sparse_update_costs_the_coders_bytes_and_a_size(coded):
    result = once(SMALL, "fedavg", {"options.rounds": 2})
    assert len(coded) == 6
    assert result.cost.total_bits == INTRODUCTION + SCALES + 8 * len(b"".join(coded)) + 6 * 32


@given(st.lists(st.integers(2, 9), min_size=2, max_size=5), st.integers(0, 40), st.integers(0, 20))
def test_rows_come_back_from_the_coder(sizes, earlier, count):
    rng = np.random.default_rng(earlier)
    symbols = rng.integers(sizes, size=(earlier + count, len(sizes)))
    symbols[:, -1] = symbols[:, 0] % sizes[-1]
    code, counts = RowCode(symbols[:earlier], sizes), rng.integers(3, size=sizes[0])
    sent = CodedRows(count, code.encode(symbols[earlier:], counts))
    assert np.array_equal(RowCode(symbols[:earlier], sizes).decode(sent, counts), symbols[earlier:])


def test_the_code_is_near_the_entropy():
    first = np.random.default_rng(0).integers(16, size=3000)
    symbols = np.column_stack([first % 2, first, first, 15 - first])
    code = RowCode(symbols[:2000], [2, 16, 16, 16]).encode(symbols[2000:], np.ones(2))
    assert 4000 <= 8 * len(code) <= 4200


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_cuts_keep_distinct_values_apart_at_any_scale(scale):
    values = (scale * np.array([0, 0, 1, 2, 3, 50, 1000, np.nan])).astype(np.float32)
    [cuts] = levels.Cuts.near([levels.even_cuts(values, 8)]).read()
    assert cuts.searchsorted(values[:-1]).tolist() == [0, 0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("kind", [updates.FourBits, updates.Sparse])
def test_rounding_error_is_carried_forward(kind):
    change, carry = np.linspace(-1, 2, 40, dtype=np.float32), updates.Carry()
    arrived = sum(carry.rounded(kind, change).values(40) for _ in range(2000))
    assert arrived / 2000 == approx(change, abs=0.03)


def scramble(me):
    own = me.memory["holding"]
    for rows in own.unposted, own.check:
        own.rows.points[rows] = 0
    me.own_rows().points[:] = 0


def then_scramble(net):
    model = boundary_rows.boundary_rows(net)
    net.locally(scramble)
    return model


@pytest.fixture(scope="module")
def large():
    return sites(table(6000, classes=2, noise=0.1), players=4)


@pytest.fixture(scope="module")
def by_boundary(large):
    return once(large, "boundary-rows")


def test_boundary_rows_reach_the_pooled_model_on_a_tenth_of_the_bits(large, by_boundary):
    assert by_boundary.test_error <= by_boundary.reference_error + 0.015
    assert 10 * by_boundary.to_target < prepare(large, "local").header.baseline["cost"]


def test_rows_that_were_never_posted_are_no_part_of_the_model(large, by_boundary):
    scrambled, rows = once(large, then_scramble), large["world"]["path"]
    assert scrambled.cost.examples_sent < 4800 * 0.7
    assert scrambled.predict(rows).equals(by_boundary.predict(rows))


def test_boundary_rows_fall_back_on_uniform_ones_when_they_stall(by_boundary):
    assert 0 < by_boundary.details["uniform_rows"] - 100 < by_boundary.cost.examples_sent / 2


@pytest.mark.parametrize("protocol", ["boundary-rows", "fedavg"])
def test_a_budget_is_used_and_not_passed(large, protocol):
    result = once(large, protocol, {"limits.bits": 6000})
    assert result.status == "budget-spent"
    assert 5000 < result.cost.total_bits <= 6000
    assert result.test_error == result.curve[-1]["error"] < result.commonest_error


def test_an_adversary_is_left_out_and_named():
    [result] = trials(sites(table(2500), players=5, skew="none", adversaries=1), "boundary-rows", 1)
    assert len(result.details["distrusted"]) == 1
    assert "contradict" in result.notes[0]
    assert result.test_error < result.details["clean_error"] + 0.04 < result.reference_error


def test_noise_is_undeclared_and_reaches_the_pooled_model_too():
    world = prepare(sites(table(5000), players=2, skew="none", noise=[0, 0.3]), "local").world
    benchmark = world.populate(0).holdout
    changed = (benchmark.training.labels != benchmark.clean.labels).reshape(2, -1).mean(axis=1)
    assert (changed, world.setting.noise) == (approx([0, 0.3], abs=0.03), (0, 0))


def test_sites_far_apart_add_cuts_of_their_own():
    frame = table(1000, classes=2).assign(site=np.arange(1000) % 2)
    frame["x"] += 100 * frame["site"]
    result = once(sites(frame, player="site"), "coded-sample")
    assert result.test_error < result.reference_error + 0.03


@pytest.mark.parametrize("protocol", ["send-all", "boundary-rows", "one-shot", "fedavg"])
def test_sites_that_drop_out_are_done_without_or_asked_again(protocol):
    result = once(SMALL, protocol, {"world.dropout": 0.4, "world.players": 3, "options.rounds": 9})
    assert result.test_error < result.commonest_error / 2
    if protocol == "send-all":
        assert (result.test_error, result.cost.rounds > 2) == (result.reference_error, True)


def test_the_example_is_short_and_learns():
    example = ROOT / "examples" / "fedavg.py"
    result = once(SMALL, f"{example}:averaging")
    assert len(example.read_text().splitlines()) < 60
    assert (len(result.curve), result.test_error < 0.2) == (30, True)
