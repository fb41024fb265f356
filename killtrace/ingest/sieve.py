"""One block of text to the lines worth parsing. Safe to call from several threads."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

import polars as pl

from killtrace.events import ROUTINE, Kind
from killtrace.ingest.catalogue import Catalogue, any_of, any_pattern
from killtrace.ingest.envelope import with_headers

# A log's first and last stamps are on lines of any kind, and a traceback may stand between them and the end.
_FIRST_LINES, _LAST_LINES = 3, 100
_text = pl.col("text")
# A view would keep its whole block in memory.
TEXTS_COPIED = pl.col(pl.String) + ""
_NO_PLACES = pl.DataFrame(schema=dict.fromkeys(("line", "start", "end"), pl.UInt32))


class Sifted(NamedTuple):
    lines: pl.DataFrame
    line_count: int
    size: int
    places: pl.DataFrame
    """The `line`, and the `start` and `end` in the block, of each line that was kept, unless all were."""


def split_lines(block: bytes) -> pl.DataFrame:
    return _scanned(block).collect(engine="in-memory")


def _scanned(block: bytes) -> pl.LazyFrame:
    """`line` and `text`. This reader, unlike `read_lines`, survives invalid UTF-8."""
    # polars would take a block that begins like zlib data for it; no log line does.
    safe = b" " + block if block.startswith((b"x", b"(")) else block
    lines = pl.scan_csv(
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
    return lines.with_columns(_text.str.replace(r"^.*\x00(?:\x00([^\x00])|([0-9]{4}-))", "${1}${2}"))


def telling(texts: pl.Series, catalogue: Catalogue) -> pl.Series:
    """Whether each line may be an event."""
    return texts.str.contains(_sieves(catalogue).anywhere)


def first_kill_anywhere(block: bytes, catalogue: Catalogue) -> int | None:
    """The first line that has a kill's words, wherever in it they stand."""
    kills = (rule for rule in catalogue.messages.values() if rule.event in (Kind.KILL, Kind.SUPERVISOR))
    found = _marked(split_lines(block), any_pattern(rule.pattern for rule in kills))
    return found["line"][0] if found.height else None


def every_line(block: bytes) -> Sifted:
    lines = split_lines(block)
    return Sifted(lines.with_columns(_text.fill_null("")), lines.height, len(block), _NO_PLACES)


def outline(catalogue: Catalogue, is_log_file: bool, block: bytes) -> Sifted:
    """The lines that are not routine, each parsed as a record if it has the header of Hermes's log files."""
    size = _text.str.len_bytes().fill_null(0) + (1 + block.endswith(b"\r\n"))
    # One query, since each costs as much as sifting a few thousand lines.
    plan = _scanned(block).with_columns(end=size.cum_sum()).filter(_worth_keeping(catalogue, is_log_file))
    kept = with_headers(plan.with_columns(TEXTS_COPIED, start=pl.col("end") - size), catalogue)
    lines = kept[[name for name in kept.columns if name not in ("start", "end")]]
    lines = lines.drop_nulls("text") if lines["text"].has_nulls() else lines
    return Sifted(lines, kept["line"][-1] if kept.height else 0, len(block), _places(block, kept))


def _worth_keeping(catalogue: Catalogue, is_log_file: bool) -> pl.Expr:
    sieves = _sieves(catalogue)
    at_an_end = (pl.col("line") <= _FIRST_LINES) | (pl.col("line") + _LAST_LINES > pl.len())
    if is_log_file:
        return at_an_end | _text.str.contains(sieves.in_log_file)
    # Behind another tool's prefix a routine line has to stay, since its neighbours give it its date.
    marked = pl.when(_text.str.contains(sieves.anywhere)).then(_text)
    return at_an_end | ~marked.str.contains(sieves.routine_record).fill_null(True)


def routine(catalogue: Catalogue, lines: pl.DataFrame) -> pl.DataFrame:
    """The lines that may be routine, parsed likewise."""
    return with_headers(_marked(lines, _sieves(catalogue).routine).lazy().with_columns(TEXTS_COPIED), catalogue)


def _marked(lines: pl.DataFrame, markers: str) -> pl.DataFrame:
    return lines.filter(lines["text"].str.contains(markers))


def _places(block: bytes, kept: pl.DataFrame) -> pl.DataFrame:
    """The lines' lengths give them, unless bytes were replaced or line ends are mixed."""
    if kept.is_empty() or kept["end"][-1] == len(block):
        return kept[_NO_PLACES.columns]
    line = kept["line"]
    bounds = pl.Series([0, *(match.end() for match in re.finditer(b"\n", block)), len(block)], dtype=pl.UInt32)
    return pl.DataFrame({"line": line, "start": bounds.gather(line - 1), "end": bounds.gather(line)})


class _Sieves(NamedTuple):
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
        routine_record=f"{catalogue.record}(?:{any_pattern(rule.pattern for rule in routine)})",
    )
