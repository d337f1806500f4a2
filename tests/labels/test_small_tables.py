"""What `crowdsource` tells a buyer whose table has few labels, or only text."""

import json

import numpy as np
import pandas as pd
import pytest

QUICK = "--label=label", "--backend=inprocess"


@pytest.fixture
def mostly_unlabelled(tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 400)).round(2)
    label = np.where(np.arange(400) < 40, np.where(a + b > 0, "yes", "no"), "")
    pd.DataFrame({"a": a, "b": b, "label": label}).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_ten_test_rows_give_no_advice(mostly_unlabelled, cli):
    status, out, err = cli("crowdsource", mostly_unlabelled, *QUICK, "--protocol=repeated-labels")
    assert status == 0
    assert "Every figure is for the other 40 rows only" in err
    assert "too few to tell, so nothing is advised" in out


@pytest.mark.slow
def test_the_mean_cost_includes_the_trials_that_spent_their_budget(mostly_unlabelled, cli):
    options = "--protocol=race-and-learn", "--budget=800", "--trials=4"
    run = "crowdsource", mostly_unlabelled, *QUICK, *options
    results = json.loads(cli(*run, "--json")[1])["results"]
    assert "budget-spent" in [each["status"] for each in results]
    out = cli(*run)[1]
    assert f" {np.mean([each['cost']['labels'] for each in results]):,.0f} " in out
    assert "leave out" not in out


@pytest.mark.slow
def test_a_model_is_learned_from_the_words_of_a_text(cli, tmp_path):
    rng = np.random.default_rng(0)
    is_good = rng.random(400) < 0.5
    filler = [" ".join(rng.choice(["flat", "thin", "loud", "warm", "blue"], 4)) for _ in is_good]
    texts = [f"{'good' if good else 'bad'} {filler[i]} {i}" for i, good in enumerate(is_good)]
    pd.DataFrame({"text": texts, "label": is_good}).to_csv(tmp_path / "t.csv", index=False)
    options = "--protocol=race-and-learn", "--budget=600", "--json"
    _, out, err = cli("crowdsource", tmp_path / "t.csv", *QUICK, *options)
    assert "as text" in err
    assert json.loads(out)["results"][0]["test_error"] < 0.05
