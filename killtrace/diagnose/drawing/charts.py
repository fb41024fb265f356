"""Bins call durations and kills, so that a chart of 100,000 calls is as small as one of ten."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from killtrace.clock import DAY, HOUR, NO_YEAR, stamp
from killtrace.diagnose.drawing.results import (
    DurationBin,
    KillBin,
    KillHistory,
    LimitInForce,
    LimitSource,
    ModelDurations,
)
from killtrace.diagnose.results import Report
from killtrace.diagnose.study import Study
from killtrace.diagnose.tables import COMPLETED, Tables
from killtrace.timeouts.request import TIMERS

_BINS_PER_DECADE, _SHORTEST_S = 10, 1.0
_MOST_LIMITS, _MOST_KILL_BINS = 3, 60
_KILL_BINS_S = (60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_ROUTE = ["provider", "model"]
_SOURCES: tuple[LimitSource, ...] = ("defaults", "config", "log")


def durations(studies: Sequence[Study], most: int) -> tuple[list[ModelDurations], int]:
    """Those of the first `most` models, and how many others there are."""
    attempts = pl.concat(_timed_attempts(study) for study in studies)
    # A kill line names no provider, but a model that has only one leaves no doubt.
    providers = pl.col("provider").drop_nulls()
    only = pl.when(providers.n_unique() == 1).then(providers.first()).over("model")
    attempts = attempts.with_columns(provider=pl.coalesce("provider", only))
    answered = pl.col("seconds").filter(~pl.col("killed"))
    models = (
        attempts.group_by(_ROUTE)
        .agg(
            completed=answered.len(),
            killed=pl.col("killed").sum(),
            median_s=answered.median().round(1),
            p95_s=answered.quantile(0.95, "higher").round(1),
            longest_s=answered.max().round(1),
        )
        .sort("killed", "completed", *_ROUTE, descending=[True, True, False, False])
    )
    charts = []
    for model in models.head(most).iter_rows(named=True):
        own = attempts.filter(pl.col(name).eq_missing(model[name]) for name in _ROUTE)
        limits = _limits(own)
        charts.append(
            ModelDurations(
                **model, bins=_bins(own), limits=limits[:_MOST_LIMITS], other_limits=len(limits[_MOST_LIMITS:])
            )
        )
    return charts, models.height - len(charts)


def _timed_attempts(study: Study) -> pl.DataFrame:
    tables = Tables(study)
    armed = pl.DataFrame(
        [
            (name := basis.resolution.winner, basis.resolution.limits.get(name or ""), basis.known)
            for basis in tables.bases
        ],
        schema={"layer": pl.String(), "limit": pl.Float64(), "known": pl.Boolean()},
        orient="row",
    )
    killed = pl.col("killer").is_in(TIMERS).fill_null(False)
    logged = killed & pl.col("logged_threshold_s").is_not_null()
    return (
        tables.attempts.hstack(armed[tables.attempts["basis"]])
        .filter(pl.col("seconds").is_not_null(), killed | COMPLETED)
        .select(
            *_ROUTE,
            "seconds",
            killed=killed,
            layer=pl.when(logged).then("killer").otherwise("layer"),
            limit=pl.when(logged).then("logged_threshold_s").otherwise("limit").round(1),
            # An index into _SOURCES.
            source=pl.when(logged).then(2).when("known").then(1).otherwise(0),
        )
    )


def _bins(attempts: pl.DataFrame) -> list[DurationBin]:
    index = (pl.col("seconds").clip(_SHORTEST_S).log10() * _BINS_PER_DECADE).floor()
    counts = attempts.group_by(index=index).agg(completed=(~pl.col("killed")).sum(), killed=pl.col("killed").sum())
    return [
        DurationBin(from_s=_edge(index), to_s=_edge(index + 1), completed=completed, killed=killed)
        for index, completed, killed in counts.sort("index").iter_rows()
    ]


def _edge(index: float) -> float:
    return round(float(10 ** (index / _BINS_PER_DECADE)), 2)


def _limits(attempts: pl.DataFrame) -> list[LimitInForce]:
    """Those that the log states come first, since they are the ones that fired."""
    limits = (
        attempts.drop_nulls("limit")
        .group_by("layer", "limit")
        .agg(pl.col("source").max(), attempts=pl.len())
        .sort("source", "attempts", "limit", "layer", descending=True)
    )
    return [
        LimitInForce(layer=layer, seconds=limit, source=_SOURCES[source], attempts=count)
        for layer, limit, source, count in limits.iter_rows()
    ]


def kill_history(report: Report) -> KillHistory:
    rows: list[tuple[str | None, str | None]] = [(kill.time, kill.killer) for kill in report.kills]
    rows += [(report.summary.first, None), (report.summary.last, None)]
    dated = pl.col("time").str.replace("^--", f"{NO_YEAR}-").str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
    moments = pl.DataFrame(rows, schema=dict.fromkeys(("time", "killer"), pl.String()), orient="row")
    moments = moments.with_columns(t=dated.dt.epoch("s"), yearless=pl.col("time").str.starts_with("--")).drop_nulls("t")
    # Stamps with a year and stamps without one do not fit on one axis.
    moments = moments.filter(pl.col("yearless") == pl.col("yearless").filter(pl.col("killer").is_not_null()).all())
    kills = moments.drop_nulls("killer")
    if kills.is_empty():
        return KillHistory(bin_s=0, bins=[], undated=len(report.kills))
    first, last = moments.select(pl.col("t").min(), last=pl.col("t").max()).row(0)
    least = (last - first) / _MOST_KILL_BINS
    size = int(next((size for size in _KILL_BINS_S if size >= least), least))
    bins: dict[int, dict[str, int]] = {index: {} for index in range(first // size, last // size + 1)}
    for index, killer, count in kills.group_by(pl.col("t") // size, "killer").len().sort("t", "killer").iter_rows():
        bins[index][killer] = count
    return KillHistory(
        bin_s=size,
        bins=[KillBin(start=stamp(index * size), killers=killers) for index, killers in bins.items()],
        undated=len(report.kills) - kills.height,
    )
