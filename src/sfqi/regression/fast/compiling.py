"""The decorators that compile kernels with Numba, and cache them on disk."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: Any = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
INNER: Any = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# To pass to a routine, which Numba would compile once more for a literal 0.
ZERO: Any = np.int64(0)
SOURCES = sorted(Path(__file__).parent.glob("*.py"))
DIGEST = sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()


class FolderCache(FunctionCache):
    """Numba's own cache misses a change to a callee in another file."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), DIGEST)


def kernel(function: Function) -> Function:
    """For a function that Python calls."""
    compiled: Any = njit(**OPTIONS)(function)
    compiled._cache = FolderCache(function)
    return compiled


def routine(function: Function) -> Function:
    """For a function that only compiled code calls. It is cached as part of its callers."""
    return njit(**INNER)(function)


def leaf(function: Function) -> Function:
    """For a routine that allocates nothing. Counting references costs more than its arithmetic."""
    return njit(**INNER | {"_nrt": False})(function)
