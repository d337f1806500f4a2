"""Rendering a report as one self-contained HTML file of sentences, figures and tables."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

import pandas as pd

from pacwire.files.figures import figure_bytes
from pacwire.files.text import printable

MOST_ROWS = 300


@dataclass(frozen=True)
class Picture:
    """A figure with its caption. `name` is used in file names, so it must not be a user's text."""

    name: str
    caption: str
    figure: Any


@dataclass(frozen=True)
class Section:
    title: str
    text: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    tables: Sequence[pd.DataFrame] = ()


def render(
    title: str,
    findings: list[str],
    sections: list[Section],
    kept: Mapping[str, Mapping[str, bytes]] | None = None,
) -> bytes:
    """Render the page, with `findings` at the top.

    If pictures are also saved as files, `kept` maps each picture's name to those files' names and
    contents. The caption then names the files, and the SVG is not drawn a second time.
    """
    from jinja2 import Environment

    embedded = {}
    names = {}
    for picture in (picture for section in sections for picture in section.pictures):
        files = (kept or {}).get(picture.name, {})
        drawn = [content for name, content in files.items() if name.endswith(".svg")]
        embedded[picture.name] = b64encode(
            drawn[0] if drawn else figure_bytes(picture.figure, "svg")
        ).decode()
        names[picture.name] = list(files)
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
