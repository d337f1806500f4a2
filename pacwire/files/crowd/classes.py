"""Turns the text of answers into classes, with one spelling for each class."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import pandas as pd

from pacwire.files.crowd.choices import JOIN, NOTHING, parse_choices
from pacwire.files.spellings import Spellings, loose_key, match_spellings, merge_spellings

_BINARY_DIGIT = {"false": "0", "0": "0", "true": "1", "1": "1"}


def merge_classes(counts: "pd.Series | Mapping[str, int]") -> Spellings:
    """As `merge_spellings`. In a yes-or-no question, true is also 1 and false is also 0."""
    spellings = merge_spellings(counts)
    if not are_binary(spellings.names):
        return spellings
    groups: dict[str, list[str]] = {}
    for value in sorted(spellings.name_of, key=lambda value: (-counts[value], value)):
        groups.setdefault(_BINARY_DIGIT[loose_key(value)], []).append(value)
    name_of = {value: group[0] for group in groups.values() for value in group}
    return replace(spellings, name_of=name_of, merged=[g for g in groups.values() if len(g) > 1])


def match_classes(labels: Iterable[str], classes: Collection[str]) -> dict[str, str]:
    """As `match_spellings`. In a yes-or-no question, true is also 1 and false is also 0."""
    labels = list(labels)
    if not are_binary([*labels, *classes]):
        return match_spellings(labels, classes)
    class_of = {_BINARY_DIGIT[loose_key(name)]: name for name in classes}
    digits = {label: _BINARY_DIGIT[loose_key(label)] for label in labels}
    return {label: class_of[digit] for label, digit in digits.items() if digit in class_of}


def are_binary(labels: Iterable[str]) -> bool:
    return all(loose_key(label) in _BINARY_DIGIT for label in labels)


def parse_answers(
    cells: pd.Series, joined_by: str | None, notes: list[str]
) -> tuple[pd.Series, dict[str, list[str]]]:
    """Each cell as a class's name. A cell with several choices is named like "red + soft".

    If any cell has several choices, also returns the choices of each name.
    """

    def needs_parsing(cell: str) -> bool:
        return cell.startswith(("[", "{")) or bool(joined_by and joined_by in cell)

    distinct = cells.unique()
    parsed = {cell: parse_choices(cell, joined_by) for cell in distinct if needs_parsing(cell)}
    if not parsed:
        return cells, {}
    if all(len(choices) <= 1 for choices in parsed.values()):
        names = {cell: "".join(choices) for cell, choices in parsed.items()}
        return cells.map(names).astype("str").fillna(cells), {}

    parsed = {cell: parsed.get(cell, [cell]) for cell in distinct if cell}
    spellings = merge_spellings(cells.map(parsed).explode().value_counts())
    notes += spellings.notes("the choices")
    parsed = {cell: sorted({spellings.name_of[c] for c in parsed[cell]}) for cell in parsed}
    names = {cell: JOIN.join(choices) or NOTHING for cell, choices in parsed.items()}
    choices_of = {names[cell]: choices for cell, choices in parsed.items()}
    return cells.map(names).astype("str").fillna(""), choices_of
