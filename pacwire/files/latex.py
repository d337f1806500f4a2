"""Writing a table as LaTeX, for use with the booktabs package. Users' text is escaped."""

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
    "–": "--",
}


def as_latex(table: pd.DataFrame) -> bytes:
    def escaped(cell: Any) -> str:
        return printable(str(cell)).translate(str.maketrans(_SPECIAL))

    style = (
        table.reset_index(drop=True)
        .style.hide(axis="index")
        .format(escaped)
        .format_index(escaped, axis="columns")
    )
    return str(style.to_latex(hrules=True, column_format="l" + "r" * (table.shape[1] - 1))).encode()
