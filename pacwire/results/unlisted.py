"""Knowing our own files by their contents, where no manifest lists them."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Callable

from pacwire.files.folder import Folder

_PAGE_MARKS = (b"<title>pacwire: ", b"default-src 'none'; img-src data:; style-src 'unsafe-inline'")
_PNG_MARK = b"Software\0Matplotlib"
_PNG_RESOLUTION = b"pHYs" + 2 * (7874).to_bytes(4)  # 200 dots an inch
_VARIED = r"((epsilon|delta|inputs|(world|options|limits)\.[^,]*),)*"
_COLUMNS = {
    "results.csv": r"protocol,seed,status,success,worst_error,accuracy,examples_drawn,[\w,]*"
    r"classifier_accuracy,overhead,seconds,transcript"
    + "(,predicted_\\w+|,\\w+_error|,\\w+link_bits|,to_target)*",
    "summary.csv": r"protocol,trials,unit,cost,cost_low,cost_high,predicted,failures,failure_low,"
    r"failure_high,allowed,meets_delta,accuracy",
    "players.csv": r"protocol,seed,name(,(assigned|error|examples_drawn|examples_sent|labels))+",
}
_TEXT_COLUMNS = ("protocol", "status", "success", "transcript", "unit", "meets_delta", "name")


def is_our_table(name: str, content: bytes) -> bool:
    """Whether it has that table's own columns, and nothing but numbers where numbers belong."""
    try:
        header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
        if not re.fullmatch(_VARIED + _COLUMNS[name], ",".join(header)):
            return name == "players.csv" and not content.strip()
        for row in rows:
            cells = dict(list(zip(header, row, strict=True))[header.index("protocol") :])
            for column in cells.keys() - {*_TEXT_COLUMNS, "assigned"}:
                float(cells[column] or 0)
    except (ValueError, csv.Error):
        return False
    return True


def first_release_wrote(folder: Folder) -> Callable[[str, bytes], bool]:
    """Its figures are the ones that its page shows."""
    page = folder.read("report.html") or b""
    is_our_page = all(mark in page for mark in _PAGE_MARKS) and page.endswith(b"</html>")

    def wrote(name: str, content: bytes) -> bool:
        if name in _COLUMNS:
            return is_our_table(name, content)
        if name == "claims.json":
            return bool(re.match(rb'{"format": 1, "quick": \w+, "rule": "Each check', content))
        if name.endswith(".svg"):
            return is_our_page and b64encode(content) in page
        if name.endswith(".png"):
            shown = f"({name}, .svg)".encode() in page
            return is_our_page and shown and _PNG_MARK in content and _PNG_RESOLUTION in content
        return is_our_page and name == "report.html"

    return wrote
