"""A page of sentences, figures and tables, written as one HTML file that needs no other."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment

from pacwire.files.figures import figure_bytes
from pacwire.files.folder import Folder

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


def write_page(folder: Folder, title: str, findings: list[str], sections: list[Section]) -> str:
    """Writes report.html and figures/, and returns the page's address."""
    embedded = {}
    for picture in (picture for section in sections for picture in section.pictures):
        folder.write(f"figures/{picture.name}.png", figure_bytes(picture.figure, "png"))
        folder.write(f"figures/{picture.name}.svg", svg := figure_bytes(picture.figure, "svg"))
        embedded[picture.name] = b64encode(svg).decode()
    source = (files(__package__) / "page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    page = template.render(
        title=title, findings=findings, sections=sections, embedded=embedded, most_rows=MOST_ROWS
    )
    folder.write("report.html", page.encode())
    return folder.place("report.html")
