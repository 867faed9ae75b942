"""The decorator that marks a C-level function."""

from typing import Any


def kernel(function: Any) -> Any:
    """Mark a function that touches no Python object and cannot raise.

    The build compiles it as `cdef inline ... noexcept nogil` (see building/kernels.py).
    """
    return function
