"""From a file's bytes to a table of text with named columns."""

import bz2
import gzip
import json
import lzma
import uuid
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacwire.errors import InputError
from pacwire.files.separators import guess_separator
from pacwire.files.table import read_table
from pacwire.files.text import read_text

TABLE = pd.DataFrame(
    {"x": [f"{n / 4 + 0.1:g}" for n in range(12)], "kind": list("pqr") * 4, "y": list("01") * 6}
)


@pytest.fixture
def write(tmp_path):
    def call(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return call


def cells(table):
    return table.rows.to_dict("list")


@given(st.text("✓✗₂éñ€“نعم是否да👍", max_size=4))
def test_utf_8_is_always_read_as_utf_8(tmp_path_factory, label):
    path = tmp_path_factory.getbasetemp() / "utf-8.csv"
    for text in f"t,w,{label}\n", "t0,w1,✓\nt1,w1,✗\n", "CO₂,نعم":
        path.write_bytes(text.encode())
        notes = []
        assert (read_text(path, notes=notes), notes) == (text, [])


@pytest.mark.parametrize(
    ("encoding", "named"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16"), ("utf-8-sig", "")]
)
def test_files_from_windows_open(write, encoding, named):
    notes = []
    assert read_text(write("Zürich;5 €\r\n".encode(encoding)), notes=notes) == "Zürich;5 €\r\n"
    assert named in "".join(notes)
    assert bool(notes) == bool(named)


def test_another_encoding_can_be_named(write):
    assert read_text(write("żółty".encode("cp1250")), "cp1250") == "żółty"
    with pytest.raises(InputError, match="--encoding"):
        read_text(write("Ťažký".encode("cp1250")))


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", ";"),
        ("1,5;2,5\n3,5;4,5\n", ";"),
        ("Report, March\n\na;b\n1,5;2\n3,5;4\n", ";"),
        ("a,b\n1,x|y\n2,y|z\n", ","),
        ("Pets\na,b\n" + "1,x;y\n" * 200, ","),
        ('a\tb\n1\t{"p": "q", "r": "s"}\n2\t{"p": "q", "r": "s"}\n', "\t"),
        ('"a;b;c",d\n"e;\nf;g",h\n', ","),
        ("a|b\n5'10\"|x\n6'1\"|y\n", "|"),
        ("a\nb\n", None),
    ],
)
def test_the_separator_is_guessed(text, separator):
    assert guess_separator(text) == separator


def test_a_stray_comma_does_not_split_a_list_with_spaces():
    assert guess_separator("a b\nb c\nc,1 d\n", allow_spaces=True) is None


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_a_compressed_file_is_unpacked_within_the_limit(write, monkeypatch, suffix, module):
    name = f"a.csv{suffix}"
    packed = module.compress(TABLE.to_csv(index=False).encode())
    assert cells(read_table(write(packed, name))) == TABLE.to_dict("list")
    for damaged in packed[:20], b"plain text":
        with pytest.raises(InputError, match="not a whole"):
            read_table(write(damaged, name))
    monkeypatch.setattr("pacwire.files.text.LARGEST_FILE", 10_000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(write(module.compress(b"1,a,x\n" * 10_000), name))


def test_a_zip_of_one_file_is_read_and_a_zip_of_two_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/a.parquet", TABLE.to_parquet())
        archive.writestr("__MACOSX/data/._a.parquet", "")
    assert cells(read_table(path)) == TABLE.to_dict("list")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("README", "")
    with pytest.raises(InputError, match=r"2 files: 'data/a\.parquet', 'README'"):
        read_table(path)


def test_a_parquet_folder_is_one_table(tmp_path):
    with pytest.raises(InputError, match="no Parquet files"):
        read_table(tmp_path)
    TABLE.to_parquet(tmp_path, partition_cols=["kind"], index=False)
    (tmp_path / "_SUCCESS").touch()
    rows = read_table(tmp_path).rows.sort_values("x")
    assert rows.to_dict("list") == TABLE.to_dict("list")


def test_parquet_ids_are_exact(tmp_path):
    columns = {
        "big": [2**60, 2**60 + 1, None],
        "binary": [uuid.UUID(int=255).bytes, b"ab", None],
        "encoded": ["é".encode(), b"ab", None],
        "filled": [1, 2, 3],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert cells(read_table(tmp_path / "a.parquet")) == {
        "big": [str(2**60), str(2**60 + 1), ""],
        "binary": [uuid.UUID(int=255).hex, "6162", ""],
        "encoded": ["é", "ab", ""],
        "filled": ["1", "2", "3"],
    }


def test_a_list_of_numbers_stays_json_at_full_precision(write):
    vectors = [[0.1, 1 / 3], [-2e-9, 5.0]]
    frame = pd.DataFrame({"v": vectors, "y": ["a", "b"]})
    sources = [
        frame,
        frame.assign(v=list(np.array(vectors))),
        frame.assign(v=list(map(tuple, vectors))),
        frame.astype({"v": pd.ArrowDtype(pa.list_(pa.float64()))}),
        write(frame.to_parquet(), "a.parquet"),
        write("\n".join(map(json.dumps, frame.to_dict("records"))), "a.jsonl"),
        write(json.dumps(frame.to_dict("list")), "a.json"),
    ]
    for source in sources:
        assert cells(read_table(source, ["y"]))["v"] == list(map(json.dumps, vectors))


def test_a_hidden_sheet_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        TABLE.head(3).to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False)
        book.sheets["old"].sheet_state = "hidden"
    table = read_table(tmp_path / "a.xlsx", ["y"])
    assert len(table.rows) == 12
    assert "'new'" in table.notes[0]


def test_arff_is_read_or_refused_by_name(write):
    header = "% trees\n@RELATION t\n@attribute x real\n@attribute kind {p,q,r}\n"
    text = header + "@attribute y {0,1}\n@data\n" + TABLE.to_csv(index=False, header=False)
    assert cells(read_table(write(text, "a.arff"))) == TABLE.to_dict("list")
    with pytest.raises(InputError, match=r"ARFF.*Save it as CSV"):
        read_table(write(text.replace("{p,q,r}", "string")))


def test_libsvm_is_read_or_refused_by_name(write):
    table = read_table(write("+1 1:0.5 3:2\n-1 2:1e-3\n", "a.txt"), ["label"])
    expected = {"label": ["1", "-1"], "x1": ["0.5", "0"], "x2": ["0", "0.001"], "x3": ["2", "0"]}
    assert cells(table) == expected
    with pytest.raises(InputError, match="libsvm"):
        read_table(write("1,2 1:0.5\n"))
    with pytest.raises(InputError, match="the limit"):
        read_table(write("1 1:1 2000000000:1\n"))


@pytest.mark.parametrize("columns", [["x", "kind", "y"], ["y", "x"], ["kind", "y"]])
def test_a_table_with_no_header_has_numbered_columns(write, columns):
    table = read_table(write(TABLE[columns].to_csv(index=False, header=False)), ["1"])
    assert cells(table) == {str(n): list(TABLE[name]) for n, name in enumerate(columns, 1)}
    assert "no header" in table.notes[0]
    with pytest.raises(InputError, match="no header"):
        table.column("y")


@pytest.mark.parametrize("names", [["0", "1", "2"], ["400", "colour", "1"], ["x", "p", "y"]])
def test_a_header_may_have_numbers_and_values_among_its_names(write, names):
    table = read_table(write(TABLE.to_csv(index=False, header=names)))
    assert (list(table.rows), table.notes) == (names, ())


def test_a_value_given_as_a_columns_name_is_pointed_out(write):
    table = read_table(write(TABLE.to_csv(index=False, header=False)), ["p"])
    assert "looks like a row of values" in table.notes[0]


def test_repeated_names_are_numbered_unless_the_column_is_needed(write):
    path = write(TABLE[["x", "kind", "y", "y"]].to_csv(index=False, header=["a", "a", "y", "y"]))
    table = read_table(path, ["y"])
    assert (list(table.rows), len(table.notes)) == (["a", "a.1", "y"], 2)
    assert cells(read_table(path, ["a", "a.1"])) == cells(table)
    with pytest.raises(InputError, match="two columns named 'a'"):
        read_table(path, ["a"])


def test_an_apostrophe_beside_a_bare_formula_is_part_of_the_value(write):
    table = read_table(write("typed,escaped\n'=a,'=a\n=a,-1e-05\n'-ve,'-ve\n"))
    assert cells(table) == {"typed": ["'=a", "=a", "'-ve"], "escaped": ["=a", "-1e-05", "-ve"]}
    assert "In 2 cells" in table.notes[0]


def test_one_odd_cell_does_not_make_a_header_if_columns_are_named_by_number(write):
    text = "0.7,rare,1\n" + TABLE.to_csv(index=False, header=False)
    assert len(read_table(write(text), ["1"]).rows) == 13


def test_a_code_fence_and_a_row_of_totals_are_not_rows(write):
    text = TABLE[["kind", "x", "y"]].to_csv(index=False)
    table = read_table(write(f"```csv\n{text}Total,17.7,6\n```\n"))
    assert cells(table) == TABLE.to_dict("list")
    assert "row 15" in table.notes[0]
    assert len(read_table(write(f"{text}total,1,0\ntotal,2,1\n")).rows) == 14
