"""An exported table as aligned text, with the columns that fit a screen."""

from __future__ import annotations

import polars as pl

from killtrace.api.export import without_formulas

_SHOWN = ("start", "session", "call", "attempt", "model", "seconds", "outcome", "calls", "killer", "verdicts", "home")


def as_text(table: pl.DataFrame) -> str:
    start = pl.col("start").dt
    readable = without_formulas(table).with_columns(
        start=pl.when("dated").then(start.to_string("%Y-%m-%d %H:%M:%S")).otherwise(start.to_string("%H:%M:%S")),
        seconds=pl.col("seconds").round(1),
    )
    columns = [readable[name] for name in _SHOWN if name in table and (table[name].count() or table.is_empty())]
    lines = pl.DataFrame(map(_aligned, columns)).select(pl.concat_str(pl.all(), separator="  ").str.strip_chars_end())
    text: str = lines.to_series().str.join("\n").item()
    return text


def _aligned(column: pl.Series) -> pl.Series:
    cells = pl.Series(column.name, [column.name]).append(column.cast(pl.String).fill_null(""))
    width = cells.str.len_chars().sort()[-1]
    return cells.str.pad_start(width) if column.dtype.is_numeric() else cells.str.pad_end(width)
