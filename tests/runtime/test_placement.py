"""Every bundled protocol gives the same result in process and on several Ray hosts."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import SAMPLES

import pacwire

SMALL = {"epsilon": 0.05, "world.players": 5, "world.noise": [0, 0.01]}
BOOSTERS = ["boosting", "agnostic-boosting", "personalized-boosting", "personalized-agnostic"]
PLAIN = ["local", "local-doubling", "send-all", "personalized", "centralized"]
TABLE = {"path": pd.read_csv(SAMPLES / "sites.csv")[::10], "label": "failed"}
DECLARED = {"schema_file": Path(__file__).with_name("sites_schema.toml")}
CASES = [
    ("intervals", [*PLAIN, *BOOSTERS], SMALL | {"options.rounds": 20}),
    (
        "intervals",
        BOOSTERS[:2],
        SMALL | {"options": {"step": "adaptive", "projection": "exact", "rounds": 5}},
    ),
    ("liars", ["robust"], {"world.groups": [20], "world.adversaries": 1}),
    ("rivals", ["on-demand"], {"epsilon": 0.3}),
    ("experts", ["random-worker", "vote-all", "three-step", "self-keyed"], {"epsilon": 0.05}),
    ("pruning", ["interleaving"], {"epsilon": 0.1, "world.availability": [0.5, 1]}),
    ("labelers", ["good-labelers"], {}),
    (
        {"world": {"kind": "recorded", "path": SAMPLES / "labels.csv"}},
        ["all-labels", "fixed-redundancy", "adaptive", "best-workers", "batches", "cheap-sources"],
        {},
    ),
    (
        {
            "world": {
                "kind": "recorded",
                "path": SAMPLES / "labels.csv",
                "truth": SAMPLES / "truth.csv",
            }
        },
        ["certified"],
        {"epsilon": 0.1},
    ),
    (
        {"world": {"kind": "sites", "dropout": 0.3, "players": 3, **TABLE}},
        [
            "local",
            "send-all",
            "uniform-sample",
            "coded-sample",
            "boundary-rows",
            "one-shot",
            "fedavg",
            "fedprox",
            "scaffold",
            "fedadam",
        ],
        {"options.rounds": 4},
    ),
    (
        {"world": {"kind": "sites", "dropout": 0.3, "players": 3, **TABLE}},
        ["federated-trees"],
        {"options.boosting_rounds": 13},
    ),
    (
        {
            "world": {"kind": "sites", "dropout": 0.3, "players": 3, **TABLE, **DECLARED},
            "privacy": {"epsilon": 1},
        },
        ["private-trees"],
        {"options.private_trees": 5},
    ),
    (
        {"world": {"kind": "pool", **TABLE}},
        ["repeated-labels", "race-and-learn", "gold-quiz"],
        {"options.budget": 400},
    ),
]


def slow_if_it_reads_a_file(case):
    is_bundled = isinstance(case[0], str)
    return pytest.param(*case, marks=() if is_bundled else pytest.mark.slow)


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("hosts", [2, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("scenario", "protocols", "settings"), [*map(slow_if_it_reads_a_file, CASES)]
)
def test_placement_changes_nothing(scenario, protocols, settings, hosts):
    here = pacwire.run(scenario, protocols=protocols, settings=settings, backend="inprocess")
    assert pacwire.run(scenario, protocols=protocols, settings=settings, hosts=hosts) == here


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("backend", ["inprocess", "ray"])
def test_fitted_models_do_not_depend_on_who_shares_a_host(backend):
    protocols = ["personalized", "centralized", "boosting"]
    on_one_host = pacwire.run("digits", protocols=protocols, backend="inprocess")
    assert pacwire.run("digits", protocols=protocols, backend=backend, hosts=3) == on_one_host


def test_every_protocol_is_covered():
    assert {name for _, names, _ in CASES for name in names} == set(pacwire.protocols())


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.slow
def test_trials_as_tasks_equal_trials_in_process():
    assert pacwire.run("blocks", trials=3) == pacwire.run("blocks", trials=3, backend="inprocess")
