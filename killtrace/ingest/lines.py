"""Blocks of text to the lines worth parsing, with their numbers."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from killtrace.ingest.catalogue import Catalogue

LINE_SCHEMA = pl.Schema({"source": pl.Int64(), "line": pl.Int64(), "text": pl.String()})
# Anything this small may have been wrapped by hand or by a terminal, so all of its lines are kept.
PASTE_BYTES = 1 << 20
# A log's first and last stamps are on lines of any kind, and a traceback may stand between them and the end.
_EDGE_LINES = 100
_LOG_NAME = re.compile(r"(?:agent|errors|gateway|gui)\.log(?:[.-][\w.-]+)?$")
_WORKERS = 2


@dataclass
class Lines:
    """The text sources of one input. `routine` lines stay unparsed until the timeline asks for them."""

    outline: list[pl.DataFrame] = field(default_factory=list)
    routine: list[pl.DataFrame] = field(default_factory=list)
    pastes: set[int] = field(default_factory=set)
    log_files: set[int] = field(default_factory=set)
    """Sources as Hermes wrote them, where a line without a header only continues the record before it."""
    counts: dict[int, int] = field(default_factory=dict)

    def add(self, source: int, name: str, blocks: Iterable[bytes], catalogue: Catalogue) -> None:
        """Appends to a source. What was read before an error in `blocks` is kept."""
        working: deque[Future[tuple[int, pl.DataFrame, pl.DataFrame]]] = deque()
        with ThreadPoolExecutor(_WORKERS) as pool:
            try:
                for index, block in enumerate(blocks):
                    if index == 0 and source not in self.counts:
                        block = self._classify(source, name, block, catalogue)
                    working.append(pool.submit(_select, block, catalogue, source in self.pastes))
                    if len(working) > _WORKERS:
                        self._keep(source, *working.popleft().result())
            finally:
                for future in working:
                    self._keep(source, *future.result())

    def _classify(self, source: int, name: str, block: bytes, catalogue: Catalogue) -> bytes:
        head = block[: 1 << 16].decode(errors="replace").split("\n")
        if _LOG_NAME.search(name) and len(head) > 1 and pl.Series(head).str.contains(catalogue.record).any():
            self.log_files.add(source)
        elif len(block) <= PASTE_BYTES:
            self.pastes.add(source)
            return re.sub(rb"\r(?!\r?\n)", b"\n", block)
        return block

    def _keep(self, source: int, count: int, outline: pl.DataFrame, routine: pl.DataFrame) -> None:
        before = self.counts.get(source, 0)
        self.counts[source] = before + count
        columns = pl.lit(source, pl.Int64).alias("source"), pl.col("line").cast(pl.Int64) + before, "text"
        self.outline.append(outline.select(columns))
        self.routine.append(routine.select(columns))


def split_lines(block: bytes) -> pl.DataFrame:
    """`line` and `text`. This reader, unlike `read_lines`, survives invalid UTF-8."""
    # polars would take a block that begins like zlib data for it; no log line does.
    safe = b" " + block if block.startswith((b"x", b"(")) else block
    return pl.read_csv(
        safe,
        has_header=False,
        separator="\n",
        quote_char=None,
        schema={"text": pl.String},
        encoding="utf8-lossy",
        raise_if_empty=False,
    ).with_row_index("line", 1)


def _select(block: bytes, catalogue: Catalogue, whole: bool) -> tuple[int, pl.DataFrame, pl.DataFrame]:
    lines = split_lines(block)
    if whole:
        return lines.height, lines.with_columns(pl.col("text").fill_null("")), lines.clear()
    edge = ~pl.col("line").is_between(4, lines.height - _EDGE_LINES)
    is_routine = lines.select(pl.col("text").str.contains(catalogue.routine_record) & ~edge).to_series()
    outline = lines.filter(~is_routine).filter(pl.col("text").str.contains(catalogue.prefilter) | edge)
    return lines.height, outline, lines.filter(is_routine)
