"""A name has one meaning, and every public name is documented."""

import ast
import inspect
import re
from collections import defaultdict
from importlib import import_module

import pytest
from helpers import ROOT

SOURCE = ["pacwire", "center", "players", "protocol"]
PUBLIC_PACKAGES = [
    "pacwire",
    "pacwire.center.steps",
    "pacwire.compressors",
    "pacwire.protocol",
    "pacwire.learning",
    "pacwire.resilience",
]
EXPORTS = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in map(import_module, PUBLIC_PACKAGES)
    for name in package.__all__
    if not inspect.ismodule(getattr(package, name))
}
FUNCTIONS = [name for name, value in EXPORTS.items() if inspect.isfunction(value)]


def classes_defined_twice(folders):
    places = defaultdict(list)
    for path in sorted({path.resolve() for folder in folders for path in folder.rglob("*.py")}):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(f"{path.parent.name}/{path.name}")
    return {name: found for name, found in places.items() if len(found) > 1}


def test_no_class_name_is_defined_twice():
    assert classes_defined_twice(ROOT / folder for folder in SOURCE) == {}


def test_a_class_name_defined_twice_is_found(tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "a.py").write_text("class Plan: ...\nclass Other: ...")
    (folder / "b.py").write_text("class _Plan: ...")
    assert classes_defined_twice([folder]) == {"Plan": ["code/a.py", "code/b.py"]}


def docstring_gaps(function):
    """The arguments and sections that a Google-style docstring leaves out."""
    headings_and_bodies = re.findall(
        r"^(\w+):\n((?:    .*\n|\n)+)", f"{inspect.getdoc(function)}\n", re.MULTILINE
    )
    sections = defaultdict(str, headings_and_bodies)
    signature = inspect.signature(function)
    described = re.findall(r"^    \**(\w+)(?: \(.*?\))?:", sections["Args"], re.MULTILINE)
    gaps = [name for name in signature.parameters if name not in described]
    returns_a_value = signature.return_annotation not in (None, "None")
    if returns_a_value and not (sections["Returns"] or sections["Yields"]):
        gaps.append("Returns")
    if ">>> " not in sections["Example"] + sections["Examples"]:
        gaps.append("Example")
    return gaps


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_its_arguments_its_result_and_an_example(name):
    assert docstring_gaps(EXPORTS[name]) == []


def test_gaps_in_a_docstring_are_found():
    def scale(value, factor):
        """Multiply a value by a factor.

        Args:
            value: A number.
        """

    assert docstring_gaps(scale) == ["factor", "Returns", "Example"]


def test_the_reference_lists_each_public_name_once():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| `(pacwire\.[\w.]+)`", page, re.MULTILINE)) == sorted(EXPORTS)
