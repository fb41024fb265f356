"""Blocks of text to the lines worth parsing, with their numbers."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import TypeVar

import polars as pl

from killtrace.events import ROUTINE
from killtrace.ingest.blocks import BLOCK_BYTES, Unreadable
from killtrace.ingest.catalogue import Catalogue, any_of, regex

LINE_SCHEMA = pl.Schema({"source": pl.Int64(), "line": pl.Int64(), "text": pl.String()})
# Anything this small may have been wrapped by hand or by a terminal, so all of its lines are kept.
PASTE_BYTES = 1 << 20
# A log's first and last stamps are on lines of any kind, and a traceback may stand between them and the end.
_EDGE_LINES = 100
_LOG_NAME = re.compile(r"(?:agent|errors|gateway|gui)\.log(?:[.-][\w.-]+)?$")
_WORKERS = 3
# A copy, since a view would keep its whole block in memory.
_OWN_TEXT = pl.col("text") + ""

Blocks = Callable[[], Iterable[bytes]]
T = TypeVar("T")


@dataclass
class Lines:
    """The text sources of one input. Only the `outline` is kept; `routine` lines are fetched by a second pass."""

    outline: list[pl.DataFrame] = field(default_factory=list)
    pastes: set[int] = field(default_factory=set)
    log_files: set[int] = field(default_factory=set)
    """Sources as Hermes wrote them, where a line without a header only continues the record before it."""
    counts: dict[int, int] = field(default_factory=dict)
    _held: dict[int, list[bytes]] = field(default_factory=dict)
    _again: dict[int, Blocks] = field(default_factory=dict)
    _layouts: dict[int, list[tuple[int, pl.Series]]] = field(default_factory=dict)
    """For each block, the lines before it, and the offsets at which its lines begin and the last ends."""

    def add(self, source: int, name: str, blocks: Iterable[bytes], catalogue: Catalogue, again: Blocks | None) -> None:
        """Appends to a source, whose blocks are held unless `again` gives them. What precedes an error is kept."""
        blocks = iter(blocks)
        first = next(blocks, b"")
        if source not in self.counts:
            first = self._classify(source, name, first, catalogue)
        blocks = chain([first], blocks)
        if again:
            self._again[source] = again
        elif source not in self.pastes:
            blocks = _noting(blocks, self._held.setdefault(source, []))
        select = _every_line if source in self.pastes else partial(_outline, catalogue, source in self.log_files)
        for offsets, outline in _in_parallel(partial(select, block) for block in blocks):
            before = self.counts.get(source, 0)
            self.counts[source] = before + len(offsets) - 1
            self._layouts.setdefault(source, []).append((before, offsets))
            number = pl.col("line").cast(pl.Int64) + before
            self.outline.append(outline.select(source=pl.lit(source, pl.Int64), line=number, text="text"))

    def routine(self, gaps: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
        """The routine lines of each `source` that lie between its lines `after` and `before`, in file order."""
        found = [pl.DataFrame(schema=LINE_SCHEMA)]
        for (source,), ranges in gaps.partition_by("source", as_dict=True).items():
            for numbers, block in self._cut_out(source, ranges["after"].to_list(), ranges["before"].to_list()):
                lines = split_lines(block).select(source=pl.lit(source, pl.Int64), text="text")
                lines = lines.with_columns(line=numbers.head(lines.height)).select(LINE_SCHEMA.names())
                found.append(_marked(lines, _sieves(catalogue).routine).with_columns(_OWN_TEXT))
        return pl.concat(found)

    def _cut_out(self, source: int, afters: list[int], befores: list[int]) -> Iterator[tuple[pl.Series, bytes]]:
        """The lines between each pair, and their numbers, in blocks."""
        blocks = self._again[source]() if source in self._again else self._held.get(source, [])
        spans: list[tuple[int, int]] = []
        pieces = bytearray()
        # The first pass has already reported any damage.
        with suppress(Unreadable):
            for (before, offsets), block in zip(self._layouts.get(source, []), blocks, strict=False):
                last = before + len(offsets) - 1
                touching = slice(bisect_right(befores, before + 1), bisect_left(afters, last))
                inside = [
                    (max(a, before), min(b - 1, last)) for a, b in zip(afters[touching], befores[touching], strict=True)
                ]
                bounds = offsets.gather([line - before for pair in inside for line in pair]).to_list()
                pieces += b"".join(block[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
                spans += inside
                if len(pieces) > BLOCK_BYTES:
                    yield _numbers(spans), bytes(pieces)
                    spans, pieces = [], bytearray()
        if spans:
            yield _numbers(spans), bytes(pieces)

    def _classify(self, source: int, name: str, block: bytes, catalogue: Catalogue) -> bytes:
        head = block[: 1 << 16].decode(errors="replace").split("\n")
        if _LOG_NAME.search(name) and len(head) > 1 and pl.Series(head).str.contains(catalogue.record).any():
            self.log_files.add(source)
        elif len(block) <= PASTE_BYTES:
            self.pastes.add(source)
            return re.sub(rb"\r(?!\r?\n)", b"\n", block)
        return block


def split_lines(block: bytes) -> pl.DataFrame:
    """`line` and `text`. This reader, unlike `read_lines`, survives invalid UTF-8."""
    # polars would take a block that begins like zlib data for it; no log line does.
    safe = b" " + block if block.startswith((b"x", b"(")) else block
    lines = pl.read_csv(
        safe,
        has_header=False,
        separator="\n",
        quote_char=None,
        schema={"text": pl.String},
        encoding="utf8-lossy",
        raise_if_empty=False,
    ).with_row_index("line", 1)
    if b"\0" not in block:
        return lines
    # A crash leaves a cut record and NULs, and the next process carries on in the same line.
    return lines.with_columns(pl.col("text").str.replace(r"^.*\x00(?:\x00([^\x00])|([0-9]{4}-))", "${1}${2}"))


def telling(texts: pl.Series, catalogue: Catalogue) -> pl.Series:
    """Whether each line may be an event."""
    return texts.str.contains(_sieves(catalogue).anywhere)


def _every_line(block: bytes) -> tuple[pl.Series, pl.DataFrame]:
    lines = split_lines(block)
    return _offsets(block, lines["text"]), lines.with_columns(pl.col("text").fill_null(""))


def _outline(catalogue: Catalogue, is_log_file: bool, block: bytes) -> tuple[pl.Series, pl.DataFrame]:
    lines, sieves = split_lines(block), _sieves(catalogue)
    inner = lines.slice(3, max(lines.height - 3 - _EDGE_LINES, 0))
    marked = _marked(inner, sieves.in_log_file if is_log_file else sieves.anywhere)
    if not is_log_file:
        # Behind another tool's prefix a routine line has to stay, since its neighbours give it its date.
        marked = marked.filter(~marked["text"].str.contains(sieves.routine_record))
    outline = pl.concat([lines.head(3), marked, lines.slice(3 + inner.height)]).drop_nulls()
    return _offsets(block, lines["text"]), outline.with_columns(_OWN_TEXT)


def _marked(lines: pl.DataFrame, markers: str) -> pl.DataFrame:
    return lines.filter(lines["text"].str.contains(markers))


def _offsets(block: bytes, texts: pl.Series) -> pl.Series:
    """From the lines' lengths where those add up, as they do unless bytes were replaced or line ends are mixed."""
    sizes = texts.str.len_bytes().fill_null(0)
    line_end, odd = divmod(len(block) - int(sizes.sum()), len(sizes) or 1)
    if odd or line_end not in (1, 2):
        ends = [*(found.end() for found in re.finditer(b"\n", block)), len(block)]
        return pl.Series([0, *ends[: len(sizes)]], dtype=pl.UInt32)
    return pl.concat([pl.Series([0], dtype=pl.UInt32), (sizes + line_end).cum_sum()])


def _numbers(spans: list[tuple[int, int]]) -> pl.Series:
    pairs = pl.DataFrame(spans, schema=["after", "last"], orient="row")
    return pairs.select(pl.int_ranges(pl.col("after") + 1, pl.col("last") + 1).explode().drop_nulls()).to_series()


@dataclass(frozen=True)
class _Sieves:
    """Patterns for the lines worth parsing. All but the last begin with literals, which are quick to find."""

    in_log_file: str
    anywhere: str
    routine: str
    routine_record: str


@cache
def _sieves(catalogue: Catalogue) -> _Sieves:
    rules = catalogue.messages.values()
    routine = [rule for rule in rules if rule.event in ROUTINE]
    logged = {rule.marker for rule in rules if rule.event not in ROUTINE and not rule.status}
    warnings = [rf"(?:WARNING|ERROR) (?:\[[^ ]*\] )?(?:{rule.loggers.removeprefix('^')})" for rule in catalogue.unknown]
    words = {word for rule in catalogue.unknown for word in rule.words}
    return _Sieves(
        in_log_file="|".join([any_of(logged), *warnings]),
        anywhere=any_of({*catalogue.by_marker, *words}),
        routine=any_of({rule.marker for rule in routine}),
        routine_record=f"{catalogue.record}(?:{'|'.join(regex(rule.pattern, capture=False) for rule in routine)})",
    )


def _noting(blocks: Iterable[bytes], held: list[bytes]) -> Iterator[bytes]:
    for block in blocks:
        held.append(block)
        yield block


# One pool for the process, since polars compiles each pattern once for each thread.
_pool = cache(lambda: ThreadPoolExecutor(_WORKERS))


def _in_parallel(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """In order, and a few at a time. If `tasks` raises, the results before that come first."""
    working: deque[Future[T]] = deque()
    try:
        for task in tasks:
            working.append(_pool().submit(task))
            if len(working) > _WORKERS:
                yield working.popleft().result()
    except Unreadable:
        yield from (future.result() for future in working)
        raise
    yield from (future.result() for future in working)
