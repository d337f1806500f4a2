"""A file for each site."""

import json

import numpy as np
import pandas as pd
import pytest

import pacwire
from pacwire.files.joining.names import name_sites
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled

QUICK = {"label": "y", "protocols": "local", "learner": "logistic", "backend": "inprocess"}


def site(seed, rows=60):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": rng.normal(70, 10, rows).round(1),
            "fee": rng.uniform(500, 5000, rows).round(2),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(360, size=rows), "D"),
            "sex": rng.choice(["female", "male"], rows),
            "y": rng.choice(["no", "yes"], rows),
        }
    )


def read(tables, player=None, test=None, **keys):
    return read_labelled(TableKeys(path=tables, label="y", **keys), player, test)


def pair(change=lambda frame: frame):
    return {"north": site(0), "south": change(site(1))}


def notes_on(tables, **keys):
    return " ".join(read(tables, **keys).notes)


def assert_same_rows(found, expected):
    np.testing.assert_array_equal(found.rows.points, expected.rows.points)
    np.testing.assert_array_equal(found.rows.labels, expected.rows.labels)
    np.testing.assert_array_equal(found.players.of_row, expected.players.of_row)
    assert found.players.names == expected.players.names


def test_the_column_that_names_the_files_can_be_asked_for_and_no_other_absent_one():
    assert_same_rows(read(pair(), "site"), read(pair()))
    with pytest.raises(pacwire.InputError, match="no column 'hospital'"):
        read(pair(), "hospital")
    with pytest.raises(pacwire.InputError, match="north has no column 'site'"):
        read(pair(lambda frame: frame.assign(site="east")), "site")


def test_sites_whose_numbers_differ_gradually_are_not_taken_for_other_units():
    def scaled(*factors):
        return {str(i): site(i).eval(f"weight = weight * {f}") for i, f in enumerate(factors)}

    assert "different units" not in notes_on(scaled(1, 1.3, 1.7, 2.2))
    assert "different units" in notes_on(scaled(1, 1.1, 1.2, 2.2))


def test_files_in_any_format_and_notation_give_the_rows_of_one_clean_table(tmp_path):
    frames = {name: site(seed) for seed, name in enumerate(["north", "south", "east", "west"])}
    paths = [tmp_path / name for name in ("north.csv", "south.csv.gz", "east.xlsx", "west.parquet")]
    american = frames["north"].assign(fee=frames["north"].fee.map("{:,.2f}".format))
    american.to_csv(paths[0], index=False, date_format="%m/%d/%Y")
    german = frames["south"].iloc[:, ::-1].rename(columns=str.upper)
    german["FEE"] = german.FEE.map(lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")))
    german.to_csv(paths[1], index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    frames["east"].to_excel(paths[2], index=False)
    frames["west"].to_parquet(paths[3])
    clean = pd.concat(frame.assign(site=name) for name, frame in frames.items())
    found = read(paths)
    assert_same_rows(found, read(clean, "site"))
    assert found.notes == []


def test_a_number_that_could_be_read_two_ways_follows_its_own_file():
    north = {"a": ["1,234", "2,500"] * 10, "b": ["0.5", "1.5"] * 10, "y": ["p", "q"] * 10}
    south = north | {"b": ["0,5", "1,5"] * 10}
    tables = {"north": pd.DataFrame(north), "south": pd.DataFrame(south)}
    assert read(tables).rows.points[[0, 20], 0].tolist() == pytest.approx([1234, 1.234])
    with pytest.raises(pacwire.InputError, match="could mark decimals or thousands"):
        read(tables, test=pd.DataFrame(north | {"b": ["1", "2"] * 10}))
    tables["south"]["b"] = "1"
    with pytest.raises(pacwire.InputError, match="the table of south, row 1, column 'a'"):
        read(tables)


def test_plain_synonyms_are_matched_and_named():
    def recode(frame):
        return frame.assign(y=(frame.y == "yes").astype(int), sex=frame.sex.str[0].str.upper())

    found = read(pair(recode))
    assert_same_rows(found, read(pair()))
    assert found.class_names == ("no", "yes")
    assert "read '0' as 'no', '1' as 'yes'" in " ".join(found.notes)
    assert "read 'F' as 'female', 'M' as 'male'" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda f: f.drop(columns="fee"), "no column 'fee' in the table of south"),
        (lambda f: f.rename(columns={"fee": "cost"}), "one column under two names"),
        (lambda f: f.assign(weight=f.weight * 2.2), "'weight' may be in different units"),
        (lambda f: f.assign(fee=f.fee / 1000), "'fee' may be in different units"),
        (lambda f: f.replace({"no": "well", "yes": "ill"}), "'ill', 'well' in the table of south"),
        (lambda f: f.replace({"female": "2", "male": "1"}), "'sex' has 'female', 'male' in"),
        (lambda f: f.replace({"no": "never"}), "two labels, but not the same two"),
    ],
)
def test_a_disagreement_gets_a_note(change, words):
    assert words in notes_on(pair(change))


def test_synonyms_are_matched_in_a_column_that_an_earlier_site_lacks():
    tables = {"east": site(2).drop(columns="sex")} | pair()
    recoded = tables | {"south": site(1).replace({"female": "F", "male": "M"})}
    assert_same_rows(read(recoded), read(tables))


def test_sites_that_agree_and_dropped_columns_get_no_note():
    assert notes_on(pair(lambda f: f.assign(weight=f.weight + 8))) == ""
    assert notes_on(pair(lambda f: f.drop(columns="fee")), drop=["FEE"]) == ""


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (pair(lambda f: f.drop(columns="y")), "the table of south has no column 'y'"),
        (pair(lambda f: f[:0]), "the table of south has a header and no rows"),
        (pair(lambda f: f.add_prefix("x").rename(columns={"xy": "y"})), "no column in common"),
        (
            pair(lambda f: f.assign(fee=f.fee.astype(str).mask(f.index == 4, "lots"))),
            "the table of south, row 5, column 'fee'",
        ),
        (
            {u: site(0).assign(weight=site(0).weight.astype(str) + u) for u in ("kg", "lb")},
            "'kg' in the table of kg and 'lb' in the table of lb",
        ),
        ({"North": site(0), "north": site(1)}, "a name of its own"),
        (["a.csv", "./a.csv"], "given twice"),
        ([], "for each site"),
    ],
)
def test_a_fault_is_refused_and_placed(tables, words):
    with pytest.raises(pacwire.InputError, match=words):
        read(tables)


def test_equal_stems_get_different_names():
    files = ["a/x.csv", "b/X.csv", "y.csv", "y.xlsx", "c/z.csv"]
    assert list(name_sites(files)) == ["a/x", "b/X", "y.csv", "y.xlsx", "z"]
    assert list(name_sites([site(0), site(1)])) == ["site 1", "site 2"]


def test_a_column_named_site_is_a_feature_unless_it_names_the_files():
    named = {name: frame.assign(Site=name.title()) for name, frame in pair().items()}
    assert_same_rows(read(named), read(pair()))
    other = {name: frame.assign(site=["arm", "leg"] * 30) for name, frame in pair().items()}
    assert read(other).rows.points.shape == (120, 5)
    assert read(other, "site").players.names == ["arm", "leg"]


@pytest.mark.parametrize("command", ["tradeoff", "collaborate"])
def test_the_commands_take_files_and_notice_a_change(command, cli, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in pair()]
    for path, frame in zip(paths, pair().values(), strict=True):
        frame.to_csv(path, index=False)

    def run():
        options = ["--label=y", "--protocol=local", "--learner=logistic", "--backend=inprocess"]
        status, out, err = cli(
            command, *paths, *options, "--no-rivals", "--out", tmp_path / "o", "--json"
        )
        assert status == 0, err
        document = json.loads(out)
        assert [each["name"] for each in document["results"][0]["players"]] == ["north", "south"]
        return any("Reused" in note for note in document["notes"])

    assert [run(), run()] == [False, True]
    site(2).to_csv(paths[1], index=False)
    assert not run()


def test_a_dict_of_frames_gives_the_result_of_one_table():
    joined = pd.concat(frame.assign(site=name) for name, frame in pair().items())
    [expected] = pacwire.tradeoff(joined, player="site", rivals=False, **QUICK).results
    assert pacwire.tradeoff(pair(), rivals=False, **QUICK).results == [expected]
