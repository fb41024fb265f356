"""The text sources of one input: sifts their blocks on threads, numbers the lines, and can find them again."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator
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


class _Block(NamedTuple):
    before: int
    size: int
    places: pl.DataFrame


class _Piece(NamedTuple):
    source: int
    stretches: pl.DataFrame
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
        self._blocks: dict[int, list[_Block]] = {}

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
            self.settle(WORKERS - 1)

    def settle(self, unfinished: int = 0) -> None:
        """Waits until only so many blocks are still being sifted."""
        while len(self._working) > unfinished:
            source, future = self._working.popleft()
            sifted, before = future.result(), self.counts.get(source, 0)
            self.counts[source] = before + sifted.line_count
            self._blocks.setdefault(source, []).append(_Block(before, sifted.size, sifted.places))
            self._take(Numbered(sifted.lines, source, before))

    def routine(self, gaps: pl.DataFrame) -> list[pl.DataFrame]:
        """The routine lines of each `source` that lie between its lines `after` and `before`, in file order."""

        def sift(piece: _Piece) -> pl.DataFrame:
            lines = sieve.split_lines(piece.text)
            numbers = piece.stretches.select(pl.int_ranges(pl.col("after") + 1, "before").explode().head(lines.height))
            lines = lines.with_columns(source=pl.lit(piece.source, pl.Int64), line=numbers.to_series())
            return sieve.routine(self._catalogue, lines)

        pieces = (
            piece
            for (source,), wanted in gaps.partition_by("source", as_dict=True).items()
            for piece in self._cut_out(source, _left_out(self._blocks[source], wanted))
        )
        return side_by_side(sift, pieces)

    def _cut_out(self, source: int, stretches: pl.DataFrame) -> Iterator[_Piece]:
        again, sizes = self._again.get(source), [block.size for block in self._blocks[source]]
        blocks = again(sizes) if again else self._held.get(source, [])
        of_block: dict[int, list[slice]] = {}
        for index, start, end in stretches["block", "start", "end"].iter_rows():
            of_block.setdefault(index, []).append(slice(start, end))
        done = 0
        texts: list[bytes] = []
        # The first pass has already reported any damage.
        with suppress(Unreadable, OSError):
            for index, block in zip(range(len(sizes)), blocks, strict=False):
                texts += (block[span] for span in of_block.get(index, ()))
                if sum(map(len, texts)) > _PIECE_BYTES:
                    yield _Piece(source, stretches.slice(done, len(texts)), b"".join(texts))
                    done, texts = done + len(texts), []
        if texts:
            yield _Piece(source, stretches.slice(done, len(texts)), b"".join(texts))

    def _classify(self, source: int, name: str, block: bytes) -> bytes:
        head = block[: 1 << 16].decode(errors="replace").split("\n")
        if _LOG_NAME.search(name) and len(head) > 1 and pl.Series(head).str.contains(self._catalogue.record).any():
            self.log_files.add(source)
        elif len(block) <= PASTE_BYTES or pl.Series(head[:1]).str.contains(self._catalogue.title).any():
            self.pastes.add(source)
            return re.sub(rb"\r(?!\r?\n)", b"\n", block)
        return block


def _left_out(blocks: list[_Block], gaps: pl.DataFrame) -> pl.DataFrame:
    """The stretches of lines that the sieve left out inside the gaps. None leaves its block, whose ends were kept."""
    kept = pl.concat([block.places for block in blocks], rechunk=True)
    of_block = pl.Series([block.places.height for block in blocks]).cum_sum()
    index = of_block.search_sorted(pl.int_range(kept.height, eager=True), side="right")
    line = pl.Series([block.before for block in blocks]).gather(index) + kept["line"]
    inside = pl.int_ranges(line.search_sorted(gaps["after"]), line.search_sorted(gaps["before"]), eager=True)
    kept, rows = kept.with_columns(block=index, line=line), inside.explode().drop_nulls()
    above, below = kept[rows], kept[rows + 1]
    stretches = above.select("block", after="line", before=below["line"], start="end", end=below["start"])
    return stretches.filter(pl.col("before") - pl.col("after") > 1)
