"""Guesses the character that separates a line's cells, for tables and edge lists alike."""

import csv
import re

SEPARATORS = "\t;|,"  # a comma is the likeliest to be part of a value, so it loses a tie
LINES_SAMPLED = 100
CHARACTERS_SAMPLED = 300_000
_QUOTED_CELL = re.compile(r'(?<![^\t;|, \r\n])"(?:[^"]++|"")*+(?:"|\Z)')
_VALUE = re.compile(f"[^{SEPARATORS}]+")


def guess_separator(text: str, *, allow_spaces: bool = False) -> str | None:
    """The separator of the text's first lines, or None if they have none.

    With `allow_spaces`, None is also the answer where most lines are separated only by spaces.
    """
    unquoted = _QUOTED_CELL.sub("x", text[:CHARACTERS_SAMPLED])
    lines = list(filter(str.strip, unquoted.splitlines()))[:LINES_SAMPLED]
    lines_with = {each: sum(each in line for line in lines) for each in SEPARATORS}
    spaced = sum(" " in line.strip() for line in lines) if allow_spaces else 0
    fewest = max(*lines_with.values(), spaced, 1) / 2
    commonest_first = sorted(SEPARATORS, key=lambda each: -lines_with[each])
    candidates = [each for each in commonest_first if lines_with[each] >= fewest]
    if not candidates:
        return None

    # The sniffer is misled by quotation marks in values, so it sees only each line's outline.
    outlines = [_VALUE.sub("x", line) for line in lines if any(map(line.count, candidates))]
    sniffer = csv.Sniffer()
    sniffer.preferred = candidates
    try:
        return sniffer.sniff("\n".join(outlines), "".join(candidates)).delimiter
    except csv.Error:  # the rows differ in length
        return candidates[0]
