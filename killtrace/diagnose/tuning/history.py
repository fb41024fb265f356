"""What is known of each attempt before any replay: the limit that cut it, and when its output arrived."""

from __future__ import annotations

import polars as pl

from killtrace.diagnose.study import Study
from killtrace.diagnose.tables import Tables
from killtrace.events import Channel, Kind
from killtrace.timeouts.request import TIMERS

OUTPUT_EVERY_S = 5.0
"""The recorder notes no more than one chunk in this time, so a later gap may be this much longer than its silence."""

_TEXT, _FLAG, _SECONDS = pl.String(), pl.Boolean(), pl.Float64()
_OF_BASIS = {
    "route_provider": _TEXT,
    "route_model": _TEXT,
    "by_timer": _FLAG,
    "recomputed_s": _SECONDS,
    "known": _FLAG,
    "streamed": _FLAG,
    "elapsed_s": _SECONDS,
}
_HEARD = pl.Schema({"row": pl.UInt32(), "first_output_s": _SECONDS, "later_gap_s": _SECONDS})


def history(tables: Tables) -> pl.DataFrame:
    """`Tables.attempts`, numbered by `row`. `cut_s` is the limit of the timer that ended one, if a timer did."""
    attempts = tables.attempts.drop("watchdog", "limit_s").with_row_index("row")
    keys = attempts.select("basis", "killer").unique()
    described = pl.DataFrame([_describe(tables, *key) for key in keys.iter_rows()], schema=_OF_BASIS, orient="row")
    unlogged = pl.min_horizontal("recomputed_s", pl.coalesce("waited_s", "seconds"))
    return (
        attempts.join(keys.hstack(described), on=keys.columns, nulls_equal=True, maintain_order="left")
        .join(_recorded_silences(tables.study, attempts), on="row", how="left", maintain_order="left")
        .with_columns(
            provider=pl.coalesce("provider", "route_provider"),
            model=pl.coalesce("model", "route_model"),
            cut_s=pl.when("by_timer").then(pl.coalesce("logged_threshold_s", unlogged, 0)),
            elapsed_s=pl.coalesce("elapsed_s", pl.col("start") - pl.col("run_start"), 0).clip(0),
        )
        .drop("route_provider", "route_model", "by_timer")
        .pipe(_with_strays)
    )


def _with_strays(attempts: pl.DataFrame) -> pl.DataFrame:
    """A kill whose owner was not found is of the model's only provider, and may lie inside any call around it."""
    provider = pl.col("provider")
    only = pl.when(provider.drop_nulls().n_unique() == 1).then(provider.max()).over("model")
    ends = attempts.filter(pl.col("session").is_null(), pl.col("cut_s").is_not_null())["end"].drop_nulls().sort()
    before_start, before_end = (pl.lit(ends).search_sorted(pl.col(name) + 1) for name in ("start", "end"))
    return attempts.with_columns(
        provider=pl.coalesce(provider, pl.when(pl.col("model").is_not_null()).then(only)),
        may_hide_kill=(before_start < before_end) & (pl.col("attempt") == 1),
    )


def _describe(tables: Tables, index: int, killer: str | None) -> tuple[object, ...]:
    basis = tables.bases[index]
    resolution = basis.resolution
    by_timer = killer in TIMERS
    layer = basis.layer(killer) if by_timer else None
    route = resolution.request.provider, resolution.request.model
    return *route, by_timer, layer and layer.seconds, basis.known, resolution.streams, basis.request.elapsed_s


def _recorded_silences(study: Study, attempts: pl.DataFrame) -> pl.DataFrame:
    """The wait for the first output, and the longest gap between the recorded signs of life after it."""
    if not any(source.form == "recording" for source in study.input.sources):
        return pl.DataFrame(schema=_HEARD)
    start, end, t = pl.col("start"), pl.col("end"), pl.col("t")
    # A review shares its parent's session, and output that may be either's proves nothing.
    shared = (start < end.cum_max().shift() - 1) | (start.shift(-1) < end - 1)
    spans = attempts.select("row", "session", "start", "end").drop_nulls().sort("start")
    spans = spans.filter(~shared.over("session").fill_null(False))
    if spans.is_empty():
        return pl.DataFrame(schema=_HEARD)
    anyone = pl.lit(None, _TEXT)
    return (
        study.input.events.routine(spans.select(session=anyone, model=anyone, start=start.min(), end=end.max()))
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
