"""How long each attempt was silent, where a recording shows when its output arrived."""

from __future__ import annotations

import polars as pl

from killtrace.diagnose.study import Study
from killtrace.events import Channel, Kind

OUTPUT_EVERY_S = 5.0
"""The recorder notes no more than one chunk in this time, so a later gap may be this much longer than its silence."""

_HEARD = pl.Schema({"row": pl.UInt32(), "first_output_s": pl.Float64(), "later_gap_s": pl.Float64()})


def recorded_silences(study: Study, attempts: pl.DataFrame) -> pl.DataFrame:
    """By `row` of `attempts`: the wait for the first output, and the longest gap between recorded signs after it."""
    if not any(source.form == "recording" for source in study.input.sources):
        return pl.DataFrame(schema=_HEARD)
    start, end, t = pl.col("start"), pl.col("end"), pl.col("t")
    # A review shares its parent's session, and output that may be either's proves nothing.
    shared = (start < end.cum_max().shift() - 1) | (start.shift(-1) < end - 1)
    spans = (
        attempts.select("row", "session", "start", "end")
        .drop_nulls()
        .sort("start")
        .filter(~shared.over("session").fill_null(False))
    )
    windows = spans.select(
        session=pl.lit(None, pl.String), model=pl.lit(None, pl.String), start=start.min(), end=end.max()
    )
    if spans.is_empty():
        return pl.DataFrame(schema=_HEARD)
    return (
        study.input.events.routine(windows)
        .filter((pl.col("kind") == Kind.OUTPUT) & (pl.col("channel") == Channel.RECORDING))
        .select("session", "t", "rule")
        .drop_nulls()
        .sort("t")
        .join_asof(spans, left_on="t", right_on="start", by="session", check_sortedness=False)
        .filter(t <= end + 0.5)
        .group_by("row")
        .agg(
            seen_from_the_start=pl.col("rule").first() == "recording.first_output",
            first_output_s=t.first() - start.first(),
            later_gap_s=pl.max_horizontal(t.diff().max(), end.first() - t.last()).clip(0),
        )
        .filter("seen_from_the_start")
        .select(_HEARD.names())
    )
