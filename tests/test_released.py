"""The names and flags that a released manual shows keep working. released.json lists them."""

import inspect
import json
import os
import re
import runpy
import subprocess
from importlib import import_module

import pytest
import typer.main
from helpers import PACWIRE, ROOT

from pacwire.cli.app import app

RELEASED = json.loads((ROOT / "tests" / "released.json").read_text())


@pytest.mark.parametrize("package", RELEASED["names"])
def test_every_name_keeps_its_arguments_and_members(package):
    module = import_module(package)
    assert set(RELEASED["names"][package]) <= set(module.__all__)
    for name, parts in RELEASED["names"][package].items():
        value = getattr(module, name)
        if inspect.isfunction(value):
            found = set(inspect.signature(value).parameters)
        else:
            found = {*dir(value), *getattr(value, "__dataclass_fields__", ())}
        assert set(parts.split()) <= found, name


@pytest.mark.parametrize("name", RELEASED["flags"])
def test_every_command_keeps_its_flags(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
    assert set(RELEASED["flags"][name].split()) <= flags


def test_help_is_whole_and_the_version_shows(cli):
    assert "..." not in cli("--help")[1].partition("Commands:")[2]
    assert "..." not in cli("resilience", "--help")[1].partition("Commands:")[2]
    assert re.fullmatch(r"pacwire \d+\.\d+\.\d+\n", cli("--version")[1])


def test_the_shell_completes_a_command():
    asking = {"_PACWIRE_COMPLETE": "complete_bash", "COMP_WORDS": "pacwire cal", "COMP_CWORD": "1"}
    assert subprocess.check_output(PACWIRE, env=os.environ | asking).split() == [b"calibrate"]


def test_the_contract_on_private_names_can_fail(tmp_path):
    trespasses = runpy.run_path(ROOT / "tools" / "private_names.py")["trespasses"]
    for package, code in ("a", "def _own(): ...\n_own()"), ("b", "import a\na._own()"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "code.py").write_text(code)
    assert trespasses(tmp_path) == ["b/code.py:2 uses _own, of a"]
