"""The pages that map the papers to the code name only code that exists, and the variant runs."""

import ast
import math
import re
from functools import cache

import pytest
from helpers import ROOT, TINY, once

import pacwire

SOURCE = sorted(path for top in ("center", "protocol") for path in (ROOT / top).rglob("*.py"))
SOURCE += sorted((ROOT / "pacwire" / "learning").rglob("*.py"))
EXAMPLE = ROOT / "examples" / "another_test.py"


def names_defined(body, prefix=""):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield prefix + node.name
        if isinstance(node, ast.ClassDef):
            yield from names_defined(node.body, f"{prefix}{node.name}.")
        if isinstance(node, ast.AnnAssign | ast.Assign):
            targets = getattr(node, "targets", None) or [node.target]
            yield from (prefix + ast.unparse(target) for target in targets)


@cache
def words_in_source():
    return {word for path in SOURCE for word in re.findall(r"\w+", path.read_text("utf-8"))}


def missing_names(text):
    """`FILE.py::NAME` must be defined in exactly that file. Other code must use known words."""
    missing = []
    for code in re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        if place := re.fullmatch(r"([\w/]+\.py)::([\w.]+)", code):
            files = [path for path in SOURCE if path.match(place[1])]
            bodies = [ast.parse(path.read_text("utf-8")).body for path in files]
            found = len(files) == 1 and place[2] in names_defined(bodies[0])
        elif name := re.fullmatch(r"([A-Za-z_][\w.]*)(\(.*\))?", code):
            is_setting = name[1].startswith(("world.", "details"))
            found = is_setting or set(name[1].split(".")) - {"py"} <= words_in_source()
        else:
            found = "::" not in code
        missing += [] if found else [code]
    return missing


@pytest.mark.parametrize("page", ["algorithms.md", "crowd-algorithms.md"])
def test_every_name_on_the_page_exists(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    assert text.count(".py::") > 10
    assert missing_names(text) == []


def test_a_name_that_does_not_exist_is_found():
    wrong = ["personalized.py::erm", "mixture.py::Mixture.size", "local.py::local", "no_such(net)"]
    right = ["personalized.py::personalize", "mixture.py::Mixture.quota", "cn_test(net)"]
    assert missing_names(" ".join(f"`{code}`" for code in wrong + right)) == wrong


def test_the_variant_is_short_and_the_page_shows_it():
    source = EXAMPLE.read_text("utf-8")
    assert len(source.splitlines()) < 25
    assert source[source.index("@message") :] in (ROOT / "docs/algorithms.md").read_text("utf-8")


def test_the_variant_changes_the_test_and_nothing_else():
    variant, original = once(TINY, f"{EXAMPLE}:run"), once(TINY, "personalized")
    alpha = 0.1 / (2 * 2) / 3
    assert variant.success
    assert variant.cost.test_draws == 3 * math.ceil(math.log(1 / alpha) / (2 * 0.025**2))
    assert variant.phases["learn"] == original.phases["learn"]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("personalized", ["center/collaborative/personalized.py"]),
        ("local", ["center/collaborative/local.py", "center/federated/local.py"]),
        (f"{EXAMPLE}:run", ["examples/another_test.py"]),
    ],
)
def test_show_prints_the_options_and_then_the_whole_file(name, files):
    shown = pacwire.show(name)
    assert shown.index("options.as_printed = false") < shown.index("Its file")
    assert all((ROOT / file).read_text("utf-8") in shown for file in files)
