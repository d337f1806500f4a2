"""The name that each of several files gives to its site."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from pacwire.errors import InputError
from pacwire.files.spellings import loose_key
from pacwire.files.table import TableSource, name_of
from pacwire.files.text import unpacked_name
from pacwire.files.uris import as_path

Examples: TypeAlias = "TableSource | tuple[Any, Any]"  # the second is (x, y)
TableSources: TypeAlias = "Examples | Sequence[Examples] | Mapping[Any, Examples]"


def name_sites(sources: "Sequence[TableSource] | Mapping[Any, TableSource]") -> dict[str, Any]:
    """Each source by its site's name: its key in a dict, or else its file's stem.

    Files with the same stem are told apart by their suffixes, or else by their folders.

    >>> list(name_sites(["north.csv.gz", "2023/south.csv", "2024/south.csv"]))
    ['north', '2023/south', '2024/south']
    """
    if isinstance(sources, Mapping):
        names, tables = [str(name).strip() for name in sources], list(sources.values())
        if "" in names or len(set(map(loose_key, names))) < len(names):
            raise InputError("Each site needs a name of its own, in more than letter case.")
    else:
        tables = list(sources)
        names = _shortest_distinct([_names_for(each, i) for i, each in enumerate(tables, 1)])
    _require_different_files(tables)
    return dict(zip(names, tables, strict=True))


def stem_of(path: str | os.PathLike[str]) -> str:
    """The file's name without its suffixes: "north" for both north.csv and north.csv.gz."""
    return unpacked_name(Path(as_path(path).absolute().name)).stem


def _names_for(source: TableSource, position: int) -> list[str]:
    """Ever longer names for one source. No other source has the last."""
    if not isinstance(source, str | os.PathLike):
        return [f"site {position}"]
    stem = stem_of(source)
    *folders, name = Path(os.path.normpath(as_path(source).absolute())).parts
    in_folders = ("/".join([*folders[start:], stem]) for start in range(len(folders) - 1, 0, -1))
    return [stem, name, *in_folders, f"{name} ({position})"]


def _shortest_distinct(choices: list[list[str]]) -> list[str]:
    uses = Counter(key for names in choices for key in set(map(loose_key, names)))
    return [next((n for n in names if uses[loose_key(n)] == 1), names[-1]) for names in choices]


def _require_different_files(tables: Sequence[TableSource]) -> None:
    seen = set()
    for table in tables:
        if isinstance(table, str | os.PathLike):
            if (real := os.path.realpath(table)) in seen:
                raise InputError(f"{name_of(table)} is given twice. Give each file once.")
            seen.add(real)
