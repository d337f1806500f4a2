"""Turns an exception in a protocol's code into one message that shows the author's own line."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pacwire.errors import ProtocolError
from pacwire.runtime.sources import is_users


class LocatedError(ProtocolError):
    """An error whose message already says where it happened."""


@contextmanager
def error_context(where: str, arrays: Sequence[str] = ()) -> Iterator[None]:
    """Re-raise any exception from the block as a ProtocolError that says where it happened."""
    try:
        yield
    except Exception as error:
        raise add_context(error, where, arrays) from error


def add_context(error: Exception, where: str, arrays: Sequence[str] = ()) -> ProtocolError:
    """Describe an exception by the party or step (`where`) and the last line of the user's code.

    `arrays` names the setting's arrays, because NumPy does not say which array was read-only.
    """
    if isinstance(error, LocatedError):
        return error
    cause = str(error) if isinstance(error, ProtocolError) else f"{type(error).__name__}: {error}"
    if isinstance(error, ValueError) and "read-only" in cause:
        named = f" ({', '.join(arrays)})" if arrays else ""
        cause += f". The setting's arrays{named} cannot be changed: change a copy."
    # Compiled extensions report made-up relative paths to .pyx files.
    frames = [f for f in traceback.extract_tb(error.__traceback__) if ".pyx" not in f.filename]
    own = [frame for frame in frames if is_users(frame.filename)]
    if not own:
        return LocatedError(f"{where}: {cause}")
    line = f"\n    {own[-1].line}" if own[-1].line else ""
    return LocatedError(
        f"{where}: {cause}\n  {own[-1].filename}, line {own[-1].lineno}, in {own[-1].name}{line}"
    )
