"""A user's file as bytes or text, or a message that says why not."""

import gzip
import re
import unicodedata
import zlib
from dataclasses import dataclass
from pathlib import Path

from pacwire.errors import InputError

LARGEST_FILE = 200 * 10**6
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive (an Excel workbook is one: name it .xlsx)",
    b"\x1f\x8b": "a gzip archive (name it .gz)",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (save it as .xlsx)",
    b"%PDF": "a PDF",
    b"PAR1\x15": "a Parquet file (name it .parquet)",
}
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19]")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ENCODING_NAMES = {"utf_16": "UTF-16", "cp1252": "Windows-1252"}


@dataclass(frozen=True)
class Saved:
    """How the user says that a text file was saved."""

    encoding: str | None = None
    separator: str | None = None

    @property
    def delimiter(self) -> str | None:
        if self.separator is None:
            return None
        delimiter = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
        if len(delimiter) != 1 or delimiter in '"\r\n':
            raise InputError(f"--separator is one character, tab or space, not {delimiter!r}.")
        return delimiter

    def refuse(self, name: object, kind: str, *, is_text: bool = False) -> None:
        """For a source that has no separator, and perhaps no encoding."""
        unused = {"--separator": self.separator, "--encoding": None if is_text else self.encoding}
        for option in (option for option, value in unused.items() if value is not None):
            raise InputError(f"{option} cannot apply to {name}, which is {kind}.")


AS_USUAL = Saved()


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def fold(text: str) -> str:
    """Text as it is compared: letter case, spacing and the spelling of accents are ignored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def unpacked(path: Path) -> Path:
    """The name that says what a file holds."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix_of(path: Path) -> str:
    return unpacked(path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    opener = open if unpacked(path) == path else gzip.open
    try:
        with opener(path, "rb") as file:
            data = file.read(LARGEST_FILE + 1) if path.stat().st_size <= LARGEST_FILE else None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a whole gzip archive.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if data is None or len(data) > LARGEST_FILE:
        raise InputError(f"{path} is larger than the limit of {LARGEST_FILE // 10**6} MB.")
    if not data.strip():
        raise InputError(f"{path} is empty.")
    return bytes(data)


def read_text(path: Path, encoding: str | None = None, notes: list[str] | None = None) -> str:
    """With no `encoding` it is UTF-8, UTF-16 or Windows-1252, and the last two earn a note."""
    from charset_normalizer import from_bytes

    data = read_bytes(path)
    if suffix_of(path) in (".xlsx", ".parquet"):
        raise InputError(f"{path} must be a text file here. Save it as CSV.")
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"{path} is {kind}, not text.")
    if encoding is not None:
        return _decoded(path, data, encoding)
    decoded = from_bytes(data, cp_isolation=["utf_8", *_ENCODING_NAMES], threshold=1).best()
    if decoded is None or _CONTROL_CHARACTER.search(text := str(decoded)):
        raise InputError(
            f"{path} is a binary file, or not UTF-8, UTF-16 or Windows-1252 text. Name any other "
            "with --encoding."
        )
    if notes is not None and (name := _ENCODING_NAMES.get(decoded.encoding)):
        notes.append(
            f"{path} is not UTF-8, and was read as {name}. If letters look wrong, give --encoding."
        )
    return text


def _decoded(path: Path, data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8, cp1250 or gbk.") from None
    except ValueError:
        text = None
    if text is None or _CONTROL_CHARACTER.search(text):
        raise InputError(f"{path} is not {encoding} text. Give another --encoding.")
    return text
