"""Arrays and numeric DataFrames: read as they are, limited by bytes, and never unpickled."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import pacwire
from pacwire import InputError
from pacwire.files.arrays import as_pair
from pacwire.files.table import Table
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.labelled import read_labelled

RNG = np.random.default_rng(0)
Y = np.arange(240) % 12
X = (RNG.integers(0, 20, (240, 1, 3, 4)) + 10 * Y[:, None, None, None]).astype(np.uint8)
QUICK = {"backend": "inprocess", "rivals": False, "learner": "tree", "protocols": "send-all"}


def read(source, player=None, test=None, **keys):
    return read_labelled(TableKeys(path=source, **{"label": "y"} | keys), player, as_pair(test))


@pytest.fixture
def saved(tmp_path):
    def save(name="data", **arrays):
        np.savez_compressed(tmp_path / name, **arrays)
        return tmp_path / f"{name}.npz"

    return save


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float64", ">f4"])
@pytest.mark.parametrize("shape", [(), (12,), (3, 4), (1, 3, 4)])
def test_examples_come_back_as_they_were_given(shape, dtype):
    x = np.asfortranarray((X.reshape(240, *shape) if shape else X[:, 0, 0, 0]).astype(dtype))
    table = read((x, Y), group_copies=False)
    given = table.space.as_given(table.rows.points)
    assert given.dtype.name == x.dtype.name
    np.testing.assert_array_equal(given, x, strict=False)
    np.testing.assert_array_equal(table.rows.labels, Y)  # 10 and 11 come after 9


def test_an_example_is_priced_by_its_range():
    assert read((X, Y)).space.bits == 12 * 8  # up to 129
    assert read((X / 255, Y)).space.bits == 12 * 32
    assert read((np.stack([Y % 2, Y, Y - 0.5], 1), Y)).space.bits == 1 + 4 + 32


def test_a_file_and_a_pair_give_the_same_run(saved):
    path = saved(X=X, digit=Y[:, None].astype(float), notes=np.array([{}], object))
    [from_file] = pacwire.tradeoff(path, label="digit", **QUICK).results
    [from_pair] = pacwire.tradeoff((X, Y.tolist()), **QUICK).results
    assert from_file.transcript == from_pair.transcript
    assert from_pair.cost.examples_sent == 192
    classifier = from_pair.classifiers[0]
    assert (classifier.predict(X) == Y.astype(str)).mean() > 0.8
    np.testing.assert_array_equal(classifier.predict(path), classifier.predict(X))
    with pytest.raises(InputError, match="are 12 uint8, and those learned from are 1 × 3 × 4"):
        classifier.predict(X.reshape(240, 12))


def test_sites_are_named_by_an_array_or_by_their_files(saved):
    halves = {"north": (X[:100], Y[:100]), "south": (X[100:], Y[100:])}
    files = [saved(name, x=x, y=y) for name, (x, y) in halves.items()]
    one = saved(x=X, y=Y, site=np.repeat(["north", "south"], [100, 140]))
    for table in read(halves), read(files), read(one, "site"):
        assert table.players.names == ["north", "south"]
        assert np.bincount(table.players.of_row).tolist() == [100, 140]
        np.testing.assert_array_equal(table.rows.points, X.reshape(240, 12))


def test_an_example_with_no_label_is_skipped():
    table = read((X, np.where(np.arange(240) == 5, np.nan, Y)))
    np.testing.assert_array_equal(table.rows.points, np.delete(X, 5, 0).reshape(239, 12))
    assert "Skipped 1 row" in table.notes[0]


def test_test_examples_are_checked_against_the_training_ones():
    table = read((X[:200], Y[:200]), test=(X[170:], Y[170:]))
    np.testing.assert_array_equal(table.test.labels, Y[200:])
    assert "scaled in the same way" in read((X, Y), test=(X / 255, Y)).notes[-1]


def test_changing_any_part_of_the_arrays_changes_the_digest():
    changed = X.copy()
    changed[-1, 0, -1, -1] += 1
    pairs = [(X, Y), (changed, Y), (X, Y[::-1]), (X.reshape(240, 3, 4), Y), (X.view(np.int8), Y)]
    digests = [read(pair).digest for pair in pairs] + [read((X, Y), test=(X + 1, Y)).digest]
    assert len(set(digests)) == len(digests)
    assert read((X.copy(), Y)).digest == digests[0]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.array([Trap()] * 240), "y": Y}, "holds Python objects"),
        ({"x_train": X, "y": Y}, "no array 'x'. It has 'x_train', 'y'"),
        ({"x": X, "labels": Y}, "no array 'y'"),
        ({"x": X, "y": np.eye(12)[Y]}, "one-hot"),
        ({"x": X, "y": Y[1:]}, "(239,), and x has 240 examples"),
        ({"x": X.astype(str), "y": Y}, "not real numbers"),
        ({"x": X[:0], "y": Y[:0]}, "no examples"),
        ({"x": np.where(X[0, 0, 0, 1] == X, np.inf, X), "y": Y}, "x[0, 0, 0, 1] is inf"),
    ],
)
def test_bad_arrays_are_refused(saved, refused, arrays, message):
    assert message in refused("tradeoff", saved(**arrays), "--label", "y")


def test_a_cut_file_is_refused(saved, refused):
    path = saved(x=X, y=Y)
    path.write_bytes(path.read_bytes()[:-200])
    assert "not a whole .npz file" in refused("tradeoff", path, "--label", "y")


def test_the_limit_is_on_bytes_and_is_checked_before_reading(tmp_path, refused):
    header = io.BytesIO()
    described = {"descr": "|u1", "fortran_order": False, "shape": (10**6, 784)}
    np.lib.format.write_array_header_1_0(header, described)
    with zipfile.ZipFile(path := tmp_path / "huge.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    command = ("tradeoff", path, "--label", "y")
    assert "would take 3.14 GB, and the limit is 1 GB" in refused(*command)
    assert "the limit is 2 GB" in refused(*command, "--set", "limits.memory_gb=8")


@pytest.mark.slow
def test_arrays_of_the_size_of_mnist_run():
    x = RNG.integers(0, 200, (60_000, 28, 28), np.uint8)
    y = np.arange(60_000) % 10
    x[np.arange(60_000), y] += 55
    settings = {"options.rounds": 2, "options.epochs": 1}
    run = pacwire.tradeoff(
        (x, y), protocols="fedavg", settings=settings, reference=None, backend="inprocess"
    )
    assert run.known["total_rows"] == 48_000
    assert run.results[0].score < 0.8


FRAME = pd.DataFrame(
    {
        "whole": Y * 3,
        "real": RNG.normal(size=240).astype(np.float32),
        "gaps": pd.array(np.where(Y == 3, None, Y), "Int64"),
        "coded": np.where(Y == 4, -99.9, RNG.random(240)).astype(np.float32),
        "time": 1_700_000_000 + RNG.permutation(240) * 7,
        "far": np.where(Y == 5, np.inf, Y / 2),
        "word": np.array(["a", "b", "c"])[Y % 3],
        "y": Y % 2,
    }
)


@pytest.mark.parametrize("keys", [{}, {"missing": ["-99.9", "7777"]}, {"categorical": ["gaps"]}])
def test_a_frame_is_read_as_its_csv_is(tmp_path, keys):
    FRAME.to_csv(path := tmp_path / "t.csv", index=False)
    frame, text = read(FRAME, **keys), read(path, **keys)
    np.testing.assert_array_equal(frame.rows.points, text.rows.points)
    assert (frame.space, frame.schema, frame.columns) == (text.space, text.schema, text.columns)
    assert frame.notes == [note.replace(str(path), "the DataFrame") for note in text.notes]


def test_a_frames_numbers_never_become_text(monkeypatch):
    as_text = set()
    original = Table.text
    monkeypatch.setattr(Table, "text", lambda t, name: as_text.add(name) or original(t, name))
    monkeypatch.setattr("pacwire.files.cells.MOST_CELLS", 2 * 240)
    read(FRAME[:200], test=FRAME[200:])
    assert as_text == {"word", "y"}
    monkeypatch.setattr("pacwire.files.cells.MOST_CELLS", 3 * 240)
    sites = read({"a": FRAME[:100], "b": FRAME[100:]})
    assert as_text == {"word", "y", "site"}
    np.testing.assert_array_equal(sites.rows.points, read(FRAME).rows.points)


def test_a_bad_number_in_a_frame_is_placed():
    huge = FRAME.assign(real=np.where(np.arange(240) == 130, 1e39, FRAME["real"].astype(float)))
    with pytest.raises(InputError, match="the DataFrame, row 131, column 'real'"):
        read(huge)
    with pytest.raises(InputError, match="the table of b, row 31, column 'real'"):
        read({"a": huge[:100], "b": huge[100:]})


def test_a_frame_of_features_may_come_with_its_labels():
    shuffled = FRAME.sample(frac=1, random_state=0)
    pair = read((shuffled.drop(columns="y"), shuffled["y"]))
    np.testing.assert_array_equal(pair.rows.points, read(shuffled).rows.points)
    np.testing.assert_array_equal(pair.rows.labels, shuffled["y"])
