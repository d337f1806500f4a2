"""Drafting a schema file, and reading tables by one."""

import json
import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pacwire
from pacwire.cli.app import app
from pacwire.files.schema_file import read_schema_file
from pacwire.files.table import read_table
from pacwire.learning.hypotheses import Constant
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled

SCHEMA = """[columns]
age = { low = 0, high = 100 }
town = { levels = ["Oslo", "Bergen", "NA"] }
seen = { low = 2020-01-01, high = 2021-01-01 }
y = { levels = ["no", "yes", "maybe"] }
"""
ROWS = 60
TABLE = pd.DataFrame(
    {
        "age": np.arange(ROWS) // 2 * 2 + 17,
        "town": ["Oslo", "Bergen"] * (ROWS // 2),
        "seen": pd.date_range("2020-03-04", periods=ROWS).astype(str),
        "y": ["no", "no", "yes"] * (ROWS // 3),
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(text=SCHEMA):
        (path := tmp_path / "schema.toml").write_text(text, encoding="utf-8")
        return path

    return save


def read(table, schema, **keys):
    return read_labelled(TableKeys(path=table, **{"label": "y"} | keys), None, schema_file=schema)


def with_cells(**columns):
    """The table, with these cells at the top of their columns."""
    table = TABLE.astype(str)
    for name, cells in columns.items():
        table.loc[: len(cells) - 1, name] = cells
    return table


def what_the_center_knows(net):
    net.report(setting=state_of([net.setting]), classes=net.setting.classes)
    return Constant(0)


def test_two_very_different_tables_give_the_same_setting(saved):
    other = pd.DataFrame(
        {
            "Y": ["YES"] * 199 + ["maybe"],
            "seen": ["", "1999-01-01"] * 100,
            "TOWN": [f"village {i}" for i in range(200)],
            "Age": 1e12 + np.arange(200),
        }
    )

    def setting(table, **given):
        how = {"label": "y", "learner": "tree", "backend": "inprocess", "rivals": False}
        [result] = pacwire.tradeoff(table, protocols=what_the_center_knows, **how, **given).results
        return result.details["setting"], result.details["classes"]

    private = {"privacy": 1, "schema": saved()}
    assert setting(TABLE, **private) == setting(other, **private)
    assert setting(TABLE, **private)[1] == 3
    assert setting(TABLE, schema=saved()) != setting(other, schema=saved())  # the rows are counted


def test_the_schema_needs_no_rows(saved):
    schema = read_schema_file(saved()).table_schema("y", "yes", not_features=["seen"])
    assert (schema.feature_names, schema.label.classes) == (["age", "town"], ("not yes", "yes"))
    assert schema.bounds == ((0, 100), None)
    assert [column.levels for column in schema.space.columns] == [None, 4]


def test_values_are_clipped_and_unknown_levels_are_blank(saved):
    table = with_cells(
        age=["-5", "250", "inf", "", "7"],
        town=["Paris", "OSLO", "NA", "na", "Bergen"],
        y=["no"] * 5 + ["never"],
    )
    found = read(table, saved())
    expected = [[0, 0], [100, 1], [100, 3], [np.nan, 0], [7, 2]]
    np.testing.assert_array_equal(found.rows.points[:5, :2], expected)
    assert len(found.rows) == ROWS - 1
    notes = " ".join(found.notes)
    assert all(each in notes for each in ("clipped 3 values", "list 'Paris'", "list 'never'"))


def test_a_cell_is_read_alike_whatever_the_other_rows_hold(saved):
    schema = read_schema_file(saved()).table_schema("y")
    table = with_cells(
        age=["1.500", "12%", "$3", "4.5"], town=["oslo", "B", "OSLO", "O"], seen=["25/03/2020"]
    )[:4]

    def encode(rows):
        return schema.encode(schema.parser_for(read_table(rows, list(rows))))

    np.testing.assert_array_equal(
        encode(table), np.vstack([encode(table[i:][:1]) for i in range(4)])
    )
    assert encode(table)[:, 0].tolist() == [1.5, 12, 3, 4.5]


@pytest.mark.parametrize(
    ("table", "keys", "cause"),
    [
        (TABLE.assign(extra=1), {}, "does not declare 'extra'"),
        (TABLE.drop(columns="age"), {}, "declares 'age', which the DataFrame does not have"),
        (TABLE.assign(z=TABLE.y), {"label": "z"}, "does not declare the label"),
        (TABLE, {"label": "age"}, "needs levels"),
        (TABLE, {"positive": "si"}, "has no level 'si'"),
        (TABLE, {"categorical": ["age"]}, "Change the schema"),
        (TABLE.assign(y="oui"), {}, "Spell them alike"),
        (with_cells(age=["old"]), {}, "row 1, column 'age': 'old' is not a number"),
        (with_cells(age=["1,500"]), {}, 'decimal = ","'),
        (with_cells(age=["1,5", "1.500"]), {}, "'1.500' could be for decimals or thousands"),
        (with_cells(age=["1.5"]), {"decimal": ","}, "remove that setting"),
        (with_cells(seen=["01/02/2020"]), {}, "day_first = true"),
        (with_cells(seen=["02/25/2020"]), {"day_first": True}, "is not a date"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(saved, table, keys, cause):
    with pytest.raises(pacwire.InputError, match=cause):
        read(table, saved(), **keys)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a = {", "not a TOML schema"),
        ("a = 3", "column 'a': write"),
        ("a = { low = 1 }", "column 'a': write"),
        ("a = { drop = false }", "column 'a': write"),
        ("a = { min = 1, high = 2 }", "'min' does not belong"),
        ("a = { low = 1, high = 2, levels = [1] }", "does not belong"),
        ("a = { low = 3, high = 2 }", "is above high"),
        ("a = { low = 0, high = inf }", "two finite numbers"),
        ("a = { low = nan, high = 1 }", "two finite numbers"),
        ("a = { low = '0', high = '1' }", "without quotes"),
        ("a = { low = 2020-01-01, high = 1 }", "two dates"),
        ("a = { low = 0, high = 1, decimal = ';' }", "decimal must be"),
        ("a = { levels = [] }", "one value or more"),
        ("a = { levels = [[1]] }", "a text or a number"),
        ("a = { levels = [1, '1.0'] }", "listed twice"),
        ("AGE = { drop = true }", "one column twice"),
        ("[rows]", "outside its"),
    ],
)
def test_a_bad_schema_is_refused(saved, line, cause):
    with pytest.raises(pacwire.InputError, match=cause):
        read_schema_file(saved(SCHEMA + line))


def test_stored_trials_are_reused_only_while_the_declarations_stand(saved):
    texts = SCHEMA, "# reviewed\n" + SCHEMA, SCHEMA.replace("100", "99")
    first, commented, changed = (read(TABLE, saved(text)).digest for text in texts)
    assert first == commented != changed


def test_a_draft_rounds_ranges_and_reads_its_own_table_unchanged(saved):
    odd = 'a "b".c\n[d] = \\ é'
    table = TABLE.assign(
        id=np.arange(ROWS) + 1,
        weight=[f"{60 + i % 7},5 kg" for i in range(ROWS)],
        share=[f"{i % 9 + 0.5}%" for i in range(ROWS)],
        day=["25/12/2024", "01/02/2020"] * (ROWS // 2),
        stamp=1.7e9 + np.arange(ROWS) % 50,
        agreed=["yes", "Y", "no"] * (ROWS // 3),
        empty="",
        remark=[f"the patient felt {i} times better" for i in range(ROWS)],
        **{odd: [odd, "#\x1b"] * (ROWS // 2)},
    )
    draft = pacwire.schema(table)
    assert tomllib.loads(draft)["columns"] == {
        "age": {"low": 10, "high": 80},
        "town": {"levels": ["Bergen", "Oslo"]},
        "seen": {"low": date(2020, 3, 1), "high": date(2020, 6, 1), "day_first": True},
        "y": {"levels": ["no", "yes"]},
        "id": {"drop": True},
        "weight": {"low": 60, "high": 67, "unit": "kg", "decimal": ","},
        "share": {"low": 0, "high": 9, "unit": "%"},
        "day": {"low": date(2020, 1, 1), "high": date(2025, 1, 1), "day_first": True},
        "stamp": {"low": 1_700_000_000, "high": 1_700_000_050},
        "agreed": {"levels": ["no", "Y"]},
        "empty": {"drop": True},
        "remark": {"drop": True},
        odd: {"levels": ["#\x1b", odd]},
    }
    found = read(table, saved(draft))
    assert not [note for note in found.notes if "schema" in note]
    assert found.rows.points[1, [0, 1, 3, 4, 6, 7]].tolist() == [17, 1, 61.5, 1.5, 1, 2]


@pytest.mark.parametrize("told", [{}, {"label": "y"}])
def test_numbered_classes_work_whether_or_not_the_draft_knew_the_label(saved, told):
    table = TABLE.assign(y=np.arange(ROWS) % 3 + 1)
    assert read(table, saved(pacwire.schema(table, **told))).class_names == ("1", "2", "3")


def test_sites_may_differ_in_their_decimal_mark(tmp_path, saved):
    table = TABLE.assign(age=TABLE.age + 0.5)
    north, south = tmp_path / "north.csv", tmp_path / "south.parquet"
    table.to_csv(north, sep=";", decimal=",", index=False)
    table.assign(age=table.age + 1).to_parquet(south)
    draft = pacwire.schema([north, south], label="y")
    assert tomllib.loads(draft)["columns"]["age"] == {"low": 10, "high": 80}
    found = read([north, south], saved(draft))
    assert found.rows.points[:, 0].tolist() == [*table.age, *(table.age + 1)]


def test_the_command_drafts_from_several_tables_and_replaces_no_file(tmp_path):
    north, south, out = (str(tmp_path / name) for name in ("n.csv", "s.csv", "schema.toml"))
    TABLE.to_csv(north, index=False)
    TABLE.assign(age=TABLE.age + 30).iloc[:, ::-1].to_csv(south, index=False)
    command = ["schema", north, south, "--player", "town", "--drop", "seen"]
    printed = CliRunner().invoke(app, command)
    columns = tomllib.loads(printed.stdout)["columns"]
    assert (columns["age"], columns["town"]) == ({"low": 10, "high": 110}, {"drop": True})
    assert "Review it" in printed.stdout
    assert "Review it" in printed.stderr
    written = CliRunner().invoke(app, [*command, "--out", out, "--json"])
    assert json.loads(written.stdout)["columns"] == read_schema_file(out).columns == columns
    assert "Cannot write" in str(CliRunner().invoke(app, [*command, "--out", out]).exception)
