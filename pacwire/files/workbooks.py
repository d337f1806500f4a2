"""Reads one sheet of an Excel workbook as a grid of cells, indexed by row number."""

import io
import warnings
import zipfile
from pathlib import Path

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.cells import ROWS_INSPECTED, IsHeader, as_text
from pacwire.files.size_limit import scaled
from pacwire.files.text import LARGEST_FILE, read_bytes

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


def read_workbook(path: Path, is_header: IsHeader, notes: list[str]) -> pd.DataFrame:
    """The first visible sheet with the expected header, or else the first with any cells."""
    data = io.BytesIO(read_bytes(path))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > scaled(
            LARGEST_FILE
        ):
            raise InputError(
                f"{path} unpacks to over {scaled(LARGEST_FILE) // 10**6} MB. Save it as CSV."
            )
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(data, "openpyxl") as book:
            sheet, *others = _candidate_sheets(book, is_header)
            if others:
                notes.append(
                    f"Read only the sheet {sheet!r} of {path}, and not {some_of(others)}. If they "
                    "belong together, put them on one sheet."
                )
            return _read_sheet(book, sheet)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can fail in zip, XML or openpyxl code
        raise InputError(f"{path} is not a readable .xlsx workbook.") from error


def _candidate_sheets(book: pd.ExcelFile, is_header: IsHeader) -> list[str]:
    """The sheets that could hold the table, with the visible ones first."""
    tops = {name: _read_sheet(book, name, ROWS_INSPECTED) for name in book.sheet_names}
    filled = [name for name, top in tops.items() if top.size]
    headed = [name for name in filled if any(map(is_header, tops[name].to_numpy()))]
    visible = [name for name in filled if book.book[name].sheet_state == "visible"]
    preferred = [name for name in headed if name in visible] or visible
    return list(dict.fromkeys([*preferred, *(headed or filled)])) or list(tops)[:1]


def _read_sheet(book: pd.ExcelFile, name: str, rows: int | None = None) -> pd.DataFrame:
    cells = book.parse(name, header=None, dtype=object, na_filter=False, nrows=rows)
    return as_text(cells).set_axis(cells.index + 1)
