"""How each type of column, and the label, is read."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from pacwire.errors import InputError
from pacwire.learning import Column, Estimator, Sample, Vectors
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled

NAN = np.nan


def read(frame, player=None, **keys):
    return read_labelled(TableKeys(path=pd.DataFrame(frame), label="y", **keys), player)


def read_column(values, **keys):
    return read({"x": values, "y": np.arange(len(values)) % 2}, **keys)


def notes(table):
    return " ".join(table.notes)


def held_out_error(rows, space, classifier=None):
    half = len(rows) // 2
    model = Estimator(classifier or LogisticRegression(), space).fit(rows[:half])
    return rows[half:].error_of(model)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234.5", "12", "-1,000,000", "+.5", "1e3"], [1234.5, 12, -1e6, 0.5, 1000]),
        (["1.234,5", "0,125", "−3"], [1234.5, 0.125, -3]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5", "12\u2019000"], [1234.5, 12000]),
        (["1,23,456", "12.5"], [123456, 12.5]),
        (["$1,200.50", "($3.00)", "-$4", "5"], [1200.5, -3, -4, 5]),
        (["485.5-", "\uff16\uff17\uff0e\uff15"], [-485.5, 67.5]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "50 %"], [0.125, 0.5]),
        (["71.2 kg", "80kg", "65 KG", "70 kgs", "60"], [71.2, 80, 65, 70, 60]),
        (["-3.5 °C", "21 °C"], [-3.5, 21]),
        (["1 year", "2 years"], [1, 2]),
        (["5'9", "5'10", "6'0\"", "5 ft 6 in", "6'"], [5.75, 5 + 10 / 12, 6, 5.5, 6]),
        (["9:30", "14:15"], [9.5, 14.25]),
        (["1.5", "", "NA", "-", "#DIV/0!"], [1.5, NAN, NAN, NAN, NAN]),
    ],
)
def test_numbers_are_read_as_people_write_them(texts, numbers):
    np.testing.assert_allclose(read_column(texts).rows.points[:, 0], numbers, rtol=1e-6)


@pytest.mark.parametrize(
    "texts",
    [
        ["1,2,3", "4,5"],
        ["2020_01", "2020_02"],
        ["(0, 10]", "(10, 20]"],
        ["4WD", "FWD", "RWD"],
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABC"] * 2,
    ],
)
def test_codes_that_resemble_numbers_are_categories(texts):
    assert read_column(texts).columns[0]["type"] == "category"


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([f"{n} {unit}" for n in range(30) for unit in ("kg", "lb")], "different units.*kg.*lb"),
        ([f"{n}.5{unit}" for n in range(30) for unit in ("", "K")], "different units"),
        ([f"{n} kg" for n in range(30)] + ["9 lb"], "row 31.*'9 lb' is not a number in 'kg'"),
        ([f"${n}" for n in range(30)] + ["€9"], "'€9' is not a number in"),
        ([*map(str, range(30)), "1o"], "'1o' is not a number"),
        ([*map(str, range(40)), *["not measured"] * 40], "'not measured' is not a number"),
        ([f"{n}.5" for n in range(30)] + [f"{n},5" for n in range(20)], "marks.*'0.5', '0,5'"),
        (["1", "1e300"], "'1e300' is not a number that can be used"),
        (["[0.1, 0.2]", "[0.3, 0.4]", "[0.5]"], "row 3.*not a whole list of 2 numbers"),
        (["[0.1 ... 0.2]", "[0.3 ... 0.4]"], "not a whole list"),
        (["13/01/2020", "01/13/2020"], "month first"),
    ],
)
def test_a_value_that_does_not_fit_its_column_is_refused(texts, cause):
    with pytest.raises(InputError, match=cause):
        read_column(texts)


@pytest.mark.parametrize("texts", [["-inf", "1", "3", "inf"], ["-∞", "1,0", "3,0", "Infinity"]])
def test_infinity_lies_beyond_every_other_value(texts):
    table = read_column(texts)
    assert table.rows.points[:, 0].tolist() == [-1, 1, 3, 5]
    assert "infinite in 2 rows" in notes(table)


def test_an_ambiguous_column_follows_the_others():
    frame = {"a": ["1,250", "2,500"], "b": ["0,5", "1,5"], "y": [0, 1]}
    dates = {"c": ["02/01/1970", "03/01/1970"], "d": ["31/01/1970", "01/01/1970"]}
    assert read(frame | dates).rows.points.tolist() == [[1.25, 0.5, 1, 30], [2.5, 1.5, 2, 0]]


@pytest.mark.parametrize(
    "values",
    [
        400_123_457 + np.arange(8),
        1_700_000_000 + 7 * np.arange(8),
        [-999, *(1_700_000_000_000 + np.arange(7))],
        [100_000_001, 100_000_002, 500_000_001, 500_000_002, 900_000_001, 900_000_002],
        [str(1234567890123456780 + n) for n in range(8)],
        [f"{52.3700001 + n / 10**7:.7f}" for n in range(8)],
        [f"2024-03-01 10:00:{second:02}" for second in range(8)],
        ["AA", "Aa", "aa"],
    ],
)
def test_values_that_differ_stay_different(values):
    points = read_column(list(values) * 4).rows.points
    assert points.dtype == np.float32
    assert len(np.unique(points)) == len(values)


def test_values_that_must_merge_are_counted():
    seconds = np.repeat(10**9 + 10**7 * np.arange(50), 2) + np.tile([0, 1], 50)
    assert "more digits than a 32-bit number holds" in notes(read_column(seconds))
    assert "digits" not in notes(read_column([0.1 + 0.2, 0.3, 0.7, 0.9]))


def test_missing_codes_are_blank_however_they_are_written():
    frame = {
        "depth": ["-999", "-999.00", "1.5", "0", "2", "3"],
        "kind": ["?!", "a", "0", "Refused", "a", "a"],
        "y": ["0", "1", "0", "1", "0", "-999"],
    }
    table = read(frame, missing=[-999, "refused", "depth=0", "77"])
    np.testing.assert_equal(table.rows.points[:, 0], [NAN, NAN, 1.5, NAN, 2])
    assert [column["blanks"] for column in table.columns] == [3, 1, 0]
    assert table.class_names == ("0", "1")
    assert "Skipped 1 row" in notes(table)
    assert notes(table).count("matches no cell") == 1
    assert "--missing 77 matches no cell" in notes(table)


@pytest.mark.parametrize(
    ("code", "is_named"), [(-999, True), (-9, True), (9999, True), (99, False)]
)
def test_a_likely_missing_code_is_named(code, is_named):
    values = [code, code, *range(18, 90)] * 2
    assert (f"Column 'x' holds {code}" in notes(read_column(values))) == is_named
    assert "holds" not in notes(read_column(values, missing=[code]))


@pytest.mark.parametrize("share", [0.02, 0.2])
@pytest.mark.parametrize("is_code", [True, False])
def test_far_values_cost_a_linear_model_no_more_than_blanks(share, is_code):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1000, 2)).astype(np.float32)
    labels = points[:, 0] + rng.normal(0, 0.3, 1000) > 0
    is_far = (rng.random(1000) < share)[:, None] & [True, False]
    far = np.where(is_far, -999 if is_code else rng.lognormal(9, 2, (1000, 1)), points)
    space = Vectors((Column(),) * 2)
    with_blanks = held_out_error(Sample(np.where(is_far, NAN, points), labels), space)
    assert held_out_error(Sample(far, labels), space) < with_blanks + 0.02 < 0.25


def test_a_tree_can_still_tell_far_values_apart():
    rng = np.random.default_rng(0)
    values = rng.random(600) + 1000 * (rng.random(600) < 0.3)
    rows = Sample(values[:, None].astype(np.float32), values > 1000.5)
    assert held_out_error(rows, Vectors((Column(),)), DecisionTreeClassifier()) < 0.02


@pytest.mark.parametrize("classifier", [LogisticRegression(), SVC()])
@pytest.mark.parametrize("seen", [(1, 3), (0, 1, 3)])
def test_a_class_that_was_never_seen_has_no_probability(classifier, seen):
    labels = np.repeat(seen, 10)
    points = labels[:, None].astype(np.float32)
    model = Estimator(classifier, Vectors((Column(),)), classes=5).fit(Sample(points, labels))
    probabilities = model.predict_proba(points)
    assert probabilities.shape == (len(labels), 5)
    assert np.flatnonzero(probabilities.any(axis=0)).tolist() == list(seen)
    assert probabilities.argmax(axis=1).tolist() == labels.tolist()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    "write",
    [
        list,
        json.dumps,
        lambda vector: str(np.array(vector)),
        lambda vector: str(tuple(vector)),
        lambda vector: str([vector[:2], vector[2:]]),
        lambda vector: ";".join(map(str, vector)),
    ],
)
def test_a_list_of_numbers_is_several_features(write):
    vectors = [[0.5, -1.25, 3.0, 1e-3], [2.0, 0.0, -0.5, 4.0]]
    table = read_column([*map(write, vectors), None])
    np.testing.assert_allclose(table.rows.points, [*vectors, [NAN] * 4], rtol=1e-6)
    assert table.space.bits == 4 * 32


@pytest.mark.parametrize(
    ("words", "join"),
    [
        ([f"word{n}" for n in range(900)], " ".join),
        ([f"étiquette{n}" for n in range(900)], json.dumps),
        ([chr(0x4E00 + n) for n in range(900)], "".join),
    ],
)
def test_text_is_learned_from_without_its_labels(words, join):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    texts = [join([words[10 * y + rng.integers(10)], *rng.choice(words[20:], 6)]) for y in labels]
    table = read({"review": texts, "y": labels})
    assert table.space.bits == len(table.space.columns) == 500
    assert held_out_error(table.rows, table.space) < 0.05
    shuffled = read({"review": texts, "y": rng.permutation(labels)})
    assert np.array_equal(shuffled.rows.points, table.rows.points)


def test_a_few_long_names_are_categories():
    assert read_column(["Married with children", "Never married"] * 50).space.columns[0].categorical


@pytest.mark.parametrize(
    ("labels", "classes", "note"),
    [
        (["high", "high", "High.", "low"], ("high", "low"), "spellings of one value"),
        (["11", "11", "11.0", "12"], ("11", "12"), "spellings of one value"),
        (["yes", "yes", "Y", "TRUE", "no"], ("no", "yes"), "spellings of one value"),
        (["a", "A", "b", "B"], ("A", "a", "B", "b"), "kept as different values"),
        (["yes", "no", "1", "0"], ("0", "1", "no", "yes"), "written in two ways"),
        (["hit", "hit", "Hit", "NA"], ("hit", "NA"), "spellings of one value"),
        (["yes", "no", "NA"], ("no", "yes"), "Skipped 10 rows"),
    ],
)
def test_classes_merge_only_when_they_are_plainly_one(labels, classes, note):
    table = read({"x": 1, "y": labels * 10})
    assert table.class_names == classes
    assert note in notes(table)


def test_the_positive_class_is_matched_by_case_only_where_case_matters():
    letters = read({"x": 1, "y": ["a", "A", "b"]}, positive="A")
    words = read({"x": 1, "y": ["Sick", "well", "Sick."]}, positive="sick")
    assert letters.rows.labels.tolist() == [False, True, False]
    assert words.rows.labels.tolist() == [True, False, True]


def test_a_measurement_is_not_taken_for_classes():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 20, 400)
    days = (x + rng.normal(size=400)).round().astype(int)
    for labels in (days / 10, [f"{day / 10} t" for day in days], 1000 * x // 1):
        with pytest.raises(InputError, match="'y' looks like a measurement"):
            read({"x": x, "y": labels})
    assert "looks like a measurement" in notes(read({"x": x, "y": days}))
    assert "measurement" not in notes(read({"x": x, "y": days / 10}, categorical=["y"]))
    assert "measurement" not in notes(read({"x": x, "y": rng.permutation(40)[days]}))


def test_sites_that_record_things_differently_are_pointed_out():
    ages = np.random.default_rng(0).integers(20, 90, 40)
    north = pd.DataFrame({"site": "north", "age": ages, "y": ["ill", "well"] * 20})
    south = pd.DataFrame({"site": "south", "years": ages, "y": ["sick", "fine"] * 20})
    said = notes(read(pd.concat([north, south]), "site"))
    assert "The sites share no label" in said
    assert "'age' is wholly blank at 'south', and 'years' at 'north'" in said
    assert notes(read(pd.concat([north, north.assign(site="south", age=ages + 1)]), "site")) == ""


def test_every_column_is_described():
    frame = {
        "site": ["a", "b", "a", "b"],
        "weight": ["70 kg", "", "80.5 kg", "1,200.0 kg"],
        "seen": ["2024-01-31", "2024-03-01", "2024-02-01", "NA"],
        "ward": ["icu", "day", "", ""],
        "note": ["x", "x", "", "x"],
        "y": ["no", "yes", "no", "yes"],
    }
    described = json.loads(json.dumps(read(frame, "site", drop=["note"]).columns))
    assert all(list(column) == ["column", "type", "values", "blanks"] for column in described)
    assert [tuple(column.values()) for column in described] == [
        ("site", "site", "'a', 'b'", 0),
        ("weight", "number", "70 to 1,200 kg", 1),
        ("seen", "date", "2024-01-31 to 2024-03-01", 1),
        ("ward", "category", "'day', 'icu'", 2),
        ("note", "dropped", "'x'", 1),
        ("y", "label", "'no', 'yes'", 0),
    ]


def save(frame, path, rng):
    """Write the table in a randomly chosen way that suits the path's suffix."""
    if path.suffix == ".parquet":
        return frame.to_parquet(path, index=False)
    if path.suffix == ".xlsx":
        return frame.to_excel(path, index=False)
    return frame.to_csv(
        path,
        index=False,
        sep=rng.choice(list(",;\t|")),
        decimal=rng.choice(list(".,")),
        encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        lineterminator=str(rng.choice(["\n", "\r\n"])),
        date_format=str(rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])),
        na_rep=str(rng.choice(["", "NA"])),
    )


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(12, 60))]
)
def test_a_table_written_in_any_way_gives_the_same_features_and_classes(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = 60
    frame = pd.DataFrame(
        {
            "dose": rng.normal(0, 10.0 ** rng.integers(5), rows).round(2),
            "count": rng.integers(0, 10 ** rng.integers(1, 6), rows),
            "code": 400_123_457 + rng.integers(8, size=rows),
            "town": rng.choice(["Zürich", "Besançon", "São Paulo, SP", 'the "Rock"'], rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "smokes": rng.random(rows) < 0.5,
        }
    )
    for name in rng.choice(["dose", "count", "code", "town", "seen"], 2):
        frame[name] = frame[name].where(rng.random(rows) > 0.1)
    frame["y"] = rng.choice([["né", "sí", "très"], [1, 2, 11]][seed % 2], rows)
    order = rng.permutation(frame.columns).tolist()
    path = tmp_path / f"table.{'csv' if seed > 5 else ('parquet', 'xlsx')[seed // 3]}"
    save(frame[order], path, rng)

    expected, found = read(frame), read_labelled(TableKeys(path=path, label="y"), None)
    places = [frame.columns.get_loc(name) for name in order if name != "y"]
    np.testing.assert_array_equal(found.rows.points, expected.rows.points[:, places])
    assert found.space.columns == tuple(expected.space.columns[j] for j in places)
    assert found.class_names == expected.class_names
    assert found.rows.labels.tolist() == expected.rows.labels.tolist()
