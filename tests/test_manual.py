"""The README runs: here on few rows and one trial in process, and in .ci/manual.py as typed."""

import re
import shlex

import pandas as pd
import pytest
from helpers import ROOT

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NO_TRIALS = {"samples", "report", "aggregate", "resilience"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_every_command_in_the_readme_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    lines = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, True)[1:] for line in lines if line.startswith("pacwire ")]
    assert len(commands) > 10
    for command in commands:
        here = [] if command[0] in NO_TRIALS else ["--backend", "inprocess"]
        once = ["--trials", "1"] if "--trials" in command else []
        status, _, errors = cli(*command, *here, *once)
        assert status == 0, (command, errors)
        if command[0] == "samples":
            digits = tmp_path / "tour" / "digits.csv"
            pd.read_csv(digits).query("digit < 3").head(200).to_csv(digits, index=False)
    assert all((tmp_path / out / "figures" / "curve.svg").exists() for out in ("bits", "labels"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([\w./#-]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        text = (page.parent / name if name else page).read_text()
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert anchor in {"", *(re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings)}, (
            link
        )
