"""Compiling a loop with numba, once for each installation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function with numba, and cache the machine code on disk.

    The cache notices changes only to the function's own file, so a kernel must not call a kernel
    in another file.
    """
    return cast(_Function, numba.njit(cache=True, nogil=True)(function))
