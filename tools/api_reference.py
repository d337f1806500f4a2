"""Prints docs/api.md from the public packages' `__all__` lists and docstrings: `make docs`."""

import dataclasses
import inspect
import re
from functools import cached_property
from importlib import import_module

PACKAGES = "pacwire", "pacwire.protocol", "pacwire.learning", "pacwire.resilience"
OPENING = """# Python reference

Every public name, generated from its docstring by `make docs`. The examples assume `import pacwire`
and a folder that holds `pacwire samples tour`.
"""


def prose(documented):
    """A docstring, with its examples fenced."""
    text = inspect.cleandoc(documented.__doc__ or "")
    return re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n\n```", text, flags=re.MULTILINE)


def call(name, function):
    """Annotations are left to the editor: spelt out, they would bury the names."""
    signature = inspect.signature(function)
    shown = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    arguments = inspect.Signature([p for p in shown if p.name not in ("self", "cls")])
    return name + re.sub(r"<(?:class|function) '?([\w.]+)[^>]*>", r"\1", str(arguments))


def members(kind):
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("pacwire")]
    for name, member in {n: m for base in own for n, m in vars(base).items()}.items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield name, inspect.getdoc(getattr(kind, name))
        elif inspect.isfunction(function := getattr(member, "__func__", member)):
            yield call(name, function), inspect.getdoc(getattr(kind, name))


def entry(name, value):
    if inspect.isfunction(value):
        return [f"### {name}", f"`{call(name, value)}`", prose(value)]
    if not inspect.isclass(value):
        return [f"### {name}", f"The constant `{value!r}`."]
    parts = [f"### {name}", prose(value)]
    if dataclasses.is_dataclass(value):
        fields = [f"`{f.name}`" for f in dataclasses.fields(value) if not f.name.startswith("_")]
        parts += [f"Fields: {', '.join(fields)}."] if fields else []
    lines = [
        f"- `{shown}` {' '.join((doc or '').split())}".strip() for shown, doc in members(value)
    ]
    return [*parts, "\n".join(lines)]


def reference():
    parts = [OPENING.strip()]
    for package in map(import_module, PACKAGES):
        parts.append(f"## {package.__name__}")
        for name in package.__all__:
            if not inspect.ismodule(getattr(package, name)):
                parts += entry(name, getattr(package, name))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
