"""Reads the examples to learn from or to label. Numbers that arrive as numbers stay numbers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.errors import InputError, count_of
from pacwire.files.arrays import Pair, X, as_array, is_npz, read_npz
from pacwire.files.cells import as_text, check_size
from pacwire.files.headers import is_number
from pacwire.files.size_limit import check_numbers
from pacwire.files.table import Table, name_of, read_table
from pacwire.files.text import AUTO_DETECT, TextFormat, fold, is_total
from pacwire.files.uris import local_copy

IN_MEMORY = "the arrays"


@dataclass(frozen=True, eq=False)
class ArrayTable(Table):
    """Examples of any shape. The column "x" of `rows` has each row's place in the array `x`."""

    x: NDArray[Any] = field(kw_only=True)

    @property
    def examples(self) -> NDArray[Any]:
        """The part of `x` for the rows that are left."""
        return self.x if len(self.rows) == len(self.x) else self.x[self.rows[X].to_numpy()]

    def digest(self) -> str:
        digest = hashlib.sha256(f"{super().digest()} {self.x.shape} {self.x.dtype}".encode())
        digest.update(np.ascontiguousarray(self.x).data)
        return digest.hexdigest()


def holds_arrays(source: Any) -> bool:
    """Whether the source's examples are an array, and not the rows of a table."""
    examples = source.x if isinstance(source, Pair) else source
    return is_npz(source) or (hasattr(examples, "shape") and not hasattr(examples, "columns"))


def read_examples(
    source: Any,
    expected: Sequence[str] = (),
    text_format: TextFormat = AUTO_DETECT,
    *,
    named: Sequence[str | None] = (),
    name: str | None = None,
) -> Table:
    """As `read_table`, and also for a `.npz` file, an array, or a `Pair`.

    The `named` columns hold names, such as labels or sites, and so are always text. The first of
    them is the label, and is the `y` of a pair.
    """
    names = [each for each in named if each]
    if holds_arrays(source):
        return _read_arrays(source, expected, names, name)
    if names:
        source = with_labels(source, names[0])
    if isinstance(source, pd.DataFrame) and _is_tidy(source, expected):
        return _read_frame(source, names, name or name_of(source))
    return read_table(source, expected, text_format, name)


def join_arrays(tables: Mapping[str, Table], site_column: str, name: str) -> ArrayTable:
    """The sites' arrays, end to end. If they lack a `site_column`, their keys fill it."""
    parts = [each for each in tables.values() if isinstance(each, ArrayTable)]
    if len(parts) < len(tables):
        raise InputError("Some sites have arrays and others have tables. Give the same for all.")
    for part in parts:
        if part.x.shape[1:] != parts[0].x.shape[1:] or part.x.dtype != parts[0].x.dtype:
            raise InputError(
                f"The sites' examples differ: {describe(parts[0].x)} in {parts[0].name}, and "
                f"{describe(part.x)} in {part.name}. Give them one shape and one dtype."
            )
    check_numbers("The sites' data", sum(part.x.size for part in parts))
    frames = [
        part.rows if site_column in part.rows else part.rows.assign(**{site_column: site})
        for site, part in tables.items()
    ]
    rows = pd.concat(frames, ignore_index=True)
    rows[X] = rows.index
    return ArrayTable(name, rows.fillna(""), x=np.concatenate([part.x for part in parts]))


def describe(x: NDArray[Any]) -> str:
    """The shape and type of one example, as "28 × 28 uint8"."""
    return f"{' × '.join(map(str, x.shape[1:] or (1,)))} {x.dtype.name}"


def _read_arrays(
    source: Any, expected: Sequence[str], named: Sequence[str], name: str | None
) -> ArrayTable:
    if X in map(fold, named):
        raise InputError("The array x holds the examples. Name another as the label or the site.")
    if is_npz(source):
        name = name_of(source)
        required = [each for each in named if each in expected]
        with local_copy(source) as path:
            arrays = read_npz(path, [X, *required], [n for n in named if n not in required])
    else:
        name = name or IN_MEMORY
        arrays = {X: as_array(source.x if isinstance(source, Pair) else source, X)}
        if isinstance(source, Pair) and named:
            arrays[named[0]] = as_array(source.y, "y")
    x = _checked_examples(arrays.pop(X), name)
    rows = pd.DataFrame({X: np.arange(len(x))})
    for column, values in arrays.items():
        shown = column if is_npz(source) else "y"
        rows[column] = _as_names(values, len(x), f"In {name}, {shown}")
    return ArrayTable(name, rows, x=x)


def _checked_examples(x: NDArray[Any], name: str) -> NDArray[Any]:
    if x.dtype.kind not in "biuf":
        remedy = (
            "Give the real and imaginary parts an axis, with np.stack([x.real, x.imag], 1)."
            if x.dtype.kind == "c"
            else "Convert it with .astype(float), or give a DataFrame if it has text or dates."
        )
        raise InputError(f"In {name}, x holds {x.dtype}, and not real numbers. {remedy}")
    if not x.ndim or not x.size:
        raise InputError(f"In {name}, x has the shape {x.shape}, and so holds no examples.")
    return x.astype(x.dtype.newbyteorder("="), copy=False)


def _as_names(values: NDArray[Any], rows: int, what: str) -> pd.Series:
    if values.shape not in [(rows,), (rows, 1)]:
        is_one_hot = values.ndim == 2 and len(values) == rows
        remedy = "If it is one-hot, give its .argmax(1)." if is_one_hot else "Give one for each."
        raise InputError(
            f"{what} has the shape {values.shape}, and x has {count_of(rows, 'example')} along "
            f"its first axis. {remedy}"
        )
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return _text(pd.Series(native.ravel()))


def _text(column: pd.Series) -> pd.Series:
    return as_text(column.to_frame())[0].str.strip()


def with_labels(source: Any, label: str) -> Any:
    """A pair of a DataFrame and its labels, as one DataFrame. Any other source is unchanged."""
    if not isinstance(source, Pair):
        return source
    frame: pd.DataFrame = source.x
    if fold(label) in (fold(str(column)) for column in frame):
        raise InputError(f"x has a column {label!r}. Drop it, or give label= another name for y.")
    labels = _as_names(as_array(source.y, "y"), len(frame), "y")
    return frame.rename(columns=str).assign(**{label: labels.to_numpy()})


def _is_tidy(frame: pd.DataFrame, expected: Sequence[str]) -> bool:
    """Whether the frame has numbers to keep, and none of the faults that `read_table` mends."""
    names = [fold(str(column)) for column in frame]
    has_index_column = any(frame.index.names)
    if frame.empty or has_index_column or "" in names or len(set(names)) < len(names):
        return False
    is_numeric = [_is_numeric(dtype) for dtype in frame.dtypes]
    named_by_position = any(map(is_number, expected))
    return (
        any(is_numeric)
        and set(map(fold, expected)) <= set(names)
        and not (named_by_position and not set(expected) <= set(map(str, frame)))
        and not any(isinstance(cell, str) and is_total(cell) for cell in frame.iloc[-1])
    )


def _is_numeric(dtype: Any) -> bool:
    return bool(dtype.kind in "iuf")


def _read_frame(frame: pd.DataFrame, named: Sequence[str], name: str) -> Table:
    """Rows are numbered from 1, and blank ones left out, as in any other table."""
    columns = {str(title).strip(): column for title, column in frame.reset_index(drop=True).items()}
    texts = [
        title
        for title, column in columns.items()
        if not _is_numeric(column.dtype) or fold(title) in map(fold, named)
    ]
    check_size(name, len(frame) * len(texts))
    check_numbers(name, len(frame) * (len(columns) - len(texts)))
    columns |= {title: _text(columns[title]) for title in texts}
    is_blank = np.ones(len(frame), np.bool_)
    for title, column in columns.items():
        is_blank &= (column == "" if title in texts else column.isna()).to_numpy()
    if is_blank.all():
        raise InputError(f"{name} has a header and no rows.")
    rows = pd.DataFrame(columns, copy=False).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Table(name, rows[~is_blank] if is_blank.any() else rows)
