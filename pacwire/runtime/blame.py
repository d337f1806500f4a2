"""Turns an exception in a protocol's code into one message that shows the author's own line."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pacwire import center, players, protocol
from pacwire.errors import ProtocolError

_NOT_THE_USERS = (
    Path(__file__).resolve().parents[1],
    *(Path(package.__path__[0]).resolve() for package in (center, players, protocol)),
    Path(sysconfig.get_path("stdlib")).resolve(),
)


def is_users(filename: str) -> bool:
    """Whether a source file is neither pacwire's nor installed with Python."""
    path = Path(filename).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    own = any(path.is_relative_to(folder) for folder in _NOT_THE_USERS)
    return not (installed or own or filename.startswith(("<frozen", "<string")))


class Blamed(ProtocolError):
    """Already says where it happened."""


@contextmanager
def blamed(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise blame(error, where) from error


def blame(error: Exception, where: str) -> ProtocolError:
    if isinstance(error, Blamed):
        return error
    cause = str(error) if isinstance(error, ProtocolError) else f"{type(error).__name__}: {error}"
    # Compiled extensions report made-up relative paths to .pyx files.
    frames = [f for f in traceback.extract_tb(error.__traceback__) if ".pyx" not in f.filename]
    own = [frame for frame in frames if is_users(frame.filename)]
    if not own:
        return Blamed(f"{where}: {cause}")
    line = f"\n    {own[-1].line}" if own[-1].line else ""
    return Blamed(
        f"{where}: {cause}\n  {own[-1].filename}, line {own[-1].lineno}, in {own[-1].name}{line}"
    )
