"""`private-trees`: what it learns, what it costs, and an audit of its privacy."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import pacwire
from pacwire.center.federated import private_trees
from pacwire.learning import Sample
from pacwire.players.privacy import PrivacyAccount
from pacwire.players.sources import Site
from pacwire.protocol.privacy import accountant
from pacwire.runtime.inprocess import run_in_process
from pacwire.runtime.trial import Trial
from pacwire.studies.compare import sites_scenario
from pacwire.trials.prepare import prepare

TOWNS = [f"town {i}" for i in range(300)]
SMALL = {"options.private_trees": 5, "options.private_depth": 2}


def make_table(rows):
    """The label depends on a skewed number, on whether another is blank, and on the town."""
    rng = np.random.default_rng(0)
    amount, town = rng.lognormal(size=rows), rng.integers(len(TOWNS), size=rows)
    is_blank = rng.random(rows) < 0.3
    chance = expit(2 * np.log(amount) + 3 * is_blank + 3 * (town % 2) - 4)
    columns = {"amount": amount, "age": np.where(is_blank, np.nan, rng.random(rows))}
    columns |= {"town": np.array(TOWNS)[town], "y": (rng.random(rows) < chance).astype(int)}
    return pd.DataFrame(columns), chance


TABLE, _ = make_table(1000)


@pytest.fixture
def run(tmp_path):
    def run(table=TABLE, privacy=1, drafted_from=None, **given):
        schema = tmp_path / "schema.toml"
        source = table if drafted_from is None else drafted_from
        schema.write_text(pacwire.schema(source, label="y"))
        how = {"label": "y", "learner": "tree", "backend": "inprocess", "rivals": False} | given
        how["settings"] = {"world.players": 3} | given.get("settings", {})
        found = pacwire.tradeoff(
            table, privacy=privacy, schema=schema, protocols="private-trees", **how
        )
        return found.results[0]

    return run


@pytest.mark.slow
def test_it_learns_from_numbers_blanks_and_many_levels_and_its_probabilities_are_right(run):
    table, chance = make_table(20_000)
    result = run(table, privacy=8, settings={"options.private_trees": 100})
    without_town = roc_auc_score(table.y, 2 * np.log(table.amount) + 3 * table.age.isna())
    assert result.score > (without_town + roc_auc_score(table.y, chance)) / 2
    predicted = result.classifiers[0].predict_proba(table)[:, 1]
    for low, high in (0, 0.1), (0.1, 0.3), (0.3, 0.7), (0.7, 1):
        band = (low <= predicted) & (predicted < high)
        assert predicted[band].mean() == approx(chance[band].mean(), abs=0.05)


@pytest.mark.parametrize("columns", [["amount", "age"], ["band"]])
def test_it_learns_many_classes_from_either_kind_of_column(run, columns):
    band = pd.qcut(TABLE.amount, 4, list("abcd")).astype(str)
    table = TABLE.assign(band=band, y=band)[[*columns, "y"]]
    settings = {"options.private_trees": 40, "world.group_copies": False}
    result = run(table, privacy=8, settings=settings)
    assert result.test_error < 0.15
    assert result.privacy["epsilon"] == approx(8, abs=1e-3)


def test_a_class_that_no_row_has_is_hardly_ever_predicted(run):
    result = run(TABLE.assign(y=0), drafted_from=TABLE, metric="error", settings=SMALL)
    assert (result.status, result.test_error) == ("ok", 0)


@pytest.mark.slow
def test_the_trees_grow_with_the_budget_and_with_the_rows(run):
    def size(rows, privacy):
        stop_early = {"limits.link_bits": 40_000}
        details = run(make_table(rows)[0], privacy, drafted_from=TABLE, settings=stop_early).details
        assert details["noisy_rows"] != 0.8 * rows
        return np.array([details["trees"], details["depth"]])

    assert (size(1000, 0.5) < size(1000, 4)).all()
    assert (size(1000, 0.5) < size(8000, 0.5)).all()


def golomb_bits(numbers):
    unsigned = [2 * each if each >= 0 else -2 * each - 1 for each in np.ravel(numbers).tolist()]
    return 4 + min(sum(2 * (u + 2**k).bit_length() - k - 1 for u in unsigned) for k in range(16))


def spy_on(monkeypatch, owner, name):
    """Record the arguments and the value of each call."""
    calls, original = [], getattr(owner, name)

    def recording(*arguments):
        calls.append((arguments, original(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, recording)
    return calls


@pytest.mark.parametrize("dropout", [0, 0.4])
def test_the_ledger_equals_an_independent_count(run, monkeypatch, dropout):
    releases = spy_on(monkeypatch, PrivacyAccount, "release")
    steps = spy_on(monkeypatch, private_trees, "encode_integers")
    names = spy_on(monkeypatch, private_trees, "count_classes")
    result = run(TABLE.assign(town=TABLE.town.str[:6]), settings=SMALL | {"world.dropout": dropout})

    assert len(releases) == 3 * (1 + 2 + 5)  # the classes, two histograms and five trees
    up = sum(golomb_bits(released.steps) for _, released in releases)
    schema = 8 * len(names[0][0][0].setting.schema)
    plan, splits = 12 + 16, 5 * 2 * (2 + 9)
    values_read = sum(golomb_bits(units) for (units,), _ in steps[:-1])  # no site needs the last
    assert result.uplink_bits == up
    assert result.cost.link_bits == up + 3 * (schema + plan + splits + values_read)
    assert result.cost.examples_sent == 0
    assert (result.cost.rounds > 2 + 5 + 1) == bool(dropout)

    rho = sum(1 / (2 * mechanism.noise**2) for (_, mechanism, *_), _ in releases) / 3
    assert rho == approx(1 / (2 * 4.04513**2), rel=1e-4)
    assert [player.privacy_epsilon for player in result.players] == approx([1] * 3, abs=1e-4)
    assert result.privacy["epsilon"] <= 1


def test_one_host_and_three_give_the_same_transcript(run):
    one, three = (run(settings=SMALL | {"world.dropout": 0.2}, hosts=hosts) for hosts in (1, 3))
    assert (one.transcript, one.cost, one.score) == (three.transcript, three.cost, three.score)


def test_it_runs_on_secure_noise(run, tmp_path):
    real = {"privacy.noise": "secure", "privacy.record": str(tmp_path / "spent")}
    result = run(settings=SMALL | real)
    assert (result.status, result.privacy["noise"]) == ("ok", "secure")


RUNS = 4000  # on each of the two tables
THRESHOLD = 2.2  # deviations, chosen beforehand


def audited_epsilon(tmp_path, monkeypatch):
    """A lower bound on ε, at 95% confidence, by the method of Jagielski, Ullman and Oprea (2020).

    Every site is one run of the real site code. Half of them hold one more row, of a rare class.
    The attacker knows both tables, and applies the likelihood-ratio test to all that a site sends.
    """
    (schema := tmp_path / "schema.toml").write_text(pacwire.schema(TABLE, label="y"))
    rules = {"no_rows": False, "epsilon": 1, "also_non_private": False}
    scenario = sites_scenario(TABLE, rules, label="y", drop=["age", "town"], schema_file=schema)
    settings = {"options.private_trees": 1, "options.private_depth": 1}
    experiment = prepare(scenario, "private-trees", settings)
    protocol = experiment.protocols["private-trees"]
    setting = replace(protocol.setting, noise=(0.0,) * 2 * RUNS, total_rows=0)
    rows = Sample(np.ones((21, 1), np.float32), np.arange(21) == 20)
    sites = [Site(rows[:20], None), Site(rows, None)] * RUNS

    before_noise = spy_on(monkeypatch, PrivacyAccount, "_with_noise")
    releases = spy_on(monkeypatch, PrivacyAccount, "release")
    record = run_in_process(Trial(protocol.run, experiment.family.adapter, setting, sites, 0))
    assert record.status == "ok"

    def by_site(arrays):
        rounds = range(0, len(arrays), len(sites))
        return np.hstack([[each.ravel() for each in arrays[i : i + len(sites)]] for i in rounds])

    exact = by_site([sums / deviation for (_, sums, deviation), _ in before_noise])
    sent = by_site([released.steps * mechanism.step for (_, mechanism, *_), released in releases])
    direction = (exact[1] - exact[0]) / np.linalg.norm(exact[1] - exact[0])
    says_present = (sent - exact[0]) @ direction > THRESHOLD
    false_alarms, hits = (
        binomtest(int(says_present[first::2].sum()), RUNS).proportion_ci(0.95) for first in (0, 1)
    )
    return math.log((hits.low - 1e-5) / false_alarms.high)


@pytest.mark.slow
def test_an_audit_finds_less_than_the_claimed_epsilon(tmp_path, monkeypatch):
    assert audited_epsilon(tmp_path, monkeypatch) < 1


@pytest.mark.slow
def test_the_audit_catches_a_third_of_the_noise(tmp_path, monkeypatch):
    third = accountant.noise_multiplier(1, 1e-5) / 3
    monkeypatch.setattr(accountant, "noise_multiplier", lambda epsilon, delta: third)
    assert audited_epsilon(tmp_path, monkeypatch) > 1
