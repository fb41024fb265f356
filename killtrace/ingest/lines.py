"""The text sources of one input: sifts their blocks on threads, numbers the lines, and can find them again."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import polars as pl

from killtrace.ingest import sieve
from killtrace.ingest.blocks import Unreadable
from killtrace.ingest.catalogue import Catalogue
from killtrace.ingest.rereading import Rereader
from killtrace.ingest.threads import WORKERS, pool, side_by_side

# Anything this small may have been wrapped by hand or by a terminal, so all its lines are kept, as a document's are.
PASTE_BYTES = 1 << 20
_PIECE_BYTES = 2 << 20
_LOG_NAME = re.compile(r"(?:agent|errors|gateway|gui)\.log(?:[.-][\w.-]+)?$")


class Numbered(NamedTuple):
    """Some lines of a block, and where the block stands."""

    lines: pl.DataFrame
    source: int
    before: int

    def numbered(self) -> pl.DataFrame:
        line = pl.col("line").cast(pl.Int64) + self.before
        return self.lines.with_columns(source=pl.lit(self.source, pl.Int64), line=line)


class _Piece(NamedTuple):
    source: int
    spans: list[tuple[int, int]]
    """Of line numbers, each without its first."""
    text: bytes


class Lines:
    """Hands the outline of each block to `take`, in order. `routine` lines are fetched by a second pass."""

    def __init__(self, catalogue: Catalogue, take: Callable[[Numbered], None]) -> None:
        self._catalogue, self._take = catalogue, take
        self.pastes: set[int] = set()
        self.log_files: set[int] = set()
        """Sources as Hermes wrote them, where a line without a header only continues the record before it."""
        self.counts: dict[int, int] = {}
        self._working: deque[tuple[int, Future[sieve.Sifted]]] = deque()
        self._held: dict[int, list[bytes]] = {}
        self._again: dict[int, Rereader] = {}
        self._layouts: dict[int, list[tuple[int, pl.Series]]] = {}
        """For each block, the lines before it and its lines' offsets."""

    def add(self, source: int, name: str, blocks: Iterator[bytes], again: Rereader | None) -> None:
        """The blocks are held unless `again` gives them. What precedes an error is kept."""
        first = self._classify(source, name, next(blocks, b""))
        is_paste = source in self.pastes
        sift = sieve.every_line if is_paste else partial(sieve.outline, self._catalogue, source in self.log_files)
        if again:
            self._again[source] = again
        for block in chain([first], blocks):
            if not (again or is_paste):
                self._held.setdefault(source, []).append(block)
            self._working.append((source, pool().submit(sift, block)))
            self.settle(WORKERS)

    def settle(self, unfinished: int = 0) -> None:
        """Waits until only so many blocks are still being sifted."""
        while len(self._working) > unfinished:
            source, future = self._working.popleft()
            offsets, lines = future.result()
            before = self.counts.get(source, 0)
            self.counts[source] = before + len(offsets) - 1
            self._layouts.setdefault(source, []).append((before, offsets))
            self._take(Numbered(lines, source, before))

    def routine(self, gaps: pl.DataFrame) -> list[pl.DataFrame]:
        """The routine lines of each `source` that lie between its lines `after` and `before`, in file order."""

        def sift(piece: _Piece) -> pl.DataFrame:
            lines = sieve.split_lines(piece.text)
            numbers = _numbers(piece.spans).head(lines.height)
            return sieve.routine(
                self._catalogue, lines.with_columns(source=pl.lit(piece.source, pl.Int64), line=numbers)
            )

        pieces = (
            piece
            for (source,), ranges in gaps.partition_by("source", as_dict=True).items()
            for piece in self._cut_out(source, ranges["after"].to_list(), ranges["before"].to_list())
        )
        return side_by_side(sift, pieces)

    def _cut_out(self, source: int, afters: list[int], befores: list[int]) -> Iterator[_Piece]:
        """The lines between each pair."""
        layout = self._layouts.get(source, [])
        again = self._again.get(source)
        blocks = again([offsets[-1] for _, offsets in layout]) if again else self._held.get(source, [])
        spans: list[tuple[int, int]] = []
        pieces = bytearray()
        # The first pass has already reported any damage.
        with suppress(Unreadable, OSError):
            for (before, offsets), block in zip(layout, blocks, strict=False):
                last = before + len(offsets) - 1
                touching = slice(bisect_right(befores, before + 1), bisect_left(afters, last))
                inside = [
                    (max(a, before), min(b - 1, last)) for a, b in zip(afters[touching], befores[touching], strict=True)
                ]
                bounds = offsets.gather([line - before for pair in inside for line in pair]).to_list()
                pieces += b"".join(block[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
                spans += inside
                if len(pieces) > _PIECE_BYTES:
                    yield _Piece(source, spans, bytes(pieces))
                    spans, pieces = [], bytearray()
        if spans:
            yield _Piece(source, spans, bytes(pieces))

    def _classify(self, source: int, name: str, block: bytes) -> bytes:
        head = block[: 1 << 16].decode(errors="replace").split("\n")
        if _LOG_NAME.search(name) and len(head) > 1 and pl.Series(head).str.contains(self._catalogue.record).any():
            self.log_files.add(source)
        elif len(block) <= PASTE_BYTES or pl.Series(head[:1]).str.contains(self._catalogue.title).any():
            self.pastes.add(source)
            return re.sub(rb"\r(?!\r?\n)", b"\n", block)
        return block


def _numbers(spans: Iterable[tuple[int, int]]) -> pl.Series:
    pairs = pl.DataFrame(spans, schema=["after", "last"], orient="row")
    return pairs.select(pl.int_ranges(pl.col("after") + 1, pl.col("last") + 1).explode().drop_nulls()).to_series()
