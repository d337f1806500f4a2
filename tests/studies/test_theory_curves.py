"""A sweep's order, its axes, and the theory that is drawn beside its measurements."""

import math

import numpy as np
import pytest
from helpers import TINY
from pytest import approx

import pacwire
from pacwire.reporting import plots
from pacwire.studies.order import FILE_NAME
from pacwire.studies.theory import FORECASTS
from pacwire.trials.families import FAMILIES
from pacwire.trials.prepare import prepare

GROUPS = [[6, 1, 1], [2, 1, 1], [62, 1, 1], [14, 1, 1]]


def sweep(vary, protocols="local", scenario=TINY, **options):
    return pacwire.sweep(scenario, vary, protocols=protocols, backend="inprocess", **options)


def cost_figure(found):
    """The axes, and the text of both legends."""
    summary = found.summary()
    figure = plots.costs(summary, found.varied[0], list(summary["protocol"].unique()))
    texts = [text.get_text() for legend in figure.legends for text in legend.get_texts()]
    return figure.axes[0], [" ".join(text.split()) for text in texts]


def stored_values(out, key):
    return [setting[key] for setting in pacwire.load(out).settings]


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("world.groups", GROUPS),
        ("epsilon", [0.2, 0.05, 0.1]),
        ("options.test", ["safe", "exact", "sequential"]),
    ],
)
def test_stored_results_come_back_in_the_order_given(tmp_path, key, values):
    sweep({key: values}, "personalized", out=tmp_path)
    assert stored_values(tmp_path, key) == values


def test_a_later_sweep_adds_to_the_order_or_replaces_it(tmp_path):
    sweep({"epsilon": [0.3, 0.2]}, out=tmp_path)
    sweep({"epsilon": [0.5, 0.1]}, out=tmp_path)
    assert stored_values(tmp_path, "epsilon") == [0.3, 0.2, 0.5, 0.1]
    sweep({"epsilon": [0.1, 0.2, 0.3, 0.5]}, out=tmp_path)
    assert stored_values(tmp_path, "epsilon") == [0.1, 0.2, 0.3, 0.5]


@pytest.mark.parametrize("damage", ["", "{", "7"])
def test_without_a_recorded_order_lists_sort_as_numbers(tmp_path, damage):
    sweep({"world.groups": GROUPS}, out=tmp_path)
    (tmp_path / FILE_NAME).write_text(damage)
    assert stored_values(tmp_path, "world.groups") == sorted(GROUPS)


def test_groups_are_plotted_against_k_with_a_slope_and_both_theories():
    found = sweep({"world.groups": GROUPS})
    ks = np.array([4, 8, 16, 64])
    costs = [k * math.ceil((7 * math.log(2) + math.log(k / 0.1)) / 0.1) for k in ks]
    slope = np.polyfit(np.log(ks), np.log(costs), 1)[0]
    [row] = found.slopes().itertuples()
    assert (row.key, row.against) == ("world.groups", "k")
    assert (row.slope, row.theory, row.theorem) == approx((slope, slope, 1))

    axes, legend = cost_figure(found)
    measured, *_, theorem, forecast = axes.lines
    assert axes.get_xlabel() == "k, the number of players"
    assert measured.get_xydata().T.tolist() == [list(ks), costs] == forecast.get_xydata().T.tolist()
    assert list(theorem.get_ydata()) == approx(list(costs[0] * ks / 4))
    assert legend == [
        f"local (slope {slope:.2f})",
        "local, the theorem, scaled to the first point: k·d/(ε(1 − 2η)²) (Tables I and II)",
        "local, our forecast: Σ m(ε, δ/k, ηᵢ)",
    ]


@pytest.mark.parametrize("noise", [[0, 0.25, 0.4], [[0], [0.1, 0.25], [0.4, 0, 0, 0.49]]])
def test_noise_is_plotted_against_one_over_one_minus_twice_the_worst_rate(noise):
    found = sweep({"world.noise": noise})
    axes, _ = cost_figure(found)
    assert axes.get_xlabel() == "1/(1 − 2η)"
    assert list(axes.lines[0].get_xdata()) == approx([1, 2, 5])
    assert found.slopes()["theorem"].tolist() == approx([2])


def test_each_key_of_a_grid_gets_its_own_axis_and_keeps_the_others_values():
    found = sweep({"world.groups": [[2], [4], [8]], "world.noise": [0, 0.25]})
    assert found.slopes()[["against", "at"]].to_numpy().tolist() == [
        ["k", "world.noise = 0"],
        ["k", "world.noise = 0.25"],
        *(["1/(1 − 2η)", f"world.groups = [{k}]"] for k in (2, 4, 8)),
    ]


def test_groups_with_the_same_k_stay_apart():
    found = sweep({"world.groups": [[3, 1], [2, 2], [8]]})
    axes, legend = cost_figure(found)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["[3, 1]", "[2, 2]", "[8]"]
    assert found.slopes().empty
    assert not any("theorem" in text for text in legend)


def test_a_crossing_between_lists_of_groups_is_given_in_k():
    found = sweep(
        {"world.groups": [[1], [64]]}, ["local", "personalized"], settings={"world.points": 300}
    )
    [row] = found.crossings().itertuples()
    assert (row.key, row.cheaper_below, 1 < row.value < 64) == ("k", "local", True)


def test_no_theorem_is_drawn_along_a_key_that_it_does_not_mention():
    found = sweep({"options.multiplier": [1, 2, 4]}, settings={"options.sizes": "practical"})
    assert found.slopes()["theorem"].isna().all()
    assert not any("theorem" in text for text in cost_figure(found)[1])


def test_a_crowd_has_a_forecast_and_no_theorem():
    found = sweep({"world.noise": [0.1, 0.3]}, "random-worker", "experts")
    axes, legend = cost_figure(found)
    assert axes.get_xlabel() == "1/(1 − 2η)"
    assert legend[1:] == ["random-worker, our forecast: m(ε, δ, η)"]


@pytest.mark.parametrize("name", FAMILIES["collaborative"].protocols)
def test_every_forecast_that_is_not_zero_has_a_formula(name):
    scenario = {"on-demand": "rivals", "robust": "liars"}.get(name, "intervals")
    forecast = prepare(scenario, name).protocols[name].forecast
    assert {unit for unit, cost in forecast.costs().items() if cost} == set(FORECASTS[name])


def test_every_crowd_protocol_has_a_formula():
    assert all("labels" in FORECASTS[name] for name in FAMILIES["crowd"].protocols)


def test_the_command_prints_the_slopes_and_says_that_it_ran_as_printed(cli, tmp_path):
    vary = ["--vary", "world.groups=[2,1,1],[6,1,1]", "--set", "options.as_printed=true"]
    where = ["--set", "world.points=9", "--backend", "inprocess", "--out", tmp_path]
    status, out, errors = cli("sweep", "blocks", "--protocol", "local", *vary, *where)
    assert status == 0
    assert ["k", "local", "1.00", "–", "1.00", "1.00"] in [row.split() for row in out.splitlines()]
    assert "local: Run as printed" in errors


def test_counts_with_blanks_stay_whole():
    frame = sweep({}, ["local", lambda net: None]).frame()
    assert frame["predicted_examples_drawn"].to_csv(index=False).split()[1:] == ["249", '""']
