"""A file as blocks of whole UTF-8 lines, so that memory does not grow with its size."""

from __future__ import annotations

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

import webencodings

from killtrace.errors import cause_of

BLOCK_BYTES = 12 << 20
MAX_LINE_BYTES = 256 << 20
MAX_FILE_BYTES = 8 << 30
# Logs shrink about fifteen times. Only a file made to exhaust its reader comes near this.
MAX_EXPANSION = 200
_ALWAYS_EXPANDED_BYTES = 64 << 20
GZIP = b"\x1f\x8b"
READ_ERRORS = (OSError, EOFError, zlib.error)

Progress = Callable[[int], None]

# Once it has freed a buffer this large, glibc reuses the memory of our blocks instead of mapping each afresh.
bytes(31 << 20)


class Unreadable(Exception):
    """Why a file cannot be read, or read further."""


class PastLimit(Unreadable):
    """The file is larger than anything that Hermes writes."""


def read_blocks(stream: io.BufferedReader, progress: Progress) -> Iterator[bytes]:
    """Whatever precedes damage is yielded before `Unreadable` is raised."""
    counted = _Counted(stream, progress)
    chunks = _expanded(counted) if stream.peek(2).startswith(GZIP) else _plain(counted)
    pending: list[bytes] = []
    total = held = 0
    try:
        for chunk in _as_utf8(chunks):
            total += len(chunk)
            cut = chunk.rfind(b"\n") + 1
            if cut and held + len(chunk) >= BLOCK_BYTES:
                yield b"".join([*pending, chunk[:cut]])
                held = len(chunk) - cut
                pending = [chunk[cut:]] if held else []
            else:
                pending.append(chunk)
                held += len(chunk)
            if held > MAX_LINE_BYTES or total > MAX_FILE_BYTES:
                raise PastLimit(
                    f"larger than the limits: {MAX_FILE_BYTES >> 30} GiB a file, {MAX_LINE_BYTES >> 20} MiB a line"
                )
    except READ_ERRORS as error:
        if held:
            yield b"".join(pending)
        raise Unreadable(f"read only in part: {cause_of(error)}") from error
    if held:
        yield b"".join(pending)


def most_expanded(compressed_bytes: int) -> int:
    return _ALWAYS_EXPANDED_BYTES + MAX_EXPANSION * compressed_bytes


def is_verbatim(head: bytes) -> bool:
    """Whether the blocks of a file that begins so are its very bytes."""
    return not head.startswith((GZIP, codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], progress: Progress) -> None:
        self.stream, self.progress, self.count = stream, progress, 0

    def read(self, size: int = -1) -> bytes:
        data = self.stream.read(size)
        self.count += len(data)
        self.progress(len(data))
        return data


def _plain(counted: _Counted) -> Iterator[bytes]:
    """Looks ahead for a line's end, so that a block is read in one piece and never copied."""
    stream = counted.stream
    while True:
        start = stream.tell()
        stream.seek(start + BLOCK_BYTES)
        size = BLOCK_BYTES + len(stream.readline(BLOCK_BYTES))
        stream.seek(start)
        if not (chunk := counted.read(size)):
            return
        yield chunk


def _expanded(compressed: _Counted) -> Iterator[bytes]:
    total = 0
    with gzip.GzipFile(fileobj=compressed) as stream:
        while chunk := stream.read1(BLOCK_BYTES):
            total += len(chunk)
            if total > most_expanded(compressed.count):
                raise PastLimit(f"expands more than {MAX_EXPANSION} times")
            yield chunk


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    if webencodings.decode(first[:3], "utf-8")[1].name == "utf-8":
        # Left to polars, which replaces bad bytes much faster.
        return chain([first.removeprefix(b"\xef\xbb\xbf")], chunks)
    return (text.encode() for text in webencodings.iter_decode(chain([first], chunks), "utf-8")[0])
