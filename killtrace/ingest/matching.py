"""Tries patterns in order on a column, for headers, messages and causes alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

import polars as pl

from killtrace.ingest.catalogue import regex

T = TypeVar("T")


def captured(frame: pl.DataFrame, column: str, pattern: str, *, anchored: bool = True) -> pl.DataFrame:
    """The frame with the pattern's groups as columns, and the whole match as `matched`. Null groups change nothing."""
    groups = (
        frame.lazy()
        .select(pl.col(column).str.extract_groups(f"{'^' if anchored else ''}(?<matched>{regex(pattern)})"))
        .unnest(column)
        .collect(engine="streaming" if frame.height > 5000 else "in-memory")
    )
    return frame.with_columns(
        group.fill_null(frame[group.name]) if group.name in frame and group.name != "matched" else group
        for group in groups
    )


def first_match(
    frame: pl.DataFrame, column: str, patterns: Iterable[tuple[T, str]], *, anchored: bool = True
) -> Iterator[tuple[T | None, pl.DataFrame]]:
    """Each rule with the rows that it is the first to match; last, None with the rows that none matched."""
    for rule, pattern in patterns:
        if frame.is_empty():
            return
        tried = captured(frame, column, pattern, anchored=anchored)
        hit = tried["matched"].is_not_null()
        if hit.any():
            yield rule, tried.filter(hit)
            frame = frame.filter(~hit)
    if not frame.is_empty():
        yield None, frame
