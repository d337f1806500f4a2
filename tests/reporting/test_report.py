"""The report, as a browser shows it."""

import csv
import os
import shutil
import subprocess

import pandas as pd
import pytest
from helpers import SAMPLES, TINY

import pacwire

SCRIPT = "<script>document.title='ran'</script>"
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
# Appended to a copy of the page, to learn what the browser made of it.
PROBE = """<script>onload = () => document.write([
    document.title, document.scripts.length,
    [...document.images].map(image => image.naturalWidth > 0), document.body.innerText,
].join('|'))</script>"""


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    out, table = tmp_path_factory.mktemp("report"), pd.read_csv(SAMPLES / "sites.csv")
    table["site"] = table["site"].replace(
        dict(zip(table["site"].unique()[:2], [SCRIPT, "=1+1"], strict=True))
    )
    columns = {"label": "failed", "player": "site", "learner": "stump"}
    pacwire.collaborate(table, **columns, backend="inprocess", out=out)
    pacwire.report(out)
    return out


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_page_shows_its_figures_alone_and_names_stay_text(hostile, tmp_path):
    # Without the page's own ban on scripts, only escaping stands in a name's way.
    unguarded = (hostile / "report.html").read_text().replace("Content-Security-Policy", "")
    (page := tmp_path / "alone.html").write_text(unguarded + PROBE)
    flags = "headless disable-gpu disable-background-networking disable-component-update dump-dom"
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}/b"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    shown = subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120)
    title, scripts, images, text = shown.stdout.split("|", 3)
    assert (title.endswith("Your table: does collaborating pay?"), scripts) == (True, "1")
    assert set(images.split(",")) == {"true"}
    assert SCRIPT in text


def test_a_formula_stays_text_in_the_csv(hostile):
    with (hostile / "players.csv").open(encoding="utf-8-sig") as file:
        names = {row["name"] for row in csv.DictReader(file)}
    assert {"'=1+1", SCRIPT} <= names
    assert "<script" not in (hostile / "report.html").read_text()


@pytest.mark.slow
def test_a_sweeps_report_says_who_won_and_has_every_figure(cli, tmp_path):
    arguments = {"protocols": ["local", "personalized"], "backend": "inprocess", "trials": 2}
    pacwire.sweep(TINY, {"epsilon": [0.05, 0.1, 0.2]}, out=tmp_path, **arguments)
    status, out, _ = cli("report", tmp_path)
    assert status == 0
    assert "local" in (opening := out.splitlines()[0])
    assert opening in (tmp_path / "report.html").read_text()
    for name in "cost", "phases", "failures", "load":
        assert (tmp_path / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert "<svg" in (tmp_path / "figures" / f"{name}.svg").read_text()


def test_a_recorded_crowds_report_plots_accuracy(tmp_path):
    files = {"labels": SAMPLES / "labels.csv", "truth": SAMPLES / "truth.csv"}
    pacwire.replay(**files, protocols="fixed-redundancy", backend="inprocess", out=tmp_path)
    pacwire.report(tmp_path)
    assert (tmp_path / "figures" / "accuracy.svg").exists()
    assert "measured, not guaranteed" in (tmp_path / "report.html").read_text()


def test_a_folder_with_no_results_is_refused(refused, tmp_path):
    assert "holds no results" in refused("report", tmp_path)
