"""The hook through which a solver asks whether a configuration is allowed."""

from typing import Any

import cython

from twist_tools.spatial.kernels.decorator import kernel

# `test` is a kernel (context: p_void, q: p_double) -> bint, or NULL to allow everything.
Validity: Any = cython.struct(test=cython.p_void, context=cython.p_void)
ValidityPointer: Any = cython.typedef(cython.pointer(Validity))


@cython.cfunc
@cython.inline
def validity_in(snapshot: Any) -> Validity:
    """Return the hook of a scene's snapshot, which must outlive its use, or that for None."""
    if snapshot is None:
        return Validity(cython.NULL, cython.NULL)
    packed: bytes = snapshot.validity
    return cython.cast(ValidityPointer, cython.cast(cython.p_char, packed))[0]


@kernel
def is_allowed(validity: Validity, q: cython.p_double) -> cython.bint:
    if not validity.test:
        return True
    return cython.cast("bint (*)(void*, double*) noexcept nogil", validity.test)(
        validity.context, q
    )
