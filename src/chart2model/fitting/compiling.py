"""For loops that numpy cannot express. numba is slow to load, so import the modules that use this lazily."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiled on first use and kept on disk. Sums may be reordered, which lets them use vector instructions."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath={"reassoc"}, error_model="numpy")(function))
