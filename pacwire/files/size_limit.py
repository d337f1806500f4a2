"""Lets a site raise or lower the readers' size limits to suit its own machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pacwire.errors import InputError

# The memory in which a file at the usual limits can be read as text.
MEMORY_FOR_USUAL_LIMITS = 4e9
# A trial holds about four copies of its examples.
MOST_BYTES_OF_NUMBERS = 10**9
FLOAT32_BYTES = 4

_scale = ContextVar("scale", default=1.0)


def scaled(limit: int) -> int:
    """The limit on a file's bytes or cells that is in force, given the usual one."""
    return int(limit * _scale.get())


@contextmanager
def limits_for_memory(memory: float) -> Iterator[None]:
    """Inside the block, the limits are in proportion to this many bytes of memory."""
    token = _scale.set(memory / MEMORY_FOR_USUAL_LIMITS)
    try:
        yield
    finally:
        _scale.reset(token)


def check_numbers(source: object, count: int, bytes_each: int = FLOAT32_BYTES) -> None:
    """Refuse too many numbers. Narrow ones count as the 32-bit floats that they will become."""
    size = count * max(bytes_each, FLOAT32_BYTES)
    if size > (limit := scaled(MOST_BYTES_OF_NUMBERS)):
        raise InputError(
            f"{source} would take {size / 1e9:,.3g} GB, and the limit is {limit / 1e9:,.3g} GB. "
            "To go ahead, raise limits.memory_gb to four times that size."
        )
