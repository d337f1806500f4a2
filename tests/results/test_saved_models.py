"""A saved model answers as the live one does, and holds no rows."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pacwire
from pacwire.learning.portable import from_sklearn
from pacwire.learning.portable.steps import Arithmetic
from pacwire.studies.model_file import fit_and_save
from pacwire.trials.families import FAMILIES

QUICK = {"label": "y", "player": "site", "backend": "inprocess", "rivals": False}
OPTIONS = ["--label=y", "--player=site", "--backend=inprocess", "--no-rivals"]
AT_SITES = FAMILIES["sites"].protocols
slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(rows=400, classes=2, seed=0):
    """Every type of column, with blanks, far values, rare categories and an interaction."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    town = np.minimum(rng.zipf(1.3, rows), 60)
    frame = pd.DataFrame(
        {
            "site": rng.choice(["north", "south"], rows),
            "a": np.where(rng.random(rows) < 0.1, np.nan, a),
            "b": np.where(rng.random(rows) < 0.02, -500, b),
            "c": a + b + rng.normal(0, 0.3, rows),
            "fee": rng.lognormal(5, 1.5, rows).round(2),
            "visits": rng.integers(0, 30, rows) * 2 + seed,
            "flag": rng.integers(0, 2, rows),
            "town": [f"town{number}" for number in town],
            "shift": rng.choice(["day", "night", ""], rows),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(360, size=rows), "D"),
            "pair": rng.normal(size=(rows, 2)).round(2).tolist(),
            "words": [" ".join(rng.choice(list("pqrstuvw"), 3)) for _ in range(rows)],
        }
    )
    score = a * b + a + 2 * (town % 2) + rng.normal(0, 0.5, rows)
    cuts = np.quantile(score, np.linspace(0.7, 1, classes)[:-1])
    return frame.assign(y=np.array(["low", "mid", "high"])[np.searchsorted(cuts, score)])


NEW = table(200, seed=1).drop(columns="y")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pacwire"


def assert_same_answers(result, path, rows=NEW):
    result.save_model(path)
    saved = pacwire.load_model(path)
    for site, live in list(result.classifiers.items())[: 2 if saved.sites else 1]:
        found = saved.predict_proba(rows, site=site)
        np.testing.assert_allclose(found, live.predict_proba(rows), atol=1e-5)
        assert (saved.predict(rows, site=site) == live.predict(rows)).all()
    return found


def learn(protocol, tmp_path, frame, **arguments):
    if AT_SITES[protocol].private:
        frame = frame.drop(columns=["pair", "words"])
        pacwire.schema(frame, label="y", player="site", out=tmp_path / "schema.toml")
        arguments |= {"privacy": 5, "schema": tmp_path / "schema.toml"}
    return pacwire.tradeoff(frame, protocols=protocol, **QUICK, **arguments).results[0]


@slow
def test_every_protocol_gives_the_same_probabilities_in_a_fresh_process(tmp_path):
    expected = {}
    for name in AT_SITES:
        result = learn(name, tmp_path, table(400, 3), metric="balanced-error", learner="logistic")
        expected[name] = assert_same_answers(result, tmp_path / name)
    NEW.to_parquet(tmp_path / "new.parquet")
    program = (
        "import sys, numpy, pacwire\n"
        "for name in sys.argv[1:]:\n"
        "    model = pacwire.load_model(name)\n"
        "    site = model.sites[-1] if model.sites else None\n"
        "    numpy.save(name, model.predict_proba('new.parquet', site=site))"
    )
    subprocess.run(
        [sys.executable, "-W", "ignore", "-c", program, *AT_SITES], cwd=tmp_path, check=True
    )
    for name, probabilities in expected.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), probabilities)
        assert probabilities.std(axis=0).max() > 0.01, name


@slow
@pytest.mark.parametrize("protocol", ["federated-trees", "private-trees"])
def test_trees_with_one_score_for_two_classes_are_carried(protocol, tmp_path, path):
    result = learn(protocol, tmp_path, table(), learner="logistic")
    assert assert_same_answers(result, path).std(axis=0).max() > 0.01


LEARNERS = [
    "logistic",
    pytest.param("forest", marks=slow),
    "stump",
    pytest.param("auto", marks=slow),
    *(
        pytest.param(each, marks=slow, id=str(each)[:24])
        for each in (
            "tree",
            ExtraTreesClassifier(5),
            "GaussianNB",
            "LinearDiscriminantAnalysis",
            "LinearSVC",
            "RidgeClassifier",
            GradientBoostingClassifier(n_estimators=5),
            HistGradientBoostingClassifier(max_iter=5),
            MLPClassifier((8, 4), "tanh", max_iter=20),
            make_pipeline(StandardScaler(), LogisticRegression()),
        )
    ),
]


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_is_carried(learner, tmp_path):
    for classes in [2] if learner == "stump" else [2, 3]:
        result = learn("send-all", tmp_path, table(300, classes), learner=learner)
        assert_same_answers(result, tmp_path / str(classes))


@slow
def test_each_part_of_a_blend_and_of_boosted_trees_is_carried(tmp_path):
    from dataclasses import replace

    from pacwire.learning.models.discriminant import GaussianDiscriminant, ordered_columns
    from pacwire.learning.models.learners import LEARNERS as PARTS
    from pacwire.learning.portable.from_pacwire import make_portable

    blend = learn("coded-sample", tmp_path, table(500, 3), learner="logistic").classifiers["north"]
    trees = learn("federated-trees", tmp_path, table(500, 3), learner="logistic").classifiers[
        "north"
    ]
    quantizer = trees._hypothesis.quantizer
    width = len(ordered_columns(quantizer))
    rng = np.random.default_rng(0)
    factors = np.tril(rng.random((3, width, width))) + 5 * np.eye(width)
    start = GaussianDiscriminant(quantizer, rng.uniform(10, 20, (3, width)), factors)
    models = [replace(blend._hypothesis, weights={name: 1}) for name in PARTS]
    points = blend._read(NEW).points
    for model in [*models, replace(trees._hypothesis, discriminant=start)]:
        found = make_portable(model, 3).predict_proba(points)
        np.testing.assert_allclose(found, model.predict_proba(points), atol=1e-6)


@slow
@pytest.mark.parametrize("protocol", ["personalized", "centralized"])
def test_the_models_of_collaborate_are_carried(protocol, path):
    frame = table()[["site", "a", "c", "town", "y"]]
    run = pacwire.collaborate(frame, learner="tree", protocols=protocol, **QUICK)
    assert_same_answers(run.results[0], path)


def test_a_wrong_conversion_is_caught_before_it_is_written(tmp_path, path, monkeypatch):
    result = learn("send-all", tmp_path, table(), learner="logistic")
    even = Arithmetic("constant", np.full(2, 0.5))
    monkeypatch.setitem(from_sklearn._CLASSIFIERS, "LogisticRegression", lambda classifier: even)
    with pytest.raises(pacwire.InputError, match="exactly"):
        result.save_model(path)
    assert not path.exists()


MARKS = {"a": 98765.4375, "fee": -4321.125, "c": 777.0625}


def holds_a_mark(data):
    forms = [np.array(mark, kind).tobytes() for mark in MARKS.values() for kind in ("f4", "f8")]
    texts = [str(mark).encode() for mark in [*MARKS.values(), "zanzibar", "quokka"]]
    return any(form in data for form in forms) or any(text in data.lower() for text in texts)


@slow
@pytest.mark.parametrize(
    ("protocol", "learner"), [("local", "tree"), ("uniform-sample", "logistic")]
)
def test_a_marked_row_is_not_in_the_file(protocol, learner, tmp_path, path):
    frame = table()
    frame.loc[7, [*MARKS, "town", "words"]] = [*MARKS.values(), "Zanzibar", "p quokka"]
    frame.loc[8, "words"] = "q quokka"  # a word is learned from if two rows have it
    assert holds_a_mark(frame.to_csv().encode())
    result = learn(protocol, tmp_path, frame, learner=learner, test=table(100, seed=2))
    assert_same_answers(result, path, frame[:20].replace("Zanzibar", "ZANZIBAR"))
    with zipfile.ZipFile(path) as archive:
        assert not any(holds_a_mark(archive.read(name)) for name in archive.namelist())


def test_a_model_of_labelled_texts_knows_rare_words_and_writes_text_as_text(cli, tmp_path, path):
    rng = np.random.default_rng(0)
    cues = rng.permutation(np.arange(120) % 40)  # each cue is in three texts
    texts = [f"=cue{cue} {' '.join(rng.choice(list('pqrstuvw'), 2))}" for cue in cues]
    labels = np.where(cues % 2, "=1+1", "@no")
    items = pd.DataFrame({"text": texts})
    fit_and_save(items, labels.tolist(), path)
    assert b"cue" not in zipfile.ZipFile(path).read("model.json")
    assert (pacwire.load_model(path).predict(items) == labels).mean() > 0.9

    items.assign(id="007").to_csv(tmp_path / "items.csv", index=False)
    assert cli("predict", path, tmp_path / "items.csv", "--out", tmp_path / "p.csv")[0] == 0
    written = pd.read_csv(tmp_path / "p.csv", dtype=str)
    assert written.text.tolist() == [f"'{text}" for text in texts]
    assert (set(written.prediction), set(written.id)) == ({"'=1+1", "'@no"}, {"007"})
    with pytest.raises(pacwire.InputError):
        fit_and_save(items, ["same"] * len(items), tmp_path / "one-class")


@slow
def test_trees_that_isolate_rows_are_pointed_out(tmp_path):
    said = {
        name: learn("send-all", tmp_path, table(), learner=name).save_model(tmp_path / name)
        for name in ("tree", "logistic")
    }
    assert "fitted to a single row" in said["tree"]
    assert "single row" not in said["logistic"]


@slow
def test_each_row_gets_its_own_sites_model_and_a_new_site_their_mean(tmp_path, path):
    result = learn("local", tmp_path, table(), learner="logistic")
    assert "each site has its own" in result.save_model(path)
    saved = pacwire.load_model(path)
    assert saved.predict(NEW).tolist() == result.predict(NEW)["label"].tolist()
    each = [live.predict_proba(NEW) for live in result.classifiers.values()]
    mean = np.average(each, 0, [player.examples_drawn for player in result.players])
    with pytest.warns(UserWarning, match="mean of the sites' probabilities"):
        np.testing.assert_allclose(saved.predict_proba(NEW.assign(site="east")), mean, atol=1e-6)
    NEW.drop(columns="site").to_csv(tmp_path / "south.csv", index=False)
    np.testing.assert_allclose(saved.predict_proba(tmp_path / "south.csv"), each[1], atol=1e-6)
    with pytest.raises(pacwire.InputError, match="Did you mean 'north'"):
        saved.predict(NEW, site="nort")


def test_a_column_that_a_site_lacked_may_be_absent_and_a_blank_row_keeps_its_place(path):
    north, south = (table(seed=seed)[["a", "b", "c", "y"]] for seed in (0, 1))
    sites = {"north": north, "south": south.drop(columns="b")}
    pacwire.tradeoff(sites, protocols="one-shot", save_model=path, **QUICK | {"player": None})
    saved = pacwire.load_model(path)
    rows = pd.DataFrame({"a": [3, None, -3, None], "c": [3, None, -3, None]})
    found = saved.predict_proba(rows)
    assert len(found) == 4
    np.testing.assert_allclose(found[[0, 2]], saved.predict_proba(rows.dropna()), atol=1e-6)
    with pytest.raises(pacwire.InputError, match="has no column 'c'"):
        saved.predict(rows[["a"]])


def test_the_advised_model_is_saved_or_else_the_best(tmp_path):
    frame = table()[["site", "a", "c", "shift", "y"]]
    how = QUICK | {"learner": "logistic", "protocols": ["local", "one-shot"], "seed": 3}
    clear = table(1200)[frame.columns].query("abs(c) > 0.5")
    easy = pacwire.tradeoff(clear.assign(y=clear.c > 0), trials=2, **how)
    assert "is the advised protocol" in easy.save_model(tmp_path / "easy")
    assert pacwire.load_model(tmp_path / "easy").protocol == easy.advice["protocol"]
    assert json.loads(zipfile.ZipFile(tmp_path / "easy").read("model.json"))["seed"] == 3

    few = pacwire.tradeoff(frame[:100], save_model=tmp_path / "few", **how)
    assert few.advice["protocol"] is None
    assert "No protocol is advised" in few.notes[-1]
    best = min(few.results, key=lambda result: result.score)
    assert pacwire.load_model(tmp_path / "few").protocol == best.protocol


def test_the_commands_save_a_model_and_label_a_new_sites_file(cli, tmp_path, path):
    table()[["site", "a", "fee", "shift", "y"]].to_csv(tmp_path / "t.csv", index=False)
    run = "tradeoff", tmp_path / "t.csv", *OPTIONS, "--protocol=one-shot", "--learner=svm"
    for model in path, tmp_path / "reused":
        status, out, err = cli(*run, "--save-model", model, "--out", tmp_path / "kept", "--json")
        assert (status, "Saved the model of one-shot" in err) == (0, True), err
        assert json.loads(out)["results"]
    assert path.read_bytes() == (tmp_path / "reused").read_bytes()

    new = NEW[["shift", "fee", "a"]].replace("day", "dusk").assign(id=range(200))
    new.rename(columns=str.upper).to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    status, out, err = cli("predict", path, tmp_path / "new.csv", "--out", tmp_path / "p.csv")
    assert (status, "'dusk'" in err, "200 rows" in out) == (0, True, True), err
    written = pd.read_csv(tmp_path / "p.csv")
    assert list(written) == ["SHIFT", "FEE", "A", "ID", "prediction", "p_low", "p_mid"]
    assert written.ID.tolist() == list(range(200))
    saved = pacwire.load_model(path)
    np.testing.assert_allclose(written[["p_low", "p_mid"]], saved.predict_proba(new))
    assert written.prediction.tolist() == saved.predict(new).tolist()
    assert cli("predict", path, tmp_path / "new.csv", "--out", tmp_path / "p.csv")[0] == 2
    status, _, err = cli("predict", path, tmp_path / "p.csv", "--out", tmp_path / "q.csv")
    assert (status, "already has a column 'prediction'" in err) == (2, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--learner=svm", "--save-model=new"], "SVC keeps training rows"),
        (["--learner=AdaBoostClassifier", "--save-model=new"], "cannot carry AdaBoostClassifier"),
        (["--save-model=t.csv"], "File exists"),
        (["--save-model=no/folder"], "Cannot write"),
        (["--save-model=new", "--vary=epsilon=0.1,0.2"], "cannot go with --vary"),
    ],
)
def test_what_cannot_be_saved_is_refused_before_the_run(
    options, words, refused, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table(60)[["a", "y"]].to_csv("t.csv", index=False)
    assert words in refused("tradeoff", "t.csv", "--label=y", *options)
    assert [each.name for each in tmp_path.iterdir()] == ["t.csv"]


def test_an_ambiguous_date_is_read_in_the_order_of_the_training_table(path):
    days = pd.date_range("2024-01-01", periods=120, freq="3D").repeat(2)
    frame = table(len(days))[["site", "a"]].assign(seen=days.strftime("%d/%m/%Y"), y=days.month > 6)
    pacwire.tradeoff(frame, protocols="one-shot", reference=None, save_model=path, **QUICK)
    rows = pd.DataFrame({"a": [0, 0], "seen": ["12/01/2024", "01/12/2024"]})
    late = pacwire.load_model(path).predict_proba(rows)[:, 1]
    assert late[0] < 0.5 < late[1]
