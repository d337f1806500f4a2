"""A page of sentences, figures and tables, written as one HTML file that needs no other."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import count
from typing import Any

import pandas as pd
from jinja2 import Environment

from pacwire.files.figures import FORMATS, figure_bytes
from pacwire.files.folder import Folder
from pacwire.files.latex import as_latex
from pacwire.files.owned import OwnFiles
from pacwire.files.text import printable
from pacwire.results.unlisted import first_release_wrote

MOST_ROWS = 300


@dataclass(frozen=True)
class Picture:
    """`name` is a file name, and so never a user's text."""

    name: str
    caption: str
    figure: Any


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    tables: Sequence[pd.DataFrame] = ()


def report_files(folder: Folder) -> OwnFiles:
    folder.require_writable("figures")
    return OwnFiles(folder, first_release_wrote(folder))


def write_page(files: OwnFiles, title: str, findings: list[str], sections: list[Section]) -> str:
    """Writes report.html, figures/ and tables/, and what else is waiting. Returns its address."""
    embedded, names = {}, {}
    for picture in (picture for section in sections for picture in section.pictures):
        drawn = {kind: figure_bytes(picture.figure, kind) for kind in FORMATS}
        names[picture.name] = [files.add(f"figures/{picture.name}.{k}", drawn[k]) for k in drawn]
        embedded[picture.name] = b64encode(drawn["svg"]).decode()
    for name, table in _named_tables(sections).items():
        files.add(f"tables/{name}.tex", as_latex(table.head(MOST_ROWS)))
    name = files.add("report.html", render(title, findings, sections, embedded, names))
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


def render(
    title: str,
    findings: list[str],
    sections: list[Section],
    embedded: dict[str, str],
    names: dict[str, list[str]],
) -> bytes:
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    pages = Environment(autoescape=True, trim_blocks=True, finalize=lambda x: printable(str(x)))
    page = pages.from_string(source).render(
        title=title,
        findings=findings,
        sections=sections,
        embedded=embedded,
        names=names,
        most_rows=MOST_ROWS,
    )
    return page.encode()
