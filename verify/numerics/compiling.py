"""Compiling loops with numba."""

from collections.abc import Callable
from typing import Any

from numba import njit

# No fastmath: it would let freshly compiled code round differently from cached code, and a seed give two results.
OPTIONS = {"error_model": "numpy"}


def compiled(function: Callable[..., Any]) -> Any:
    """The compiled function, which is cached on disk if numba finds a folder that it can write in."""
    try:
        return njit(function, cache=True, **OPTIONS)
    except RuntimeError:  # numba has no other way to say that there is no such folder
        return njit(function, **OPTIONS)
