"""Tries patterns in order on a column, for headers, messages and causes alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar

import polars as pl

from killtrace.ingest.catalogue import regex

T = TypeVar("T")
# Above a batch, whose patterns already run beside other work.
_WORTH_STREAMING = 60_000


def captured(frame: pl.DataFrame, column: str, pattern: str, *, anchored: bool = True) -> pl.DataFrame:
    """The frame with the pattern's groups as columns, of which a null changes nothing. `matched` is null or empty."""
    plan = frame.lazy().select(groups(column, f"(?<matched>)(?:{pattern})", anchored)).unnest(column)
    found = plan.collect(engine="streaming" if frame.height > _WORTH_STREAMING else "in-memory")
    columns = {series.name: series for series in frame.iter_columns()}
    for group in found.iter_columns():
        earlier = columns.get(group.name) if group.name != "matched" and group.has_nulls() else None
        columns[group.name] = group if earlier is None else group.zip_with(group.is_not_null(), earlier)
    return pl.DataFrame(list(columns.values()))


@cache
def groups(column: str, pattern: str, anchored: bool = True) -> pl.Expr:
    return pl.col(column).str.extract_groups(f"{'^' if anchored else ''}{regex(pattern)}")


def first_match(
    frame: pl.DataFrame, column: str, patterns: Iterable[tuple[T, str]], *, anchored: bool = True
) -> Iterator[tuple[T | None, pl.DataFrame]]:
    """Each rule with the rows that it is the first to match; last, None with the rows that none matched."""
    for rule, pattern in patterns:
        if frame.is_empty():
            return
        tried = captured(frame, column, pattern, anchored=anchored)
        missed = tried["matched"].null_count()
        if not missed:
            yield rule, tried
            return
        if missed < frame.height:
            yield rule, tried.drop_nulls("matched")
            frame = frame.filter(tried["matched"].is_null())
    if not frame.is_empty():
        yield None, frame
