"""pacwire's exceptions, and helpers for wording messages to the user."""

import difflib
from collections.abc import Iterable


class PacwireError(Exception):
    """The base class of pacwire's exceptions. Raised directly when a run cannot finish."""


class InputError(PacwireError):
    """A setting or a file is wrong, or the run would exceed a limit. Commands exit with 2."""


class ProtocolError(PacwireError):
    """A protocol's code raised an exception, or broke a rule of the message layer."""


def count_of(n: float, noun: str, plural: str | None = None) -> str:
    """A count and its noun, as "1 task" or "1,200 tasks". The count is rounded to a whole number.

    Give `plural` for a noun that does not simply add "s", such as "class".
    """
    whole = round(n)
    return f"1 {noun}" if whole == 1 else f"{whole:,} {plural or noun + 's'}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence offering the nearest choice, or the choices when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {some_of(by_folded.values(), 20)}."


def some_of(words: Iterable[str], most: int = 6) -> str:
    """The first few words, quoted, and how many were left out."""
    listed = list(words)
    shown = ", ".join(repr(word[:40]) for word in listed[:most])
    return shown if len(listed) <= most else f"{shown} and {len(listed) - most:,} more"
