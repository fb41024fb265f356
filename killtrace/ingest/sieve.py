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
# A copy, since a view would keep its whole block in memory.
OWN_TEXT = _text + ""
_NO_PLACES = pl.DataFrame(schema=dict.fromkeys(("line", "start", "end"), pl.UInt32))


class Sifted(NamedTuple):
    lines: pl.DataFrame
    line_count: int
    size: int
    places: pl.DataFrame
    """The `line`, and the `start` and `end` in the block, of each line that was kept, unless all were."""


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
    lines, sieves = split_lines(block), _sieves(catalogue)
    inner = lines.slice(_FIRST_LINES, max(lines.height - _FIRST_LINES - _LAST_LINES, 0))
    marked = _marked(inner, sieves.in_log_file if is_log_file else sieves.anywhere)
    if not is_log_file:
        # Behind another tool's prefix a routine line has to stay, since its neighbours give it its date.
        marked = marked.filter(~marked["text"].str.contains(sieves.routine_record))
    kept = lines.head(_FIRST_LINES).vstack(marked).vstack(lines.slice(_FIRST_LINES + inner.height))
    records = with_headers(kept.lazy().select("line", OWN_TEXT).drop_nulls(), catalogue)
    return Sifted(records, lines.height, len(block), _places(block, lines["text"], kept["line"]))


def routine(catalogue: Catalogue, lines: pl.DataFrame) -> pl.DataFrame:
    """The lines that may be routine, parsed likewise."""
    return with_headers(_marked(lines, _sieves(catalogue).routine).lazy().with_columns(OWN_TEXT), catalogue)


def _marked(lines: pl.DataFrame, markers: str) -> pl.DataFrame:
    return lines.filter(lines["text"].str.contains(markers))


def _places(block: bytes, texts: pl.Series, kept: pl.Series) -> pl.DataFrame:
    """From the lines' lengths where those add up, as they do unless bytes were replaced or line ends are mixed."""
    line_end = 1 + block.endswith(b"\r\n")
    ends = texts.to_frame().select((_text.str.len_bytes().fill_null(0) + line_end).cum_sum()).to_series()
    if ends.is_empty() or ends[-1] != len(block):
        ends = pl.Series([*(match.end() for match in re.finditer(b"\n", block)), len(block)], dtype=pl.UInt32)
    bounds = pl.Series([0], dtype=pl.UInt32).append(ends)
    return pl.DataFrame({"line": kept, "start": bounds.gather(kept - 1), "end": bounds.gather(kept)})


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
