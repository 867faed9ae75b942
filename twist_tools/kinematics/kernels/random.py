"""Random numbers that are the same on every run and every machine."""

import cython

from twist_tools.spatial.kernels.decorator import kernel


@kernel
def next_uniform(state: cython.p_ulonglong) -> float:
    """Return the next number in [0, 1) of a linear congruential generator."""
    multiplier: cython.ulonglong = 6364136223846793005  # Knuth's, for 64 bits
    state[0] = state[0] * multiplier + 1
    return cython.cast(cython.double, state[0] >> 11) / 9007199254740992.0
