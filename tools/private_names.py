"""An import-linter contract: no package uses a name with a leading underscore from another."""

import ast
from collections import defaultdict
from pathlib import Path

from importlinter import Contract, ContractCheck, output

PACKAGE = Path(__file__).parents[1] / "pacwire"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def defined_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            yield node.attr


def used_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.attr, node.lineno
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.name, node.lineno) for alias in node.names)


def trespasses(root):
    """Names are matched by spelling: one that only other packages define is theirs."""
    trees = {
        (folder.name, path): ast.parse(path.read_text(encoding="utf-8"))
        for folder in sorted(root.iterdir())
        for path in sorted(folder.rglob("*.py"))
    }
    owners = defaultdict(set)
    for (package, _), tree in trees.items():
        for name in filter(is_private, defined_in(tree)):
            owners[name].add(package)
    return [
        f"{path.relative_to(root)}:{line} uses {name}, of {' or '.join(sorted(owners[name]))}"
        for (package, path), tree in trees.items()
        for name, line in used_in(tree)
        if name in owners and package not in owners[name]
    ]


class PrivateNames(Contract):
    def check(self, graph, verbose):
        found = trespasses(PACKAGE)
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check):
        for line in check.metadata["found"]:
            output.print_error(line)
