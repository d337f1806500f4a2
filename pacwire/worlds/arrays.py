"""What differs when a world's examples are arrays, and not the rows of a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pacwire.errors import InputError
from pacwire.files.arrays import Pair
from pacwire.files.classes import LabelColumn
from pacwire.files.examples import join_arrays, read_examples
from pacwire.files.joining.tables import SITE_COLUMN
from pacwire.files.table import Table
from pacwire.worlds.keys import TableKeys, is_several

KEYS_FOR_TABLES = ("drop", "categorical", "missing", "keep", "encoding", "separator")


def open_arrays(
    sources: Mapping[str, Any], keys: TableKeys, player: str | None, has_schema_file: bool
) -> tuple[Table, str | None]:
    """One source of arrays, or all the sites' as one, and the column that names the sites."""
    given = ["schema"] if has_schema_file else [k for k in KEYS_FOR_TABLES if getattr(keys, k)]
    if given:
        raise InputError(f"--{given[0]} is for tables. Arrays are used just as they are given.")
    if (player or keys.group) and any(isinstance(each, Pair) for each in sources.values()):
        raise InputError(
            "A pair (x, y) has no array of sites or groups to name. Give a pair for each site, in "
            "a list or a dict, or save all the arrays in a .npz file."
        )
    named = [each for each in (keys.label, player, keys.group) if each]
    tables = {
        site: read_examples(source, named, named=named, name=site and f"the arrays of {site}")
        for site, source in sources.items()
    }
    if not is_several(keys.path):
        return next(iter(tables.values())), player
    site_column = player or SITE_COLUMN
    return join_arrays(tables, site_column, f"the arrays of {len(tables):,} sites"), site_column


def in_numeric_order(label: LabelColumn) -> LabelColumn:
    """Labels 0 to k − 1 keep their numbers, so that they are the outputs of a user's model."""
    if label.has_positive or not all(name.removeprefix("-").isdecimal() for name in label.classes):
        return label
    classes = tuple(sorted(label.classes, key=int))
    class_of = {text: classes.index(label.classes[old]) for text, old in label.class_of.items()}
    return replace(label, classes=classes, class_of=class_of)
