"""Values that are written as different words and plainly mean the same, such as `Y` and `true`."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from pacwire.files.spellings import Spellings, loose_key, match_spellings, merge_spellings

SHORTEST_ABBREVIATED_WORD = 3
_TRUTH_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "t"), True),
    **dict.fromkeys(("no", "n", "false", "f"), False),
}
_TRUTH_VALUES = _TRUTH_WORDS | {"1": True, "0": False}


def merge_values(counts: pd.Series) -> Spellings:
    """As `merge_spellings`. In a column of nothing but yes and no, `Y` and `true` are `yes` too."""
    spellings = merge_spellings(counts)
    if not all(loose_key(name) in _TRUTH_WORDS for name in spellings.names):
        return spellings
    commonest_first = sorted(counts.index, key=lambda value: (-counts[value], value))
    groups = [
        [value for value in commonest_first if _TRUTH_WORDS[loose_key(value)] is truth]
        for truth in (True, False)
    ]
    if not all(groups):  # without its opposite, F or N may stand for anything
        return spellings
    return replace(
        spellings,
        name_of={value: group[0] for group in groups for value in group},
        merged=[group for group in groups if len(group) > 1],
        kept_apart=[],
    )


def match_values(values: Collection[str], names: Collection[str]) -> dict[str, str]:
    """Match a second file's values to the `names` of the first. Unmatched ones are left out.

    If no spelling matches, the file may use other words for yes and no, or abbreviations. Those
    are matched only when every value has exactly one match.
    """
    return (
        match_spellings(values, names)
        or _match_truth_values(values, names)
        or _match_abbreviations(values, names)
    )


def describe_synonyms(matches: dict[str, str]) -> str:
    """The matches that are more than spellings, as "'N' as 'north', 'S' as 'south'", or ""."""
    synonyms = [pair for pair in sorted(matches.items()) if len(set(map(loose_key, pair))) > 1]
    return ", ".join(f"{value!r} as {name!r}" for value, name in synonyms)


def mixes_words_and_digits(names: Collection[str]) -> bool:
    """Whether the names are yes and no written in two ways, such as yes, no, 1 and 0."""
    return len(names) > 2 and all(loose_key(name) in _TRUTH_VALUES for name in names)


def _match_truth_values(values: Collection[str], names: Collection[str]) -> dict[str, str]:
    name_of = {_TRUTH_VALUES.get(loose_key(name)): name for name in names}
    truths = {value: _TRUTH_VALUES.get(loose_key(value)) for value in values}
    if len(names) != 2 or name_of.keys() != {True, False} or None in truths.values():
        return {}
    return {value: name_of[truth] for value, truth in truths.items()}


def _match_abbreviations(values: Collection[str], names: Collection[str]) -> dict[str, str]:
    matches = {}
    for value in values:
        candidates = [name for name in names if _one_abbreviates_the_other(value, name)]
        if len(candidates) != 1:
            return {}
        matches[value] = candidates[0]
    is_one_to_one = len(set(matches.values())) == len(set(map(loose_key, values)))
    return matches if is_one_to_one and len(matches) > 1 else {}


def _one_abbreviates_the_other(first: str, second: str) -> bool:
    short, long = sorted(map(loose_key, (first, second)), key=len)
    is_word = len(long) >= SHORTEST_ABBREVIATED_WORD and long.isalpha()
    return is_word and bool(short) and long.startswith(short)
