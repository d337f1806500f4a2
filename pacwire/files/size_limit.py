"""Lets a site raise or lower the readers' size limits to suit its own machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The memory in which a file at the usual limits can be read as text.
MEMORY_FOR_USUAL_LIMITS = 4e9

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
