"""The manual's links and its HTML build, and a quick run of the README's commands.

.ci/manual.py runs the examples of every page exactly as they are typed.
"""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

README = (ROOT / "README.md").read_text()
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NO_TRIALS = {"samples", "report", "predict", "label", "aggregate", "resilience"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


@pytest.mark.slow
def test_every_command_in_the_readme_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    lines = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, True)[1:] for line in lines if line.startswith("pacwire ")]
    assert len(commands) > 10
    for command in commands:
        here = [] if command[0] in NO_TRIALS else ["--backend", "inprocess"]
        status, _, errors = cli(*command, *here)
        assert status == 0, (command, errors)
    assert all((tmp_path / out / "figures" / "curve.svg").exists() for out in ("bits", "labels"))


def github_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading_on_github(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!http)([\w./#-]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in github_anchors(target)):
            broken.append(link)
    assert broken == []


def build_site(checkout, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True)


@pytest.mark.slow
def test_the_site_has_the_reference_and_a_search_index_and_loads_nothing_remote(tmp_path):
    built = build_site(ROOT, tmp_path)
    assert built.returncode == 0, built.stderr
    assert "pacwire.resilience.score" in (tmp_path / "search" / "search_index.json").read_text()
    assert "<blockquote>" not in (tmp_path / "reference" / "pacwire.html").read_text()  # from >>>
    assert (tmp_path / "repository" / "examples" / "custom_protocol.py.html").exists()
    remote = re.compile(r'<(?:script|link|img)\b[^>]*="(?:https?:)?//')
    assert [page.name for page in tmp_path.rglob("*.html") if remote.search(page.read_text())] == []


@pytest.mark.slow
def test_a_broken_link_or_an_unlisted_page_fails_the_build(tmp_path):
    for path in ROOT.iterdir():
        if path.name not in ("docs", "mkdocs.yml", "site"):
            (tmp_path / path.name).symlink_to(path)
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    links = ["no-page.md", "glossary.md#no-anchor", "../examples/no_file.py"]
    (tmp_path / "docs" / "unlisted.md").write_text(" ".join(f"[link]({to})" for to in links))
    built = build_site(tmp_path, tmp_path / "site")
    assert built.returncode == 1
    assert [link for link in links if link not in built.stderr] == []
    assert "Aborted with 4 warnings" in built.stdout + built.stderr
