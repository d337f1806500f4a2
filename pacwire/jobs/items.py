"""Reads a job's items, and finds them again by ids that a spreadsheet may have altered."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.crowd.names import TASK_OR_ID, find_usual_column
from pacwire.files.crowd.options import ROLES, LabelOptions
from pacwire.files.table import TableSource, read_table
from pacwire.files.text import TextFormat, fold
from pacwire.learning.sample import Indices

UNKNOWN = -1
AMBIGUOUS = -2
MOST_ITEMS = 1_000_000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?")
# What a spreadsheet leaves of a long number, or of an id that it took for a date.
_OVERWRITTEN = re.compile(
    r"\d([.,]\d+)?e\+\d+|\d{15}0+|\d{1,4}([-/.]\d{1,4}){2}( [\d:]+)?"
    r"|\d{1,2}[-. ]+[a-z]{3}([- ]\d+)?|[a-z]{3}[- ]\d{2}"
)


def read_items(
    source: TableSource, options: LabelOptions, drop: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    """The items as text, with their ids in a first column named `task`."""
    table = read_table(source, (), TextFormat(options.encoding))
    named = find_usual_column(table.rows.columns, [fold(options.task or "task")])
    named = named or (options.task if options.task in table.rows else None)
    if not (column := named or find_usual_column(table.rows.columns, TASK_OR_ID)):
        raise InputError(
            f"{table.name}: which of {some_of(table.rows)} holds the items' ids? Name that column "
            "'task', or give --task."
        )
    notes += table.notes
    ids = table.rows[column]
    shown = table.without(drop).rows.drop(columns=column, errors="ignore")

    for name in [name for name in shown if fold(name) in ROLES]:
        raise InputError(
            f"{table.name} has a column {name!r}, and orders need that name for a column of their "
            f"own. Rename it, or give --drop {name}. Labels that you already have go in --answers."
        )
    if (ids == "").any():
        raise InputError(f"{table.place(column, '')} is empty. Every item needs an id.")
    items = pd.concat([ids.rename("task"), shown], axis=1).drop_duplicates()
    if len(again := items["task"][items["task"].duplicated()]):
        raise InputError(f"{table.name} has different rows for task {again.iloc[0]!r}.")
    if copies := len(ids) - len(items):
        notes.append(
            f"{table.name} lists some items twice. Left out {count_of(copies, 'copy', 'copies')}."
        )
    if len(items) > MOST_ITEMS:
        raise InputError(f"{table.name} has {len(items):,} items. The limit is {MOST_ITEMS:,}.")
    return items.reset_index(drop=True)


class ItemFinder:
    """Finds the item that each row of an answers file is about."""

    def __init__(self, items: pd.DataFrame) -> None:
        self._items = items
        self._ids = pd.Index(items["task"])

    def find(self, tasks: pd.Series, shown: pd.DataFrame) -> Indices:
        """Each row's position among the items, or `UNKNOWN`, or `AMBIGUOUS`.

        `shown` has those of the items' columns that the file repeats. They settle what an id
        cannot, as when 007 and 7 both come back as 7.
        """
        exact = self._ids.get_indexer(tasks)
        ids = tasks.tolist()
        lookalikes = {task: self._lookalikes.get(_cell_key(task), []) for task in set(ids)}
        ids_were_altered = any(lookalikes[ids[row]] for row in np.flatnonzero(exact < 0))
        by_content: dict[tuple[str, ...], list[int]] = {}

        found = np.array(exact, np.int64)
        for row, task in enumerate(ids):
            candidates = lookalikes[task]
            is_exact = exact[row] >= 0
            if len(candidates) == 1:
                found[row] = candidates[0]
                continue
            if not candidates and not _OVERWRITTEN.fullmatch(fold(task)):
                continue

            if not shown.empty:
                by_content = by_content or self._group_by_content(list(shown))
                alike = by_content.get(tuple(map(_cell_key, shown.iloc[row])), [])
                if same := [item for item in alike if not candidates or item in candidates]:
                    candidates = same
            if len(candidates) == 1:
                found[row] = candidates[0]
            elif candidates and (ids_were_altered or not is_exact):
                found[row] = AMBIGUOUS
        return found

    @cached_property
    def _lookalikes(self) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for item, task in enumerate(self._ids.tolist()):
            groups[_cell_key(task)].append(item)
        return groups

    def _group_by_content(self, columns: list[str]) -> dict[tuple[str, ...], list[int]]:
        groups = defaultdict(list)
        for item, cells in enumerate(self._items[columns].itertuples(index=False)):
            groups[tuple(map(_cell_key, cells))].append(item)
        return groups


def _cell_key(cell: str) -> str:
    """Equal for cells that differ only in letter case, spacing or the notation of a number."""
    key = fold(cell).lstrip("'")
    if not _NUMBER.fullmatch(key):
        return key
    return str(Decimal(key.replace(",", ".")).as_integer_ratio())
