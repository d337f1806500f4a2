"""A user's file as bytes or text, or a message that says why not."""

import re
import unicodedata
from pathlib import Path

from pacwire.errors import InputError

LARGEST_FILE = 200 * 10**6
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive (an Excel workbook is one: name it .xlsx)",
    b"\x1f\x8b": "a gzip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (save it as .xlsx)",
    b"%PDF": "a PDF",
    b"PAR1\x15": "a Parquet file (name it .parquet)",
}
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19]")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def fold(text: str) -> str:
    """Text as it is compared: letter case, spacing and the spelling of accents are ignored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1) if path.stat().st_size <= LARGEST_FILE else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if data is None or len(data) > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE // 10**6} MB.")
    if not data.strip():
        raise InputError(f"{path} is empty.")
    return data


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    data = read_bytes(path)
    if path.suffix.lower() in (".xlsx", ".parquet"):
        raise InputError(f"{path} must be a text file here. Save it as CSV.")
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {kind}, not text.")
    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or _CONTROL_CHARACTER.search(text := str(decoded)):
        raise InputError(f"{path} is a binary file, or not UTF-8, UTF-16 or Windows-1252 text.")
    return text
