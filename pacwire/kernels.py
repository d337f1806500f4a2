"""Compiling a loop with numba, once for each installation."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """numba's cache notices changes to one file only, so kernels call none in another file."""
    return cast(_Function, numba.njit(cache=True, nogil=True)(function))
