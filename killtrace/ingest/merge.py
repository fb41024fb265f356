"""Puts the events of several sources in one order, with each record once."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import polars as pl

from killtrace.clock import DAY, HOUR, SMALL_HOURS
from killtrace.events import POSITION, Channel, Kind, gathered

# Every zone's offset is a multiple of this.
ZONE_STEP = 900.0
# All that is needed of a record here, which is far smaller than its text.
TRAITS = [
    pl.col("source", "line", "t", "session", "excerpt", "native"),
    pl.col("level").is_not_null().alias("has_level"),
    pl.col("message").str.strip_chars_end(" \t`").hash().alias("key"),
]
_SMALL_HOURS = ((pl.col("t") + HOUR) % DAY) < SMALL_HOURS


def order() -> pl.Expr:
    """The time, except where the file knows better: lines with no time, and the hour that DST repeats."""
    t = pl.col("t")
    never_back = pl.when(_SMALL_HOURS).then(t).cum_max()
    timed = pl.when(never_back - t < HOUR).then(never_back).otherwise(t)
    return timed.forward_fill().backward_fill().over("source").fill_null(pl.col("source").cast(pl.Float64))


def picked(events: pl.DataFrame, wanted: pl.Series, names: Iterable[str]) -> pl.DataFrame:
    """These columns of the wanted rows, sorted by POSITION, and as `detail` the row that each had."""
    places = events[POSITION].with_row_index("detail").filter(wanted).sort(POSITION, maintain_order=True)
    return places.hstack(gathered([events[name] for name in names if name not in POSITION], places["detail"]))


def without_quotes(records: pl.DataFrame, log_files: Collection[int]) -> pl.DataFrame:
    """Drops whole log lines quoted inside a record: they are older than the records on both sides of them."""
    t = pl.col("t")
    if not records.select((t.diff() < -60).any()).item():
        return records
    before = pl.max_horizontal(t.shift(step).over("source") for step in range(1, 6))
    after = pl.max_horizontal(t.shift(-step).over("source") for step in range(1, 6))
    repeated_hour = _SMALL_HOURS & (before - t <= HOUR)
    # In a paste, time also goes back where a section or another file begins, which some other line then marks.
    runs_on = pl.col("has_level").shift().fill_null(False) & ~pl.col("excerpt")
    quoted = (
        (pl.col("source").is_in(list(log_files)) | runs_on) & (before - t > 60) & (after >= before) & ~repeated_hour
    )
    return records.filter(~quoted.fill_null(False))


def without_copies(records: pl.DataFrame, log_files: Collection[int]) -> pl.DataFrame:
    """Keeps a record as often as any one log file has it, from the first source that has it with its tag."""
    sources = records["source"].unique()
    if len(sources) <= 1 and set(sources) <= set(log_files):
        return records
    records = records.with_row_index("index")
    # In whole milliseconds, since two ways to one time can differ in a float's last digit.
    timed = records.drop_nulls("t").with_columns((pl.col("t") * 1000).round())
    repeated = timed.filter(pl.struct("t", "key").is_duplicated())
    in_file = ["source", "t", "key"]
    # A bundle repeats its records in several sections, so outside a log file only another tag makes another record.
    # Status lines are printed in bursts, so their stamps say nothing of that.
    occurrence = (
        pl.when(pl.col("source").is_in(list(log_files)) | ~pl.col("has_level"))
        .then(pl.col("line").rank("ordinal").over(in_file))
        .otherwise(pl.col("session").rank("dense").over(in_file).fill_null(1))
    )
    copies = (
        repeated.with_columns(occurrence=occurrence)
        .sort(pl.col("session").is_null(), "excerpt", "source", "line")
        .filter(~pl.struct("t", "key", "occurrence").is_first_distinct())
    )
    records = records.filter(~pl.col("index").is_in(copies["index"].implode()))
    return records.filter(~pl.col("index").is_in(_relayed(records).implode())).drop("index")


def _relayed(records: pl.DataFrame) -> pl.Series:
    """Rows that a journal or console repeats from a log file, on a clock that may be in another zone."""
    foreign = records.filter(~pl.col("native") & (pl.col("has_level") | pl.col("t").is_null()))
    if foreign.is_empty():
        return foreign["index"]
    phase = (pl.col("t") % ZONE_STEP).floor()
    native = records.filter("native").select("key", phase=phase).unique()
    near = pl.concat(native.with_columns((pl.col("phase") + slack) % ZONE_STEP) for slack in (-1, 0, 1, 2))
    timed = foreign.with_columns(phase=phase).join(near, on=["key", "phase"], how="semi")
    untimed = foreign.filter(pl.col("t").is_null()).join(native, on="key", how="semi")
    return pl.concat([timed["index"], untimed["index"]])


def zone_offset(events: pl.DataFrame, starts: pl.DataFrame) -> float | None:
    """The log's clock minus epoch time, from sessions whose turns both know. `starts` has `session` and epoch `t`."""
    turns = (
        events.select("kind", "session", "t")
        .filter(pl.col("kind") == Kind.TURN_START)
        .group_by("session")
        .agg(pl.col("t").head(20))
        .explode("t")
    )
    firsts = starts.group_by("session").agg(epoch=pl.col("t").min())
    gaps = turns.join(firsts, on="session").select(gap=pl.col("t") - pl.col("epoch"))
    # A session id begins with the local time at which it was made.
    named = pl.col("session").str.extract(r"([0-9]{8}_[0-9]{6})").str.to_datetime("%Y%m%d_%H%M%S", strict=False)
    for found in (gaps, firsts.select(gap=named.dt.epoch("s") - pl.col("epoch"))):
        offset = (pl.col("gap") / ZONE_STEP).round() * ZONE_STEP
        fitting = found.filter(((pl.col("gap") - offset).abs() < 120) & (offset.abs() <= 14 * HOUR)).select(offset)
        if not fitting.is_empty():
            return float(fitting.to_series().mode().sort()[0])
    return None


def without_known(witness: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The events of a trace, recording or job record that `known` does not already hold."""
    if witness.is_empty() or known.is_empty():
        return witness
    kind = pl.col("kind").cast(pl.String)
    failure = kind.is_in([Kind.DROP, Kind.STREAM_ERROR])
    topic = (
        pl.when(failure)
        .then(pl.lit("inner"))
        .when(pl.col("reason") == "turn-ended")
        .then(pl.lit(Kind.TURN_END.value))
        .otherwise(kind)
    )
    ours = witness.with_row_index("row").with_columns(topic=topic).sort("t")
    theirs = known.filter(pl.col("t").is_not_null() & (pl.col("channel") != Channel.STATUS))
    theirs = theirs.select("t", "session", topic=topic, seen=pl.col("t")).sort("t")
    untagged = theirs.filter(pl.col("session").is_null()).drop("session")
    matches = [
        ours.join_asof(other, on="t", by=by, strategy="nearest", tolerance=slack, check_sortedness=False)
        for other, by, slack in ((theirs, ["topic", "session"], 10.0), (untagged, ["topic"], 1.0))
    ]
    # One line of theirs accounts for one event of ours, the nearest.
    gap = (pl.col("t") - pl.col("seen")).abs()
    seen = pl.concat(match.filter(gap == gap.min().over("topic", "session", "seen"))["row"] for match in matches)
    return witness.filter(~pl.int_range(pl.len()).is_in(seen.implode()))
