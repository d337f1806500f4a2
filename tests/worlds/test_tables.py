import json

import numpy as np
import pandas as pd
import pytest
from helpers import once

import pacwire

COLUMNS = ("--label", "ill", "--player", "site")


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "site": rng.choice(["007", "NA", "Zürich"], 900),
            "dose": rng.integers(0, 40, 900) / 4,
            "colour": rng.choice(["red", "grün", ""], 900),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, 900), "D"),
        }
    )
    frame["ill"] = np.where((frame.dose > 5) | (frame.colour == "red"), "yes", "no")
    frame.loc[::97, "dose"] = np.nan
    return frame


def learn(table, **options):
    options = {"protocols": "personalized", "learner": "tree", "backend": "inprocess"} | options
    return pacwire.collaborate(table, label="ill", player="site", **options).results[0]


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


SAVED = {
    "semicolons.csv": lambda f: csv(f, sep=";", decimal=",").encode(),
    "tabs.tsv": lambda f: csv(f, sep="\t").encode("utf-16"),
    "windows.csv": lambda f: csv(f, lineterminator="\r\n").encode("cp1252"),
    "bom.csv": lambda f: csv(f).encode("utf-8-sig"),
    "header.csv": lambda f: csv(f.rename(columns=lambda name: f" {name.upper()} ")).encode(),
    "title.csv": lambda f: ("Ward 3, spring\n\n" + csv(f).replace("\n", "\n,,,,\n", 3)).encode(),
    "dates.csv": lambda f: csv(f, date_format="%d.%m.%Y").encode(),
}


@pytest.mark.parametrize("name", [*SAVED, "t.parquet", "t.xlsx"])
def test_a_table_gives_the_same_result_however_it_is_saved(patients, tmp_path, name):
    path = tmp_path / name
    if name in SAVED:
        path.write_bytes(SAVED[name](patients))
    else:
        (patients.to_excel if path.suffix == ".xlsx" else patients.to_parquet)(path, index=False)
    result = learn(path)
    assert result == learn(patients)
    assert result.success
    assert [player.name for player in result.players] == ["007", "NA", "Zürich"]


@pytest.mark.parametrize("protocol", ["personalized", "local-doubling"])
def test_memorising_random_labels_passes_no_test(patients, protocol):
    coins = np.random.default_rng(1).integers(2, size=len(patients))
    result = learn(patients.assign(ill=coins), protocols=protocol)
    assert result.status == "unassigned"
    assert all(not player.assigned and player.error > 0.3 for player in result.players)


@pytest.mark.filterwarnings("ignore:.*'blue'")
def test_classifiers_answer_in_the_users_labels(patients):
    new = patients.head(3).assign(dose=[0, 9, 0], colour=["blue", "grün", "RED"])
    result = learn(patients)
    assert result.classifiers["007"].predict(new).tolist() == ["no", "yes", "yes"]
    assert result.predict(new.drop(columns="ill"))["label"].tolist() == ["no", "yes", "yes"]


def test_the_command_writes_predictions_that_stay_text(cli, patients, tmp_path):
    table, out = tmp_path / "t.csv", tmp_path / "p.csv"
    patients.replace("007", "=1+1").to_csv(table, index=False)
    options = ["--learner", "tree", "--backend", "inprocess", "--json"]
    status, printed, _ = cli(
        "collaborate", table, *COLUMNS, *options, "--predict", table, "--predictions", out
    )
    assert (status, json.loads(printed)["results"][0]["erm"]) == (0, "heuristic")
    written = pd.read_csv(out, keep_default_na=False)
    assert set(written.player) == {"'=1+1", "NA", "Zürich"}
    assert (written.personalized == patients.ill).mean() > 0.95


def test_digits_are_learned_from_fewer_rows_than_pooling_sends():
    pooled, result = once("digits", "send-all"), once("digits", "personalized")
    assert result.success
    assert result.cost.examples_sent < pooled.cost.examples_sent


ROWS = b"a,1,no\nb,2,yes\n" * 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (bytes(range(256)), "binary file"),
        (b"PK\x03\x04rest", "zip archive"),
        (b"site,x,ill\n", "a header and no rows"),
        (b"site,x,illl\n" + ROWS, "Did you mean 'illl'?"),
        (b"site,x,ill\n" + b"".join(b"a,3,%d\n" % i for i in range(30)), "--positive"),
        (b"site,x,ill\n" + ROWS + b"a,3,no,4\n", "row 10: more values than the header"),
        (b"site;x;ill\n" + b"a;1,234;no\nb;2,345;yes\n" * 4, "decimals or thousands"),
        (b"site,x,ill\n" + b"a,01/02/2020,no\nb,03/04/2020,yes\n" * 4, "world.day_first"),
    ],
)
def test_a_bad_table_gets_one_message(refused, tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    assert cause in refused("collaborate", tmp_path / "t.csv", *COLUMNS)


@pytest.mark.parametrize(("flipped", "advised"), [(False, "send-all"), (True, "local")])
def test_pooling_pays_for_small_sites_unless_they_disagree(flipped, advised):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1600, 8))).add_prefix("x")
    site = np.arange(1600) % 40
    frame = frame.assign(y=(frame.sum(axis=1) > 0) ^ (flipped & (site % 2 == 0)), site=site)
    protocols = {"protocols": ["local", "send-all"], "learner": "halfspace", "backend": "inprocess"}
    found = pacwire.collaborate(
        frame, label="y", player="site", settings={"epsilon": 0.6}, **protocols
    )
    assert found.advice["protocol"] == advised


def test_new_rows_take_the_order_of_dates_from_the_table():
    days = pd.date_range("2024-01-01", periods=200)
    frame = pd.DataFrame({"on": days.strftime("%d.%m.%Y"), "late": days.month > 3, "site": "a"})
    how = {"learner": "stump", "protocols": "send-all", "backend": "inprocess"}
    [result] = pacwire.collaborate(frame, label="late", player="site", **how).results
    new = pd.DataFrame({"on": ["06.01.2024", "01.06.2024"], "site": "a"})
    assert result.predict(new)["label"].str.lower().tolist() == ["false", "true"]
