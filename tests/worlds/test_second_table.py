"""A test table, or rows to predict, read in the same way as the training table."""

import numpy as np
import pandas as pd
import pytest

import pacwire
from pacwire.errors import InputError
from pacwire.studies.compare import table_scenario
from pacwire.studies.predictions import check_rows
from pacwire.trials.prepare import prepare
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled


def people(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "site": rng.choice(["Leeds", "York"], rows),
            "region": rng.choice(["north", "south", "east"], rows),
            "grade": rng.choice(["11", "12", "other"], rows),
            "smokes": rng.choice(["yes", "no"], rows),
            "weight": rng.normal(70, 10, rows).round(2),
            "height": rng.normal(170, 10, rows).round(2),
            "y": rng.choice(["high", "low"], rows),
        }
    )


TRAINING, TEST = people(200, 0), people(60, 1)


def read(test, training=TRAINING, player="site", **keys):
    keys = TableKeys(path=pd.DataFrame(training), label="y", **keys)
    return read_labelled(keys, player, pd.DataFrame(test))


def notes(table):
    return " ".join(table.notes)


@pytest.mark.parametrize("positive", [None, "high"])
@pytest.mark.parametrize(
    ("column", "respell", "note"),
    [
        ("y", lambda label: f"{label.upper()}.", ""),
        ("y", lambda label: label[0].upper(), "read 'H' as 'high', 'L' as 'low'"),
        ("region", lambda region: region[0].upper(), "'N' as 'north'"),
        ("grade", {"11": "11.0", "12": "12.0", "other": "Other"}, ""),
        ("smokes", {"yes": 1, "no": 0}, "read '0' as 'no', '1' as 'yes'"),
        ("weight", lambda weight: str(weight).replace(".", ","), ""),
        ("site", str.upper, ""),
    ],
)
def test_other_spellings_give_the_same_test_rows(column, respell, note, positive):
    expected = read(TEST, positive=positive)
    found = read(
        TEST.assign(**{column: TEST[column].map(respell)}).iloc[:, ::-1], positive=positive
    )
    assert np.array_equal(found.test.points, expected.test.points)
    assert found.test.labels.tolist() == expected.test.labels.tolist()
    assert found.test_owners.tolist() == (TEST["site"] == "York").tolist()
    assert note in notes(found) if note else notes(found) == ""


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"region": ["Nord", "Süd"] * 30}, "'region': 'Nord', 'Süd', in 60 rows, cannot be found"),
        ({"weight": TEST["weight"] * 1000}, "'weight': 100% of the values are outside"),
        ({"weight": [-999, *TEST["weight"][1:]]}, "'weight' holds -999"),
        ({"weight": "NA"}, "'weight': every row is blank"),
        ({"y": ["medium", *TEST["y"][1:]]}, "does not have the label of 1 row ('medium')"),
        ({"site": ["Hull", *TEST["site"][1:]]}, "does not have the site of 1 row ('Hull')"),
    ],
)
def test_what_does_not_match_is_named(change, note):
    assert note in notes(read(TEST.assign(**change)))


@pytest.mark.parametrize("positive", [None, "high"])
@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (TEST.replace({"high": "rich", "low": "poor"}), "has the labels 'poor', 'rich'"),
        (TEST.assign(y=["rich", "low", "low"] * 20), "has the labels 'rich'"),
        (TEST.assign(weight="11 stone"), "'11 stone' is not a number"),
        (TEST.drop(columns="height"), "no column 'height'"),
    ],
)
def test_a_test_table_that_cannot_be_matched_is_refused(test, cause, positive):
    with pytest.raises(InputError, match=cause):
        read(test, positive=positive)


def test_an_ambiguous_abbreviation_is_not_guessed():
    training = TRAINING.replace({"east": "northeast"})
    table = read(TEST.assign(region=["N", "S"] * 30), training)
    assert not table.test.points[:, 0].any()
    assert "'N', 'S', in 60 rows, cannot be found" in notes(table)


def test_ambiguous_values_follow_the_training_table():
    training = {
        "price": ["0,5", "2,25", "-9"],
        "on": ["31/01/1970", "01/01/1970", "02/01/1970"],
        "code": [400_000_001, 400_000_002, 400_000_003],
        "y": [0, 1, 0],
    }
    test = {"price": ["1,250", "-9"], "on": ["01/02/1970"] * 2, "code": [400_000_003] * 2, "y": 1}
    table = read(test, training, None, missing=[-9])
    code = table.rows.points[2, 2]
    np.testing.assert_equal(table.test.points, [[1.25, 31, code], [np.nan, 31, code]])


def test_test_rows_have_no_owners_without_the_site_column():
    table = read(TEST.drop(columns="site"))
    assert table.test_owners is None
    assert "no column 'site'" in notes(table)


def test_training_rows_are_left_out_of_the_test_table():
    table = read(pd.concat([TRAINING[:20], TEST]))
    assert np.array_equal(table.test.points, read(TEST).test.points)
    assert table.test_owners.tolist() == (TEST["site"] == "York").tolist()
    assert "20 of the 80 test rows" in notes(table)
    with pytest.raises(InputError, match=r"200 of the 200 test rows.*are also training rows"):
        read(TRAINING[::-1])


def test_overlap_is_found_behind_new_ids_and_among_copies():
    with pytest.raises(InputError, match="also training rows"):
        read(TRAINING[:50].assign(id=range(500, 550)), TRAINING.assign(id=range(200)))
    copied = pd.concat([TRAINING] * 4).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="also training rows"):
        read(copied[:100], copied[100:])


def test_rows_that_are_equal_by_chance_stay_in_the_test_table():
    table = read(TEST, drop=["weight", "height"])
    assert (len(table.test), notes(table)) == (len(TEST), "")


def test_predictions_warn_of_what_does_not_match():
    training = TRAINING.assign(y=np.where(TRAINING["region"] == "north", "high", "low"))
    how = {"label": "y", "player": "site", "learner": "tree"}
    found = pacwire.collaborate(training, **how, protocols="send-all", backend="inprocess")
    [result] = found.results
    new = TEST[:2].assign(region=["N", "S"], site="YORK")
    with pytest.warns(UserWarning, match="'N' as 'north'"):
        assert result.predict(new)["label"].tolist() == ["high", "low"]
    spelt_alike = new.assign(region=["north", "south"])
    assert result.classifiers["York"].predict_proba(spelt_alike).tolist() == [[1, 0], [0, 1]]

    world = prepare(table_scenario("table", training, **how), None, {}).world
    assert check_rows(world, spelt_alike) == []
    assert "'west'" in check_rows(world, new.assign(region="west"))[0]
    with pytest.raises(InputError, match="no player is named 'Yrok'"):
        check_rows(world, new.assign(site="Yrok"))
