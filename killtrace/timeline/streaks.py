"""Shortens a run's streaks of answers, and of tool results, where no other line comes between them."""

from __future__ import annotations

import polars as pl

from killtrace.events import Channel, Kind
from killtrace.timeline.progress import HALF_HOUR

# Within this long, no two lines can be taken for a jump of the clock.
_STRETCH_S = HALF_HOUR
_ALIKE = ("session", "kind", "model", "provider", "base_url")
_kind, _seconds, _order = pl.col("kind"), pl.col("seconds"), pl.col("order")
# An answer with no size leaves the run that of an earlier one, and one that overlaps another may show the run's start.
_PLAIN_ANSWER = (_kind == Kind.CALL_OK) & (pl.col("tokens") > 0)
_OVERLAPS = (_kind == Kind.CALL_OK) & (_seconds > _order.diff())
_PLAIN = (
    (_PLAIN_ANSWER | (_kind == Kind.TOOL_END))
    & (pl.col("channel") == Channel.LOG)
    & pl.col("session").is_not_null()
    & (pl.col("t") == _order)
    & (_seconds < _STRETCH_S)
).fill_null(False)


def shortened(events: pl.DataFrame) -> pl.DataFrame:
    """Keeps the first, the last and the longest of each: the others change no verdict. Says how many were `skipped`."""
    alike = (one.eq_missing(one.shift()) for one in (*map(pl.col, _ALIKE), _order // _STRETCH_S))
    begins = ~pl.all_horizontal(_PLAIN, _PLAIN.shift(fill_value=False), ~_OVERLAPS, *alike)
    # The first may end a call that was retried, whose length is not its latency.
    longest = _seconds == pl.when(~pl.col("begins")).then(_seconds).max().over(pl.col("begins").cum_sum())
    return (
        events.lazy()
        .with_row_index("row")
        .with_columns(begins=begins)
        .filter(pl.col("begins") | pl.col("begins").shift(-1, fill_value=True) | longest)
        .with_columns(skipped=pl.col("row").cast(pl.Int64).diff() - 1)
        .collect(engine="in-memory")
    )
