"""Prices and a trusted worker from a sources file, in `replay` and `aggregate`."""

import json

import numpy as np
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


def test_sources_give_aggregate_the_spending_and_a_trusted_worker(bought):
    *answers, truth = bought
    result = pacwire.aggregate(answers, sources=SOURCES, truth=truth[:20])
    assert result.accuracy == 1 > pacwire.aggregate(answers, truth=truth[:20]).accuracy
    spent = dict(zip(result.spending["source"], result.spending["spent"], strict=True))
    assert spent == {"Expert": 40, "crowd": 75, "judge0": 0.3, "judge1": 0.3, "judge2": 0.3}

    unlisted = pacwire.aggregate(answers, sources=SOURCES[:1])
    assert unlisted.spending["answers"].tolist() == [20, 8 * TASKS]
    assert "count as already paid for" in " ".join(unlisted.notes)


def orders_of(result):
    return result.batch.groupby("source")["buy"].sum().to_dict()


def test_unanswered_items_go_first_and_to_the_judges(bought):
    judges, workers, _, _ = bought
    items = pd.DataFrame({"task": range(TASKS + 50), "size": np.arange(TASKS + 50) % 7})
    plan = pacwire.aggregate(pd.concat([judges, workers]), sources=SOURCES, features=items, buy=50)
    assert sorted(map(int, plan.batch["task"])) == list(range(TASKS, TASKS + 50))
    assert plan.batch["source"].str.startswith("judge").all()
    assert plan.spending["cost"].sum() == pytest.approx(0.05)


def test_the_batch_asks_whoever_is_better_value_and_nobody_twice(bought):
    judges, workers, _, _ = bought
    answers = pd.concat([judges, workers])

    def plan(expert_price, others=SOURCES[1:]):
        sources = [SOURCES[0] | {"price": expert_price}, *others]
        return pacwire.aggregate(answers, sources=sources, buy=40)

    assert orders_of(plan(20.0)) == {"crowd": 40}
    assert orders_of(plan(0.05)) == {"Expert": 40}
    no_crowd = plan(20.0, SOURCES[2:])
    assert orders_of(no_crowd) == {"Expert": 40}
    least_sure = no_crowd.next_tasks[:40]
    assert no_crowd.batch["task"].tolist() == least_sure["task"].tolist()
    gain = (1 - least_sure["confidence"]).sum() / TASKS
    assert no_crowd.expected_after["gain"] == pytest.approx(gain, abs=0.001)
    assert pacwire.aggregate(judges, sources=SOURCES[2:], buy=40).batch.empty


def test_a_judge_who_guesses_is_not_asked_however_cheap(bought):
    judges, workers, _, truth = bought
    guesses = truth[:200].assign(
        worker="coin", label=np.random.default_rng(1).integers(2, size=200)
    )
    sources = [*SOURCES[1:], {"name": "coin", "price": 0}]
    plan = pacwire.aggregate(pd.concat([judges, workers, guesses]), sources=sources, buy=60)
    assert orders_of(plan) == {"crowd": 60}


def test_the_command_says_whom_to_ask_and_what_it_costs(bought, sources_file, cli, tmp_path):
    pd.concat(bought[:2]).to_csv(tmp_path / "a.csv", index=False)
    given = "aggregate", tmp_path / "a.csv", "--sources", sources_file, "--buy", 40
    status, out, err = cli(*given, "--out", tmp_path / "out")
    assert status == 0, err
    assert "The answers so far cost 75.90." in out
    batch = pd.read_csv(tmp_path / "out" / "batch.csv")
    cost = batch["buy"] @ batch["source"].map({each["name"]: each["price"] for each in SOURCES})
    assert f"at a cost of {cost:.2f}." in out
    assert "from crowd" in (tmp_path / "out" / "report.html").read_text()
    assert json.loads(cli(*given, "--json")[1])["batch"][0].keys() == {"task", "buy", "source"}
