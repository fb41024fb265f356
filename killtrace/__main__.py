"""The `killtrace` program: the command line, in a process that is ours to tune."""

import gc
import os
import sys
from contextlib import suppress

from killtrace.cli import main


def trim_overheads() -> None:
    # A command's objects stay alive until it ends, so collecting among them frees nothing.
    gc.set_threshold(1_000_000)
    # pydantic would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # polars's allocator then reuses what any thread has lately freed, instead of mapping fresh memory.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,dirty_decay_ms:5000")


def run() -> None:
    trim_overheads()
    try:
        main(prog_name="killtrace")
    except SystemExit as ending:
        # Unloading the libraries would take a tenth of a short command's time. Python reports a failed flush itself.
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(int(ending.code or 0))
        raise


if __name__ == "__main__":
    run()
