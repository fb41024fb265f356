"""Puts a second core to work while the first imports: fresh memory is slow to map, and polars reuses what it frees."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

# Hermes keeps this much of its log by default.
_HOME_BYTES = 20 << 20
_LEAST_BYTES, _MOST_BYTES = 10 << 20, 170 << 20


def map_memory_for(paths: Sequence[str]) -> None:
    size = 0 if paths else _HOME_BYTES
    for path in map(Path, paths):
        with suppress(OSError, ValueError):
            size += _HOME_BYTES if path.is_dir() else path.stat().st_size
    if (needed := min(2 * size, _MOST_BYTES)) >= _LEAST_BYTES:
        import polars as pl

        Thread(target=lambda: pl.int_range(needed // 8, dtype=pl.Int64, eager=True)).start()
