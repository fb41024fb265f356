"""What the readers of JSON and databases share: their values are as little to be trusted as a log's."""

from __future__ import annotations

import polars as pl

from killtrace.events import SCHEMA, table
from killtrace.ingest.catalogue import PLACEHOLDERS, Catalogue
from killtrace.ingest.messages import classified

_LAST_SECOND = 4e9
_SLUG = r"[A-Za-z0-9_-]+"
_SHAPES = {**PLACEHOLDERS, "api_mode": _SLUG, "effort": _SLUG, "killer": _SLUG, "thread": _SLUG}


def as_events(frame: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Columns of text, named as an event's fields or `error`, to events. A value of the wrong shape becomes null."""
    events = table([frame.select(_checked(name) for name in frame.columns)])
    return classified(events.filter(pl.col("t").is_between(0, _LAST_SECOND)), catalogue)


def _checked(name: str) -> pl.Expr:
    column = pl.col(name)
    if name in ("error", "job_name") or SCHEMA[name] == pl.Boolean:
        return column
    if SCHEMA[name] == pl.Enum:
        return column.cast(SCHEMA[name])
    if SCHEMA[name].is_numeric():
        number = column.cast(pl.Float64, strict=False)
        return pl.when(number.abs() < 1e15).then(number).cast(SCHEMA[name]).alias(name)
    if name in _SHAPES:
        return (
            pl.when(column.str.contains(f"^(?:{_SHAPES[name]})$") & (column.str.len_bytes() <= 300))
            .then(column)
            .alias(name)
        )
    return column
