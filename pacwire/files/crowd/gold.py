"""Labels that are known to be true: one for each task."""

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd.classes import merge_classes, parse_answers
from pacwire.files.crowd.options import GOLD


def extract_gold(
    rows: pd.DataFrame, joined_by: str | None, several_choices: bool, notes: list[str]
) -> pd.Series:
    """The labels that an export itself marks as true, by task. A task with two has none."""
    known = rows.loc[rows["status"] == GOLD, ["task", "label"]]
    if "gold" in rows:
        with_gold = rows[rows["gold"] != ""]
        labels, choices_of = parse_answers(with_gold["gold"], joined_by, notes=[])
        given = with_gold[["task"]].assign(label=labels)
        if not several_choices:  # then a list of gold labels means that any of them is acceptable
            lists = [name for name, choices in choices_of.items() if len(choices) > 1]
            given = given[~labels.isin(lists)]
        known = pd.concat([known, given])
    known = _distinct_pairs(known["task"], known["label"])
    disputed = known.index.duplicated(keep=False)
    if disputed.any():
        tasks = some_of(known.index[disputed].unique())
        notes.append(f"Left out the gold labels of {tasks}, which contradict each other.")
    return known[~disputed]


def index_by_task(name: str, tasks: pd.Series, labels: pd.Series) -> pd.Series:
    """Labels indexed by task, without blanks or repeats. Raises if a task has two labels."""
    given = _distinct_pairs(tasks, labels)
    if given.index.has_duplicates:
        task = given.index[given.index.duplicated()][0]
        raise InputError(f"{name} gives task {task!r} different labels: {some_of(given[task])}.")
    return given


def _distinct_pairs(tasks: pd.Series, labels: pd.Series) -> pd.Series:
    """Labels sorted by task, with one of each task's labels that are only spelt differently."""
    filled = ((tasks != "") & (labels != "")).to_numpy()
    given = labels.set_axis(tasks)[filled].sort_values()
    names = given.map(merge_classes(given.value_counts()).name_of)
    is_repeat = pd.MultiIndex.from_arrays([given.index, names]).duplicated()
    return given[~is_repeat].sort_index(kind="stable")
