"""Reads a user's file as bytes or text, unpacking it if it is compressed."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.size_limit import scaled

LARGEST_FILE = 200 * 10**6
# The first bytes of files that are often mistaken for text.
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive (name it .zip, or .xlsx if it is an Excel workbook)",
    b"\x1f\x8b": "a gzip archive (name it .gz)",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (save it as .xlsx)",
    b"%PDF": "a PDF",
    b"PAR1\x15": "a Parquet file (name it .parquet)",
    b"ARROW1": "an Arrow or Feather file (save it as Parquet)",
    b"\x93NUMPY": "a NumPy array (save it as CSV, or with its labels as .npz)",
    b"\x89HDF": "an HDF5 file (save it as CSV or Parquet)",
    b"SQLite format 3\0": "an SQLite database (export the table as CSV)",
}
_CONTROL_CHARACTERS = tuple(map(chr, [*range(0x00, 0x09), *range(0x0E, 0x1A)]))
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_OTHER_ENCODINGS = {"utf-16le": "UTF-16", "utf-16be": "UTF-16", "windows-1252": "Windows-1252"}
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ARCHIVE_NAMES = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zip": "zip"}
# zipfile raises RuntimeError for an archive that has a password.
ARCHIVE_ERRORS = (EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class TextFormat:
    """A text file's encoding and separator, as given by the user. None means to detect it."""

    encoding: str | None = None
    separator: str | None = None

    @property
    def delimiter(self) -> str | None:
        """The separator as one character. The user may have named it, as "tab"."""
        if self.separator is None:
            return None
        delimiter = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise InputError(f"--separator is one character, tab or space, not {delimiter!r}.")
        return delimiter

    def refuse(self, name: object, kind: str, *, is_text: bool = False) -> None:
        """Raise if a separator was given, or an encoding for a source that is not text."""
        if self.separator is not None:
            raise InputError(f"--separator cannot apply to {name}, which is {kind}.")
        if self.encoding is not None and not is_text:
            raise InputError(f"--encoding cannot apply to {name}, which is {kind}.")


AUTO_DETECT = TextFormat()


def printable(text: str) -> str:
    """The text with its control characters escaped, so that a terminal will not act on them."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def fold(text: str) -> str:
    """A column's name as it is compared: without case, extra spaces or variant accents."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def is_total(cell: str) -> bool:
    """Whether a cell is the word that starts a spreadsheet's row of totals."""
    return re.fullmatch(r"(grand )?totals?:?|sum:?", fold(cell)) is not None


def strip_code_fence(text: str) -> str:
    """Blank the ``` lines around text that was copied from Markdown. Line numbers stay the same."""
    opening = re.match(r"\s*```\w*", text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


def unpacked_name(path: Path) -> Path:
    """The name of the file inside an archive. Any other file keeps its own name."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                return Path(_only_member(path, archive))
        except (OSError, *ARCHIVE_ERRORS):
            return path  # read_bytes reports the cause
    return path.with_suffix("") if suffix in _DECOMPRESSORS else path


def suffix_of(path: Path) -> str:
    """The suffix that tells the file's format: ".csv" for both a.csv and a.csv.gz."""
    return unpacked_name(path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The file's contents, unpacked. A missing, empty or oversized file raises `InputError`."""
    try:
        data = _read_to_limit(path) if path.stat().st_size <= scaled(LARGEST_FILE) else None
    except (OSError, *ARCHIVE_ERRORS) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: {reason}.") from None
        kind = _ARCHIVE_NAMES[path.suffix.lower()]
        raise InputError(f"{path} is not a whole {kind} archive that can be opened.") from None
    if data is None or len(data) > scaled(LARGEST_FILE):
        raise InputError(f"{path} is larger than the limit of {scaled(LARGEST_FILE) // 10**6} MB.")
    if not data or data.isspace():
        raise InputError(f"{path} is empty.")
    return data


def _read_to_limit(path: Path) -> bytes:
    """Stops one byte past the limit, so that a small archive cannot fill the memory."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_only_member(path, archive)) as file:
            return file.read(scaled(LARGEST_FILE) + 1)
    with _DECOMPRESSORS.get(suffix, open)(path, "rb") as file:
        return bytes(file.read(scaled(LARGEST_FILE) + 1))


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    """The archive's one file, not counting the hidden ones that macOS adds."""
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    visible = [name for name in files if not Path(name).name.startswith(".")]
    if not visible:
        raise InputError(f"{path} is an empty zip archive.")
    if len(visible) > 1:
        raise InputError(
            f"{path} is a zip archive of {count_of(len(visible), 'file')}: {some_of(visible)}. "
            "Unpack it, and name the file to read."
        )
    return visible[0]


def read_text(path: Path, encoding: str | None = None, notes: list[str] | None = None) -> str:
    """The file's text. Without an `encoding`, it must be UTF-8, UTF-16 or Windows-1252.

    For the last two, a note is appended to `notes`.
    """
    data = read_bytes(path)
    if suffix_of(path) in (".xlsx", ".parquet"):
        raise InputError(f"{path} must be a text file here. Save it as CSV.")
    if suffix_of(path) == ".npz":
        raise InputError(f"{path} holds NumPy arrays, and a table is needed here. Save it as CSV.")
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {kind}, not text.")
    if encoding is not None:
        return _decode_as(path, data, encoding)

    from bs4.dammit import UnicodeDammit

    # A byte-order mark decides. Otherwise, the first of these that decodes the whole file does.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    found = str(decoded.original_encoding)
    is_supported = found == "utf-8" or found in _OTHER_ENCODINGS
    if not is_supported or decoded.contains_replacement_characters or _is_binary(text):
        raise InputError(
            f"{path} is a binary file, or not UTF-8, UTF-16 or Windows-1252 text. If it has "
            "another encoding, name it with --encoding."
        )
    if notes is not None and found in _OTHER_ENCODINGS:
        notes.append(
            f"{path} is not UTF-8, and was read as {_OTHER_ENCODINGS[found]}. If letters look "
            "wrong, give --encoding."
        )
    return text


def _decode_as(path: Path, data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1250 or gbk.") from None
    except ValueError:
        text = None
    if text is None or _is_binary(text):
        raise InputError(f"{path} is not {encoding} text. Give another --encoding.")
    return text


def _is_binary(text: str) -> bool:
    return any(character in text for character in _CONTROL_CHARACTERS)  # faster than a regex
