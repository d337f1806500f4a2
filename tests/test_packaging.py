"""What `pip install` gets, and what `import pacwire` costs."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from helpers import PACWIRE, ROOT

TOP_LEVEL = ["center", "players", "protocol"]
SLOW_TO_IMPORT = {"matplotlib", "networkx", "numba", "pandas", "ray", "scipy", "sklearn"}


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs_beside_a_users_protocol_py(tmp_path):
    source, home = tmp_path / "source", tmp_path / "home"
    # Without the links in pacwire/, like a checkout on Windows.
    skipped = shutil.ignore_patterns("__pycache__", *TOP_LEVEL)
    for folder in "pacwire", *TOP_LEVEL:
        shutil.copytree(ROOT / folder, source / folder, ignore=skipped)
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)

    # This builds the sdist and then the wheel from it, so a file missing from either is noticed.
    build = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(home)
    assert held == {"pacwire/" + name.removeprefix("pacwire/") for name in files}

    (home / "protocol.py").write_text("raise SystemExit('shadowed')")
    run = [*PACWIRE, "run", "blocks", "--backend", "inprocess"]
    installed = os.environ | {"PYTHONPATH": str(home)}
    assert "personalized" in subprocess.check_output(run, cwd=home, env=installed, text=True)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "pacwire", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert imported & SLOW_TO_IMPORT == set()
