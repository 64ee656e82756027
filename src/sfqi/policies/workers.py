"""Threads for the independent parts of a fit."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Self


class Workers:
    """`jobs` threads in all, the caller's included. With one, work is done as it is submitted."""

    def __init__(self, jobs: int) -> None:
        self.pool = ThreadPoolExecutor(jobs - 1) if jobs > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.pool:
            self.pool.shutdown(cancel_futures=True)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        if self.pool:
            return self.pool.submit(copy_context().run, function, *arguments)
        done: Future = Future()
        done.set_result(function(*arguments))
        return done
