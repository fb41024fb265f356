"""The threads that read logs. polars releases the interpreter while it works, so they run side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from threading import current_thread
from typing import TypeVar

WORKERS = 4
_AHEAD = 2 * WORKERS
_NAME = "killtrace-reader"

T = TypeVar("T")
R = TypeVar("R")


@cache
def pool() -> ThreadPoolExecutor:
    """One for the process, since polars compiles each pattern once for each thread."""
    return ThreadPoolExecutor(WORKERS, _NAME)


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """One of the pool's own threads does the work itself, or all of them could end up waiting."""
    if current_thread().name.startswith(_NAME):
        return list(map(work, items))
    futures: list[Future[R]] = []
    for item in items:
        # Items are made only as fast as they are used, since they may be large.
        if len(futures) >= _AHEAD:
            wait([futures[-_AHEAD]])
        futures.append(pool().submit(work, item))
    return [future.result() for future in futures]
