"""Compiling kernels that call one another across files.

Numba's cache notices a change only in a kernel's own file, and would go on running an old callee. Its cache
files are named after the kernel, so each name here carries a digest of every file involved.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from egsc_core.formula import kernels

_SOURCES = [
    Path(kernels.__file__),
    *(Path(__file__).with_name(f"{name}.py") for name in ("stress_update", "softening", "driver")),
]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:10]


def _stamped(compiler: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_DIGEST}"
        return compiler(function)

    return decorate


# Passing a kernel its tuples of arrays costs more than a law's evaluation, so that one is compiled in place.
inlined_kernel = _stamped(njit(cache=True, error_model="numpy", nogil=True, _nrt=False, forceinline=True))
kernel, lean_kernel = _stamped(kernels.kernel), _stamped(kernels.lean_kernel)
