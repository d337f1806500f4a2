"""Writing a report's page, with its figures and tables as files of their own."""

import re
from itertools import count

import pandas as pd

from pacwire.files.figures import FORMATS, figure_bytes
from pacwire.files.folder import Folder
from pacwire.files.latex import as_latex
from pacwire.files.owned import OwnFiles
from pacwire.files.page import MOST_ROWS, Section, render


def report_files(folder: Folder) -> OwnFiles:
    folder.require_writable("figures")
    return OwnFiles(folder)


def write_page(files: OwnFiles, title: str, findings: list[str], sections: list[Section]) -> str:
    """Writes report.html, figures/ and tables/, and what else is waiting. Returns its address."""
    kept = {}
    for picture in (picture for section in sections for picture in section.pictures):
        drawn = {kind: figure_bytes(picture.figure, kind) for kind in FORMATS}
        kept[picture.name] = {
            files.add(f"figures/{picture.name}.{k}", v): v for k, v in drawn.items()
        }
    for name, table in _named_tables(sections).items():
        files.add(f"tables/{name}.tex", as_latex(table.head(MOST_ROWS)))
    name = files.add("report.html", render(title, findings, sections, kept))
    files.write()
    return files.folder.place(name)


def _named_tables(sections: list[Section]) -> dict[str, pd.DataFrame]:
    named: dict[str, pd.DataFrame] = {}
    for section in sections:
        stem = re.sub(r"\W+", "-", section.title.partition(":")[0].lower())
        for table in (table for table in section.tables if table.size):
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            named[next(name for name in names if name not in named)] = table
    return named
