"""The files: one JSON line per event, a file per process, and a folder of bounded size."""

from __future__ import annotations

import json
import os
import queue
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

FOLDER = Path("logs", "killtrace")
PATTERN = "recording*.jsonl"

MAX_FILE_BYTES = 1 << 20
MAX_TOTAL_BYTES = 16 << 20
MAX_FILES = 1000

MAX_WAIT_S = 0.1
MAX_BACKLOG = 1000

# A container gives each of its restarts the same pid.
_INSTANCE = os.urandom(3).hex()


class Journal:
    """Writes on a thread of its own, so that a stalled disk cannot stall a call.

    The caller waits for its line, briefly: a process that freezes or is killed next has still left it behind.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._writers: dict[int, _Writer] = {}

    @property
    def started(self) -> bool:
        return os.getpid() in self._writers

    def write(self, event: str, fields: dict[str, Any], settings: dict[str, Any] | None = None) -> None:
        """Append an event, after a `process` event if `settings` are new to the file."""
        pid = os.getpid()
        # By pid, because a forked child inherits this object but not its thread.
        if pid not in self._writers:
            writer = _Writer(self.folder)
            if self._writers.setdefault(pid, writer) is writer:
                writer.start()
        self._writers[pid].submit(_Entry(event, fields, settings))


class _Entry:
    def __init__(self, event: str, fields: dict[str, Any], settings: dict[str, Any] | None) -> None:
        now = time.time()
        self.stamp = {
            "t": round(now, 3),
            "utc_offset_s": time.localtime(now).tm_gmtoff,
            "pid": os.getpid(),
            "instance": _INSTANCE,
        }
        self.settings = settings
        self.line = self.encode(event, fields)
        self.written = threading.Event()

    def encode(self, event: str, fields: dict[str, Any]) -> bytes:
        record = {"killtrace": 1, "event": event, **self.stamp, **fields}
        return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"


class _Writer(threading.Thread):
    def __init__(self, folder: Path) -> None:
        super().__init__(name="killtrace-recorder", daemon=True)
        self._folder = folder
        self._backlog: queue.SimpleQueue[_Entry] = queue.SimpleQueue()
        self._overdue: _Entry | None = None
        self._file: Path | None = None
        self._settings: dict[str, Any] | None = None
        self._settings_in_file: dict[str, Any] | None = None

    def submit(self, entry: _Entry) -> None:
        if self._backlog.qsize() >= MAX_BACKLOG:
            return
        self._backlog.put(entry)
        overdue = self._overdue
        if (overdue is None or overdue.written.is_set()) and not entry.written.wait(MAX_WAIT_S):
            self._overdue = entry

    def run(self) -> None:
        while True:
            entry = self._backlog.get()
            with suppress(Exception):
                self._store(entry)
            entry.written.set()

    def _store(self, entry: _Entry) -> None:
        self._settings = entry.settings or self._settings
        room = MAX_FILE_BYTES - len(entry.line)
        if self._file is None or not self._file.exists() or self._file.stat().st_size > room:
            self._file = self._begin_file()
            self._settings_in_file = None
        if self._settings and self._settings != self._settings_in_file:
            _append(self._file, entry.encode("process", self._settings))
            self._settings_in_file = self._settings
        _append(self._file, entry.line)

    def _begin_file(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        _prune(self._folder)
        return self._folder / f"recording-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{os.getpid()}.jsonl"


def _append(file: Path, line: bytes) -> None:
    # Opened for each line: Windows cannot delete an open file, and another process may need to.
    with file.open("ab", buffering=0) as stream:
        written = stream.write(line)
        if written < len(line):
            stream.truncate(stream.tell() - written)
            raise OSError("the disk is full")


def _prune(folder: Path) -> None:
    """Make room for one more full file."""
    files = []
    for file in folder.glob(PATTERN):
        with suppress(OSError):
            status = file.stat()
            files.append((status.st_mtime_ns, file, status.st_size))
    total = MAX_FILE_BYTES
    for count, (_, file, size) in enumerate(sorted(files, reverse=True), start=2):
        total += size
        if total > MAX_TOTAL_BYTES or count > MAX_FILES:
            with suppress(OSError):
                file.unlink()
