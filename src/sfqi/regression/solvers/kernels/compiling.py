"""The decorators that compile kernels with Numba, and cache them on disk."""

import logging
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: Any = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
INNER: Any = OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# To pass to a routine, which Numba would compile once more for a literal 0.
ZERO: Any = np.int64(0)
SOURCES = sorted(Path(__file__).parent.glob("*.py"))
DIGEST = sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:12]


class CompilingNotice(event.Listener):
    """Explains the wait, once a process. Unless logging is set up, it goes to standard error."""

    is_given = False

    def on_start(self, started: Any) -> None:
        if not self.is_given and started.data["dispatcher"].__qualname__.endswith(DIGEST):
            self.is_given = True
            logging.getLogger("sfqi").warning(
                "sfqi: compiling the solvers, which takes some seconds on first use"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", CompilingNotice())


def kernel(function: Function) -> Function:
    """For a function that Python calls."""
    # Numba files its cache by name, and would miss a change to a callee in another file.
    function.__qualname__ += f"_{DIGEST}"
    try:
        return njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # No folder for the cache can be written.
        return njit(**OPTIONS)(function)


def routine(function: Function) -> Function:
    """For a function that only compiled code calls. It is cached as part of its callers."""
    return njit(**INNER)(function)
