"""Categories that several tables code in different ways, such as yes and no, or 1 and 0."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pacwire.errors import some_of
from pacwire.files.classes import MAX_CLASSES
from pacwire.files.spellings import match_spellings, merge_spellings
from pacwire.files.synonyms import describe_synonyms, match_values
from pacwire.files.values import ValueParser

# Sites that have more categories than this, such as towns, may well have none in common.
MAX_CATEGORIES_TO_EXPECT_EVERYWHERE = 5


class Recoding(NamedTuple):
    """For each table that needs it, by its position, the new text of each of a column's values."""

    new_texts: dict[int, Mapping[str, str]]
    notes: list[str]


def match_codings(parsers: Sequence[ValueParser], column: str, *, is_label: bool) -> Recoding:
    """Match each table's values to those of the table that has the most, preferring words.

    Only values that plainly mean the same are matched. Others that look recoded get a note.
    """
    recoding = Recoding({}, [])
    counts = [parser.cells(column).categories for parser in parsers]
    if max(map(len, counts)) > MAX_CLASSES:
        return recoding
    names = [merge_spellings(each).names for each in counts]
    are_words = [not parser.cells(column).has_digits for parser in parsers]
    first = max(range(len(parsers)), key=lambda i: (len(names[i]), are_words[i]))

    unmatched = []
    for i, own in enumerate(counts):
        values = own.index.tolist()
        if not values or match_spellings(values, names[first]):
            continue
        if matches := match_values(values, names[first]):
            recoding.new_texts[i] = matches
            recoding.notes.append(
                f"{parsers[i].table.name} codes {column!r} differently from "
                f"{parsers[first].table.name}, so read {describe_synonyms(matches)}."
            )
        elif len(names[i]) > 1 and (are_words[i] or are_words[first]):
            unmatched.append(i)

    is_short_list = len(names[first]) <= MAX_CATEGORIES_TO_EXPECT_EVERYWHERE
    if unmatched and (is_short_list or is_label):
        other = unmatched[0]
        recoding.notes.append(
            f"Column {column!r} has {some_of(names[first])} in {parsers[first].table.name}, but "
            f"{some_of(names[other])} in {parsers[other].table.name}. They were kept apart. If "
            "they mean the same, write them alike."
        )
    return recoding
