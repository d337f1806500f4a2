"""Writing a table as LaTeX, which needs no package. Users' text is escaped."""

import re
import unicodedata
from typing import Any

import pandas as pd

from pacwire.files.text import printable

_SPECIAL = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or, at the start of a row, it would be an argument to the line break before
    "*": "{*}",
    "\n": " ",
    "ε": r"$\varepsilon$",
    "δ": r"$\delta$",
    "×": r"$\times$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "ℓ": r"$\ell$",
    "∞": r"$\infty$",
    "→": r"$\to$",
}
# Letters and signs that LaTeX's default fonts have, which it reads from UTF-8.
_AS_THEY_ARE = "ßæÆøØœŒłŁ°²³·§©€£\u2018\u2019“”"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = "αβγζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
# booktabs' rules if the document has that package, and otherwise plain ones.
_RULES = "".join(rf"\providecommand{{\{each}rule}}{{\hline}}" for each in ("top", "mid", "bottom"))


def _escape(character: str) -> str:
    """A character that LaTeX has no glyph for would stop it, and is given by its code instead."""
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isascii() or character in _AS_THEY_ARE:
        return character
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        return "".join(map(_escape, plain))
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.lower() if character.islower() else name.title()}$"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def as_latex(table: pd.DataFrame) -> bytes:
    def escaped(cell: Any) -> str:
        text = unicodedata.normalize("NFC", printable(str(cell)))
        # Two hyphens would be set as a dash.
        return "{}".join("".join(map(_escape, part)) for part in re.split("(?<=-)(?=-)", text))

    style = (
        table.reset_index(drop=True)
        .style.hide(axis="index")
        .format(escaped)
        .format_index(escaped, axis="columns")
    )
    tabular = style.to_latex(hrules=True, column_format="l" + "r" * (table.shape[1] - 1))
    return f"{_RULES}%\n{tabular}".encode()
