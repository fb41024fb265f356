"""Reads Hermes's SQLite databases while it writes them: no lock, no copy, no file changed or left behind."""

from __future__ import annotations

import marshal
import os
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from killtrace.errors import InputError, cause_of

_LOCKLESS_VFS = "win32-none" if os.name == "nt" else "unix-none"
_TIME_LIMIT_S = 120
_RETRIES, _PAUSE_S = 5, 0.005


def query(path: Path, sql: str) -> list[dict[str, Any]]:
    """The rows, with those still in the write-ahead log. The InputError for a failure holds only the cause."""
    for _ in range(_RETRIES):
        before = _last_written(path)
        try:
            return _read(path, sql)
        except InputError:
            # With no lock, a read can meet a page that Hermes is halfway through writing.
            time.sleep(_PAUSE_S)
            if _last_written(path) == before:
                raise
    return _read(path, sql)


def columns(path: Path, table: str) -> set[str]:
    """Empty if there is no such table."""
    quoted = table.replace("'", "''")
    return {row["name"] for row in query(path, f"SELECT name FROM pragma_table_info('{quoted}')")}


def _last_written(path: Path) -> list[tuple[int, int]]:
    marks = []
    for file in (path, path.with_name(f"{path.name}-wal")):
        with suppress(OSError):
            status = file.stat()
            marks.append((status.st_mtime_ns, status.st_size))
    return marks


def _read(path: Path, sql: str) -> list[dict[str, Any]]:
    import sqlite3

    from killtrace.home import wal_reader

    try:
        real = path.resolve(strict=True)
        if not real.is_file():
            raise InputError("not a regular file")
        if wal_reader.has_log(str(real)):
            return _read_with_log(real, sql)
        with closing(sqlite3.connect(f"{real.as_uri()}?immutable=1&mode=ro", uri=True)) as connection:
            return wal_reader.fetch(connection, sql)
    # pathlib reports a symlink loop as RuntimeError before Python 3.13.
    except (OSError, RuntimeError, sqlite3.Error) as error:
        raise InputError(cause_of(error)) from error


def _read_with_log(path: Path, sql: str) -> list[dict[str, Any]]:
    import subprocess  # slow to import, and seldom needed

    from killtrace.home import wal_reader

    # A child process, because only one that exits can drop its connection without SQLite tidying the log away.
    uri = f"{path.as_uri()}?mode=ro&vfs={_LOCKLESS_VFS}"
    command = [sys.executable, "-I", "-S", wal_reader.__file__, str(path), uri, sql]
    try:
        answer = marshal.loads(subprocess.run(command, capture_output=True, check=True, timeout=_TIME_LIMIT_S).stdout)
    except subprocess.SubprocessError as error:
        raise InputError("its write-ahead log could not be read") from error
    if isinstance(answer, str):
        raise InputError(answer)
    return list(answer)
