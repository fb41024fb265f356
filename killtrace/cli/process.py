"""Savings that only a process of our own may make. Together they are a fifth of a short command's time."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")


def trim_overheads() -> None:
    # A command's objects stay alive until it ends, so collecting among them frees nothing.
    gc.set_threshold(1_000_000)
    # pydantic would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # polars's allocator then reuses what any thread has lately freed, instead of mapping fresh memory.
    reuse = "narenas:1,oversize_threshold:0,lg_extent_max_active_fit:32,dirty_decay_ms:5000"
    os.environ.setdefault("_RJEM_MALLOC_CONF", reuse)


def on_roomy_stack(work: Callable[[], T]) -> T:
    """Python maps memory for each call that outgrows its stack, and unmaps it on return. A huge frame leaves room."""

    def huge_frame() -> T:
        return work()

    huge_frame.__code__ = huge_frame.__code__.replace(co_stacksize=1 << 15)
    return huge_frame()


@contextmanager
def quick_exit() -> Iterator[None]:
    """Ends the process without unloading its libraries, unless output fails to flush, which Python then reports."""
    try:
        yield
    except SystemExit as ending:
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(int(ending.code or 0))
        raise
