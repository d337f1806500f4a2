"""Nothing of a user's is lost, no file is left half written, and what we write reads back."""

import csv
import os
import re
import resource
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import PACWIRE, SAMPLES, TINY
from hypothesis import given
from hypothesis import strategies as st

import pacwire
from pacwire.files import writing
from pacwire.files.export import write_csv
from pacwire.files.owned import MANIFEST
from pacwire.files.table import read_table


def sweep(out, **options):
    vary = {"epsilon": [0.1, 0.2]}
    return pacwire.sweep(TINY, vary, protocols="local", out=out, backend="inprocess", **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_report_replaces_its_own_files_and_none_of_the_users(cli, tmp_path):
    (tmp_path / "figures").mkdir()
    for name in "players.csv", "report.html", "figures/cost.png":
        (tmp_path / name).write_text("protocol,seed\nmine,1\n")
    mine = contents(tmp_path)
    sweep(tmp_path)
    status, out, err = cli("report", tmp_path)
    assert (status, "report.pacwire-1.html" in out, err.count("is yours")) == (0, True, 3)

    with (tmp_path / "summary.csv").open("a") as edited:
        edited.write("\n")
    mine[tmp_path / "summary.csv"] = (tmp_path / "summary.csv").read_bytes()
    sweep(tmp_path, trials=2)
    pacwire.report(tmp_path)
    assert mine.items() <= contents(tmp_path).items()
    assert len(pd.read_csv(tmp_path / "results.csv")) == 4
    assert not list(tmp_path.rglob("*.pacwire-2.*"))


@pytest.mark.slow
def test_a_report_replaces_nothing_in_a_folder_without_a_manifest(tmp_path):
    sweep(tmp_path)
    pacwire.report(tmp_path)
    (tmp_path / MANIFEST).unlink()
    before = contents(tmp_path)
    assert str(pacwire.report(tmp_path)).endswith("report.pacwire-1.html")
    assert before.items() <= contents(tmp_path).items()


def test_to_csv_replaces_only_its_like(tmp_path):
    found = sweep(None)
    for _ in range(2):
        found.to_csv(tmp_path / "trials.csv")
    ours = pd.read_csv(tmp_path / "trials.csv")
    for users in pd.DataFrame({"mine": [1]}), ours.assign(remark=1), ours.assign(seconds="slow"):
        users.to_csv(tmp_path / "trials.csv", index=False)
        with pytest.raises(pacwire.InputError, match="File exists"):
            found.to_csv(tmp_path / "trials.csv")


@pytest.mark.parametrize(
    "command",
    [
        ["aggregate", SAMPLES / "labels.csv", "--out", "."],
        ["run", "blocks", "--backend", "inprocess", "--log", "log"],
        ["samples", "."],
    ],
)
@pytest.mark.slow
def test_a_full_disk_leaves_no_file(tmp_path, command):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    ran = subprocess.run([*PACWIRE, *command], cwd=tmp_path, preexec_fn=fill, capture_output=True)
    assert (ran.returncode, b"File too large" in ran.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_copied_trial_counts_once(tmp_path):
    sweep(tmp_path)
    shutil.copy(min(tmp_path.glob("trials/*")), tmp_path / "trials" / "one (copy).json")
    assert pacwire.load(tmp_path).summary()["trials"].tolist() == [1, 1]


def test_a_dead_writers_partial_files_go_and_a_live_ones_stay(tmp_path):
    (trials := tmp_path / "trials").mkdir()
    asking = "from pacwire.files.writing import partial_name; print(partial_name(), end='')"
    dead = subprocess.check_output([sys.executable, "-c", asking], text=True)
    live = writing.partial_name()
    old, recent = (f".pacwire-elsewhere-1-{32 * digit}" for digit in "ab")
    for name in dead, live, old, recent, ".mine":
        (trials / name).touch()
    os.utime(trials / old, (0, 0))
    sweep(tmp_path)
    assert {path.name for path in trials.glob(".*")} == {live, recent, ".mine"}


def test_a_trial_that_cannot_be_read_is_not_called_damaged_or_overwritten(tmp_path):
    sweep(tmp_path)
    # Even root cannot read a folder as a file.
    (denied := min(tmp_path.glob("trials/*"))).unlink()
    denied.mkdir()
    with pytest.raises(pacwire.InputError, match=r"Cannot read.*list, read, write and delete"):
        sweep(tmp_path)
    [note] = pacwire.load(tmp_path).notes
    assert "damaged" not in note.removeprefix(f"Cannot read {denied}")


CELL = st.text("=+-@'\"\r\n,a1", min_size=1, max_size=4).filter(lambda text: text == text.strip())


@given(st.lists(CELL, min_size=1, max_size=5))
def test_any_cell_reads_back_and_none_is_a_formula(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("csv") / "cells.csv"
    write_csv(pd.DataFrame({"name": cells, "other": "x"}), path)
    assert read_table(path, ["name", "other"]).rows["name"].tolist() == cells
    with path.open(newline="") as file:
        written = [row[0] for row in csv.reader(file)][1:]
    assert all(re.fullmatch(r"[+-]1*|[^=+@-].*", cell, re.DOTALL) for cell in written)


def test_decided_labels_serve_as_gold(tmp_path):
    rows = [(f"={t}", w, ["+", "-", "@a"][t % 3]) for t in range(6) for w in range(3)]
    labels = pd.DataFrame(rows, columns=["task", "worker", "label"])
    pacwire.aggregate(labels).write(tmp_path)
    assert "'=0,+," in (tmp_path / "tasks.csv").read_text()
    assert pacwire.aggregate(labels, truth=tmp_path / "tasks.csv").scored == 6


def test_a_figure_escapes_names_that_it_cannot_draw(tmp_path):
    rows = [(i, i > 150, ["north", "so\x1buth", "東京"][i % 3]) for i in range(300)]
    table = pd.DataFrame(rows, columns=["x", "y", "site"])
    where = {"backend": "inprocess", "out": tmp_path, "learner": "stump"}
    pacwire.collaborate(table, label="y", player="site", **where)
    pacwire.report(tmp_path)
    drawn = (tmp_path / "figures" / "load.svg").read_text()
    ElementTree.fromstring(drawn)
    assert r"so\x1buth" in drawn
    assert r"\u6771\u4eac" in drawn


def test_an_apostrophe_that_we_would_not_have_written_is_kept(tmp_path):
    (tmp_path / "l.csv").write_text("task,worker,label\n'-1,a,x\n-1,a,y\n")
    assert set(pacwire.aggregate(tmp_path / "l.csv").tasks["task"]) == {"'-1", "-1"}
