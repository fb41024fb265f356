"""A file's blocks a second time, for a file too large to hold."""

from __future__ import annotations

import io
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import IO

from killtrace.ingest.blocks import GZIP, is_verbatim, read_blocks

_HELD_BYTES = 32 << 20


@dataclass(frozen=True)
class Region:
    """A block that is still on disk, of which only the slices asked for are read."""

    file: IO[bytes]
    start: int

    def __getitem__(self, span: slice[int, int, None]) -> bytes:
        self.file.seek(self.start + span.start)
        return self.file.read(span.stop - span.start)


Rereader = Callable[[Sequence[int]], Iterator[bytes | Region]]
"""Given the sizes that the blocks had, yields the blocks."""


def rereader(stream: io.BufferedReader) -> Rereader | None:
    """None if the file is small enough to hold. It stays open, so that a rotation meanwhile changes nothing."""
    head = stream.peek(3)
    if os.fstat(stream.fileno()).st_size < (_HELD_BYTES // 16 if head.startswith(GZIP) else _HELD_BYTES):
        return None
    descriptor = os.dup(stream.fileno())

    def again(sizes: Sequence[int]) -> Iterator[bytes | Region]:
        with open(descriptor, "rb", closefd=False) as copy:
            copy.seek(0)
            if is_verbatim(head):
                yield from (Region(copy, start) for start in accumulate(sizes[:-1], initial=0))
            else:
                yield from read_blocks(copy, lambda size: None)

    weakref.finalize(again, os.close, descriptor)
    return again
