"""Runs one query. As a script, it is the child process that reads a database with a write-ahead log."""

from __future__ import annotations

import marshal
import os
import sqlite3
import sys


def has_log(database: str) -> bool:
    try:
        return os.stat(f"{database}-wal").st_size > 0  # noqa: PTH116 (importing pathlib would slow the child)
    except FileNotFoundError:
        return False


def fetch(connection: sqlite3.Connection, sql: str) -> list[dict[str, object]]:
    connection.text_factory = lambda data: data.decode(errors="replace")
    try:
        cursor = connection.execute(sql)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in cursor]
    except UnicodeDecodeError as error:
        # SQLite's own message quotes the damaged schema.
        raise sqlite3.DatabaseError("malformed database schema") from error


def _main(database: str, uri: str, sql: str) -> None:
    answer: object
    try:
        # Hermes may have removed the log while this process started, and SQLite would then create one.
        connection = sqlite3.connect(uri if has_log(database) else f"{uri}&immutable=1", uri=True)
        # In exclusive mode SQLite indexes the log in memory, not in a -shm file; the URI's VFS takes no real lock.
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")
        answer = fetch(connection, sql)
    except sqlite3.Error as error:
        answer = str(error)
    sys.stdout.buffer.write(marshal.dumps(answer))
    sys.stdout.buffer.flush()
    # Closing the connection would try a checkpoint, and could delete the log from under Hermes.
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
