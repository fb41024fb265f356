"""The text sources of one input: sifts their blocks on threads, numbers the lines, and can find them again."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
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


def numbered(blocks: Sequence[Numbered]) -> pl.DataFrame:
    """Their lines, each with its `source`, its `line` in that, and the index of its `block`."""
    lines = pl.concat((block.lines for block in blocks), how="diagonal")
    heights = pl.Series([block.lines.height for block in blocks])
    index = pl.int_range(len(blocks), eager=True).repeat_by(heights).explode().drop_nulls()
    of_block = pl.DataFrame([block[1:] for block in blocks], schema=["source", "before"], orient="row")[index]
    return lines.with_columns(block=index, source=of_block["source"], line=of_block["before"] + pl.col("line"))


class _Piece(NamedTuple):
    source: int
    spans: pl.DataFrame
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
        self._sizes: dict[int, list[int]] = {}
        self._places: dict[int, list[Numbered]] = {}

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
            self._sizes.setdefault(source, []).append(sifted.size)
            self._places.setdefault(source, []).append(Numbered(sifted.places, source, before))
            self._take(Numbered(sifted.lines, source, before))

    def routine(self, gaps: pl.DataFrame) -> list[pl.DataFrame]:
        """The routine lines of each `source` that lie between its lines `after` and `before`, in file order."""

        def sift(piece: _Piece) -> pl.DataFrame:
            lines = sieve.split_lines(piece.text)
            numbers = piece.spans.select(pl.int_ranges(pl.col("after") + 1, "before").explode().head(lines.height))
            lines = lines.with_columns(source=pl.lit(piece.source, pl.Int64), line=numbers.to_series())
            return sieve.routine(self._catalogue, lines)

        pieces = (
            piece
            for (source,), wanted in gaps.partition_by("source", as_dict=True).items()
            for piece in self._cut_out(source, _spans(numbered(self._places[source]), wanted))
        )
        return side_by_side(sift, pieces)

    def _cut_out(self, source: int, spans: pl.DataFrame) -> Iterator[_Piece]:
        again, sizes = self._again.get(source), self._sizes[source]
        blocks = again(sizes) if again else self._held.get(source, [])
        of_block: dict[int, list[slice]] = {}
        for index, start, end in spans["block", "start", "end"].iter_rows():
            of_block.setdefault(index, []).append(slice(start, end))
        done = 0
        texts: list[bytes] = []
        # The first pass has already reported any damage.
        with suppress(Unreadable, OSError):
            for index, block in zip(range(len(sizes)), blocks, strict=False):
                texts += (block[span] for span in of_block.get(index, ()))
                if sum(map(len, texts)) > _PIECE_BYTES:
                    yield _Piece(source, spans.slice(done, len(texts)), b"".join(texts))
                    done, texts = done + len(texts), []
        if texts:
            yield _Piece(source, spans.slice(done, len(texts)), b"".join(texts))

    def _classify(self, source: int, name: str, block: bytes) -> bytes:
        head = block[: 1 << 16].decode(errors="replace").split("\n")
        if _LOG_NAME.search(name) and len(head) > 1 and pl.Series(head).str.contains(self._catalogue.record).any():
            self.log_files.add(source)
        elif len(block) <= PASTE_BYTES or pl.Series(head[:1]).str.contains(self._catalogue.title).any():
            self.pastes.add(source)
            return re.sub(rb"\r(?!\r?\n)", b"\n", block)
        return block


def _spans(kept: pl.DataFrame, gaps: pl.DataFrame) -> pl.DataFrame:
    """The lines that the sieve left out inside the gaps. No span leaves its block, whose ends were kept."""
    line = kept["line"]
    inside = pl.int_ranges(line.search_sorted(gaps["after"]), line.search_sorted(gaps["before"]), eager=True)
    kept, rows = kept.rechunk(), inside.explode().drop_nulls()
    above, below = kept[rows], kept[rows + 1]
    spans = above.select("block", after="line", before=below["line"], start="end", end=below["start"])
    return spans.filter(pl.col("before") - pl.col("after") > 1)
