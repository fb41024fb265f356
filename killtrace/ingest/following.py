"""Follows a home's logs and recordings as they grow, rotate, are truncated or appear, reading each byte once."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import webencodings

from killtrace.errors import cause_of
from killtrace.recorder.journal import FOLDER

# Hermes rotates a log at 5 MiB. Of a file that has grown by more than this, only the end is parsed.
BACKLOG_BYTES = 16 << 20
_CHUNK_BYTES = 1 << 20
_MAX_LINE_CHARS = 1 << 20
_MARK_BYTES = 256
_FOLLOWED = {
    "logs": re.compile(r"(?:agent|errors|gateway|gui)\.log(?:\.[0-9]+)?"),
    FOLDER.as_posix(): re.compile(r"recording.*\.jsonl"),
}


@dataclass(eq=False)
class Cursor:
    """How far one file has been read. It follows the file through a rename; a truncation begins a new one."""

    name: str
    """Relative to the home."""
    offset: int = 0
    lines: int = 0
    mark: bytes = b""
    """The bytes before `offset`, which tell whether this is still the same text."""
    size: int = -1
    modified: float = 0.0
    unfinished: str = ""
    decoder: webencodings.IncrementalDecoder = field(default_factory=lambda: webencodings.IncrementalDecoder("utf-8"))

    def fits(self, stream: BinaryIO) -> bool:
        stream.seek(self.offset - len(self.mark))
        return stream.read(len(self.mark)) == self.mark


class Piece(NamedTuple):
    """Whole lines that are new."""

    cursor: Cursor
    lines_before: int
    block: bytes


class Follower:
    """Keeps no file open, so that Hermes can rotate them on Windows too."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._cursors: dict[object, Cursor] = {}
        self.problems: dict[str, str] = {}
        """The files and folders that could not be read last time, and why."""

    def read(self, *, to_the_end: bool = False) -> Iterator[Piece]:
        """A last line without its newline is being written, and waits for the next read unless `to_the_end`."""
        known, self._cursors, self.problems = self._cursors, {}, {}
        # Unknown files first: a copy must be recognised before the cursor of its original moves on.
        for key, name, status in sorted(self._listing(), key=lambda file: (file[0] in known, file[1])):
            cursor = known.get(key)
            try:
                if cursor and (cursor.size, cursor.modified) == (status.st_size, status.st_mtime):
                    cursor.name = name
                    continue
                with (self._home / name).open("rb") as stream:
                    if key != _key(os.fstat(stream.fileno()), name):
                        continue  # rotated since it was listed
                    if not (cursor and cursor.fits(stream)):
                        cursor = _resumed(name, stream, known)
                    cursor.name = name
                    yield from _advance(cursor, stream, status.st_size, to_the_end)
                    cursor.size, cursor.modified = status.st_size, status.st_mtime
            except FileNotFoundError:
                continue
            except OSError as error:
                self.problems[name] = cause_of(error)
            finally:
                if cursor:
                    self._cursors[key] = cursor

    def _listing(self) -> Iterator[tuple[object, str, os.stat_result]]:
        for folder, wanted in _FOLLOWED.items():
            try:
                entries = [entry for entry in os.scandir(self._home / folder) if wanted.fullmatch(entry.name)]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.problems[folder] = cause_of(error)
                continue
            for entry in entries:
                with suppress(OSError):
                    if entry.is_file():
                        # On Windows, a directory entry's own status has no inode, and an old size.
                        status, name = os.stat(entry), f"{folder}/{entry.name}"  # noqa: PTH116
                        yield _key(status, name), name, status


def is_running(process: str) -> bool:
    """Whether a recorded process is still a Hermes on this machine. Only Linux says."""
    with suppress(OSError):
        pid = process.partition("-")[0]
        return pid.isdecimal() and b"hermes" in Path("/proc", pid, "cmdline").read_bytes()
    return False


def _key(status: os.stat_result, name: str) -> object:
    return (status.st_dev, status.st_ino) if status.st_ino else name


def _resumed(name: str, stream: BinaryIO, known: dict[object, Cursor]) -> Cursor:
    """From the start, unless the file is a copy of one that has been read, as logrotate's copytruncate makes."""
    stem = name.partition(".log")[0]
    for original in known.values():
        if original.offset and original.name.partition(".log")[0] == stem and original.fits(stream):
            return Cursor(name, original.offset, original.lines, original.mark, unfinished=original.unfinished)
    return Cursor(name)


def _advance(cursor: Cursor, stream: BinaryIO, size: int, to_the_end: bool) -> Iterator[Piece]:
    stream.seek(cursor.offset)
    while chunk := stream.read(max(min(_CHUNK_BYTES, size - cursor.offset), 0)):
        cursor.offset += len(chunk)
        cursor.mark = (cursor.mark + chunk[-_MARK_BYTES:])[-_MARK_BYTES:]
        # A writer that does not append leaves a hole of zeros after a truncation.
        text = cursor.unfinished + cursor.decoder.decode(chunk).replace("\0", "")
        if to_the_end and not cursor.lines and "\n" not in text:
            text = text.replace("\r", "\n")  # saved with carriage returns alone
        cut = len(text) if to_the_end and cursor.offset == size else text.rfind("\n") + 1
        cursor.unfinished = text[cut:][:_MAX_LINE_CHARS]
        before, cursor.lines = cursor.lines, cursor.lines + text.count("\n")
        if cut and size - cursor.offset <= BACKLOG_BYTES:
            yield Piece(cursor, before, text[:cut].encode())
