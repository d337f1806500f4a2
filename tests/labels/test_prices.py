"""Prices and a trusted worker from a sources file, in `replay` and `aggregate`."""

import json

import pandas as pd
import pytest
from made_up_crowds import crowd, thinned

import pacwire

TASKS = 300
SOURCES = [
    {"name": "Expert", "price": 2.0, "trusted": True},
    {"name": "crowd", "price": 0.05},
    *({"name": f"judge{number}", "price": 0.001} for number in range(3)),
]


@pytest.fixture(scope="module")
def bought():
    """Three judges and five of a crowd on every task, and an expert who overrules them on 20."""
    answers, truth = crowd([0.85] * 3 + [0.7] * 12, TASKS)
    is_judge = answers["worker"] < 3
    judges = answers[is_judge].assign(worker=lambda rows: "judge" + rows["worker"].astype(str))
    truth.loc[:19, "label"] ^= 1
    expert = truth[:20].assign(worker="expert")
    return judges, thinned(answers[~is_judge], 5), expert, truth


@pytest.fixture
def sources_file(tmp_path):
    tables = ("\n".join(f"{k} = {json.dumps(v)}" for k, v in each.items()) for each in SOURCES)
    (tmp_path / "sources.toml").write_text("".join(f"[[source]]\n{each}\n" for each in tables))
    return tmp_path / "sources.toml"


def test_replay_counts_money_and_never_overrules_the_trusted_worker(bought):
    *answers, truth = bought
    run = pacwire.replay(answers, sources=SOURCES, backend="inprocess")
    results = {each.protocol: each for each in run.results}
    judges, workers, expert = 3 * TASKS * 1_000, 5 * TASKS * 50_000, 20 * 2_000_000
    assert results["all-labels"].cost.money == judges + workers + expert
    assert results["cheap-sources"].cost.money == judges
    assert results["all-labels"].details["agreement"] == 1

    def accuracy_on_the_experts_tasks(**given):
        given |= {"truth": truth[:20], "protocols": "all-labels", "backend": "inprocess"}
        return pacwire.replay(answers, **given).results[0].accuracy

    assert accuracy_on_the_experts_tasks(sources=SOURCES) == 1
    assert accuracy_on_the_experts_tasks() < 0.5


def test_adaptive_spends_less_when_it_knows_the_prices(bought):
    *answers, _ = bought
    dear_judges = [each | {"price": 1.0} if "judge" in each["name"] else each for each in SOURCES]

    def judges_answers(sources, price):
        run = pacwire.replay(answers, sources=sources, protocols="adaptive", backend="inprocess")
        paid = run.results[0].details["money_by_source"]
        return sum(money for name, money in paid.items() if "judge" in name) / price

    assert judges_answers(dear_judges, 1.0) < 0.9 * judges_answers(SOURCES, 0.001)


def test_replay_compares_with_the_cheap_sources_alone(bought, sources_file, cli, tmp_path):
    judges, workers, _, truth = bought
    pd.concat([judges, workers]).to_csv(tmp_path / "a.csv", index=False)
    truth.to_csv(tmp_path / "t.csv", index=False)
    given = "--truth", tmp_path / "t.csv", "--sources", sources_file, "--backend=inprocess"
    status, out, err = cli("replay", tmp_path / "a.csv", *given)
    alone = pacwire.aggregate(judges, truth=truth).accuracy
    assert status == 0, err
    assert f"The cheap sources alone reach {alone:.1%} for 0.90." in out
    assert "75.90" in next(line for line in out.splitlines() if line.startswith("all-labels"))
    assert "comes from the source 'Expert'" in err


@pytest.mark.parametrize(
    ("sources", "settings", "labels"),
    [
        (SOURCES[:2], {}, 8 * TASKS),
        (SOURCES, {"options.max_price": 0.05}, 8 * TASKS),
        (SOURCES, {"options.max_price": 0}, 0),
    ],
)
def test_the_cheap_sources_follow_the_prices(bought, sources, settings, labels):
    given = {"protocols": "cheap-sources", "settings": settings, "backend": "inprocess"}
    assert pacwire.replay(bought[:3], sources=sources, **given).results[0].cost.labels == labels
