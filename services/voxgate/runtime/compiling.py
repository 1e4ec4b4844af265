"""Compiles the few loops that NumPy cannot express, or expresses at many times the cost."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Sums may be reordered and fused, but infinities and NaN keep their meaning: failing closed rests on them.
_LIBERTIES = {"reassoc", "contract", "nsz", "arcp"}


def compiled(loop: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """It is compiled at its first call, kept on disk, and runs without the interpreter's lock."""
    native: Callable[Arguments, Result] = numba.njit(
        loop, cache=True, nogil=True, fastmath=_LIBERTIES, error_model="numpy"
    )
    return native
