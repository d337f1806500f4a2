"""The common style of all figures, and saving them. Users' text is never parsed as TeX."""

import io
import math
import os
import warnings
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pacwire.errors import InputError
from pacwire.files.text import printable
from pacwire.files.writing import write_new

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do so in print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "osD^vP*X<"
LONGEST_NAME = 48
LEGEND_WIDTH = 84  # characters, with a few for each entry's handle
FORMATS = ("png", "svg", "pdf")
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.hashsalt": "pacwire",
}


@contextmanager
def styled() -> Iterator[None]:
    """Apply pacwire's matplotlib style inside the block, or to a decorated function."""
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        yield


def new_axes(x: str, y: str, height: float = 3.8) -> Any:
    """Create a figure with one pair of axes, labelled `x` and `y`."""
    from pacwire.files.notebook_figure import NotebookFigure

    axes = NotebookFigure((6.4, height), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.grid(True)
    return axes


def drawable(text: str) -> str:
    """Escape control characters, and any characters that the font cannot draw."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    glyphs = get_font(findfont(FontProperties())).get_charmap()
    return "".join(c if ord(c) in glyphs else ascii(c)[1:-1] for c in printable(text))


def short(name: str) -> str:
    """A name for a legend. A long one loses its middle, since variants differ at either end."""
    half = LONGEST_NAME // 2
    shown = name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
    # matplotlib leaves a label out of the legend if it starts with an underscore.
    return (" " if name.startswith("_") else "") + drawable(shown)


def look(place: int) -> dict[str, Any]:
    """The colour and marker for the series with this index, as arguments for `plot`."""
    return {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}


def log_scale(axes: Any, which: str) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers on its ticks."""
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_view_interval()
    # A short range needs ticks between the powers of ten, or it might have none.
    steps = (1,) if high > 300 * low else (1, 3) if high > 30 * low else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps) if high > 5 * low else MaxNLocator(5))
    axis.set_major_formatter(
        FuncFormatter(lambda v, _: f"{v:,.0f}" if 1e3 <= v < 1e10 else f"{v:g}")
    )
    axis.set_minor_formatter(NullFormatter())


def legend(axes: Any) -> None:
    """Up to three columns, as the names allow. The figure grows to make room for many rows."""
    handles, labels = axes.get_legend_handles_labels()
    if not handles:
        return
    columns = max(min(3, LEGEND_WIDTH // (max(map(len, labels)) + 6)), 1)
    extra_rows = max(math.ceil(len(labels) / columns) - 3, 0)
    axes.figure.set_figheight(axes.figure.get_figheight() + 0.22 * extra_rows)
    axes.figure.legend(loc="outside upper center", ncols=columns)


def figure_bytes(figure: Any, kind: str) -> bytes:
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind, {})
    with styled():
        figure.savefig(buffer, format=kind, dpi=200, metadata=undated)
    return buffer.getvalue()


def as_image(figure: Any) -> str:
    """An HTML image tag that embeds the figure, for display in a notebook."""
    drawn = b64encode(figure_bytes(figure, "svg")).decode()
    return f'<img src="data:image/svg+xml;base64,{drawn}" alt="A figure">'


def figure_kind(path: str | os.PathLike[str]) -> str:
    """The image format that a file's name asks for. An unknown one is refused."""
    if (kind := Path(path).suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"A figure's name must end in .png, .svg or .pdf: {os.fspath(path)!r}.")
    return kind


def save_figure(figure: Any, path: str | os.PathLike[str]) -> None:
    write_new({path: figure_bytes(figure, figure_kind(path))})
