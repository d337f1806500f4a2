"""Printing and saving the results of the `resilience` commands."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pacwire.files.export import as_csv
from pacwire.files.figures import FORMATS, figure_bytes, figure_kind
from pacwire.files.writing import require_new, require_new_folder, write_new

JSON_FORMAT = 1


def print_result(
    as_json: bool,
    document: dict[str, Any],
    sentences: Sequence[str],
    header: Sequence[str] = (),
    table: Sequence[Sequence[str]] = (),
) -> None:
    """Print the JSON document, or else the table and sentences. Notes go to standard error."""
    from pacwire.cli.terminal import print_json, print_table, say, warn

    for note in document.get("notes", ()):
        warn(f"Note: {note}")
    if as_json:
        print_json({"format": JSON_FORMAT, **document})
        return
    if "read" in document:
        say(document["read"])
    if table:
        print_table(header, table)
        say()
    say("\n".join(sentences))


def plan_files(out: Path | None, stem: str) -> list[Path]:
    """The files that `--out` asks for. They are checked now, so that no work is wasted."""
    if out is None:
        return []
    if out.suffix.lower()[1:] in ("csv", *FORMATS):
        require_new(out)
        return [out]
    names = [f"{stem}.{kind}" for kind in ("csv", "png", "svg")]
    require_new_folder(out, names)
    return [out / name for name in names]


def save_files(files: list[Path], result: Any, rows: Iterable[Any], columns: list[str]) -> str:
    """Write the rows or `result.figure()` to each file, and return a sentence that says so."""
    if not files:
        return "To draw it, add --out FILE.png."

    def content(file: Path) -> bytes:
        if file.suffix.lower() == ".csv":
            return _as_csv(rows, columns)
        return figure_bytes(result.figure(), figure_kind(file))

    write_new({file: content(file) for file in files})
    return f"Wrote {', '.join(map(str, files))}."


def save_rows(path: Path, rows: Iterable[Any], columns: list[str]) -> None:
    write_new({path: _as_csv(rows, columns)})


def _as_csv(rows: Iterable[Any], columns: list[str]) -> bytes:
    import pandas as pd

    return as_csv(pd.DataFrame(rows, columns=columns))
