"""How the engine's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
# numba compiles a function again for each type that it is given, and the literal 0 is a type of its own.
int64 = cast(Callable[[Any], int], numba.int64)


def compiled(function: Function) -> Function:
    """Compiled on first use and kept on disk. It releases the interpreter lock, so threads can share the work."""
    return cast(Function, numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True)(function))


def inner(function: Function) -> Function:
    """Only compiled code may call it, which saves compiling a way in from Python."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """For small steps of inner loops, where passing the arrays would cost more than the work."""
    return cast(Function, numba.njit(inline="always")(function))
