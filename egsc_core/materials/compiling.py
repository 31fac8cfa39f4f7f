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
# Passing a kernel its tuples of arrays can cost more than its work, so some are compiled in place.
_inlining = njit(
    cache=True, error_model="numpy", nogil=True, _nrt=False, forceinline=True, fastmath={"contract"}
)

Decorator = Callable[[Callable[..., Any]], Any]


def compilers(*others: Path) -> tuple[Decorator, Decorator, Decorator]:
    """Ordinary, lean and inlined, for kernels that may call the materials' and those in `others`."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in (*_SOURCES, *others))).hexdigest()[:10]

    def stamped(compiler: Decorator) -> Decorator:
        def decorate(function: Callable[..., Any]) -> Any:
            function.__qualname__ += f"_{digest}"
            return compiler(function)

        return decorate

    return stamped(kernels.kernel), stamped(kernels.lean_kernel), stamped(_inlining)


kernel, lean_kernel, inlined_kernel = compilers()
