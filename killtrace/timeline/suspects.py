"""Finds, in columns, the runs that need rebuilding and the stretches of time whose every line matters."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl

from killtrace.events import Kind, within
from killtrace.timeline.endings import ECHO_S, same_model
from killtrace.timeline.model import CRON_SESSION, FOLLOW_ON

_FAILURES = [Kind.KILL, Kind.ABORT, Kind.DROP, Kind.STREAM_ERROR, Kind.ERROR, Kind.INTERRUPT, Kind.SUPERVISOR]
_HEALTHY = [Kind.TURN_START, Kind.TURN_END, Kind.CALL_OK, Kind.CONTEXT, Kind.JOB_START, Kind.JOB_END, Kind.VERSION]
# How long after a run's last outline line its next call may begin: the longest that a tool is assumed to take.
_LONGEST_TOOL_S = 6 * 3600.0
# Runs this close to an open one may own the untagged lines that follow it.
_NEIGHBOURHOOD_S = 900.0
_SLACK_S = 3.0
# After a failure Hermes may rebuild its client before it sends again.
_RESEND_S = 10.0

_kind, _order = pl.col("kind"), pl.col("order")
# A new turn cancels the review that shares its session, whose interrupt is then logged as if it were the new turn's.
_MAYBE_REVIEWS = pl.col("just_started") | pl.col("cause").eq_missing("review")
_IS_END = _kind.is_in([Kind.TURN_END, Kind.GIVE_UP]) | (
    (_kind == Kind.INTERRUPT) & pl.col("reason").eq_missing("turn-ended") & ~_MAYBE_REVIEWS
)
_IS_TROUBLE = ~_kind.is_in(_HEALTHY) | pl.col("killer").is_not_null()
# How long the call had been out, where the line says so and the clock can be trusted; else 0.
_LASTED = (
    pl.when(_kind.is_in([Kind.CALL_OK, Kind.KILL, Kind.DROP, Kind.STREAM_ERROR]) & (pl.col("t") == _order))
    .then("seconds")
    .fill_null(0)
)


def number_runs(outline: pl.DataFrame) -> pl.DataFrame:
    """Adds `run`: a session's events from one turn's start to the next. Marks a turn that directly follows another."""
    keys = outline.lazy().select(key=pl.when(pl.col("session").is_not_null()).then(pl.col("session").hash()))
    by_session = keys.with_row_index("row").group_by("key", maintain_order=True).agg("row").drop_nulls().explode("row")
    tagged = by_session.collect(engine="in-memory")
    tagged = tagged.hstack(outline.select("kind", "order", unexplained=pl.col("reason").is_null())[tagged["row"]])
    new_session = pl.col("key").ne_missing(pl.col("key").shift())
    starts = _kind == Kind.TURN_START
    follows = (
        starts & ~new_session & (_kind.shift() == Kind.TURN_END) & (_order.diff() <= _SLACK_S) & pl.col("unexplained")
    )
    fresh = _order - pl.when(new_session | starts).then(_order).forward_fill() <= ECHO_S
    tagged = tagged.select("row", run=(new_session | starts).cum_sum(), follows=follows.fill_null(False), fresh=fresh)
    just_started = pl.repeat(False, outline.height, eager=True).scatter(tagged["row"], tagged["fresh"])
    run = pl.repeat(None, outline.height, dtype=pl.UInt32, eager=True).scatter(tagged["row"], tagged["run"])
    numbered = outline.with_columns(run=run, just_started=just_started)
    if (followers := tagged["row"].filter(tagged["follows"])).is_empty():
        return numbered
    is_follower = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(followers.implode())
    return numbered.with_columns(reason=pl.when(is_follower).then(pl.lit(FOLLOW_ON)).otherwise("reason"))


def summarise_runs(outline: pl.DataFrame, job_names: Mapping[str, str]) -> pl.DataFrame:
    """One row for each run, in order, with the `detail` of its first event."""
    answered = _kind == Kind.CALL_OK
    job = pl.when(pl.col("session").str.starts_with("cron_")).then("session").str.extract(CRON_SESSION)
    flags = {
        "started": _kind == Kind.TURN_START,
        "ended": _IS_END,
        "budgeted": _kind == Kind.BUDGET_NOTICE,
    }
    # Fetched afterwards, since grouping text is slow.
    named = [pl.lit(outline[name]).gather(pl.col("row")) for name in ("session", "model", "detail")]
    return (
        outline.lazy()
        .with_row_index("row")
        .with_columns(**flags, calls=answered.cast(pl.UInt32), model_s=pl.when(answered).then("seconds").fill_null(0))
        .group_by("run", maintain_order=True)
        .agg(
            pl.col("row").first(),
            pl.col(*flags).any(),
            pl.col("calls", "model_s").sum(),
            start=pl.col("t").first(),
            end=pl.col("t").last(),
            first=_order.first(),
            last=_order.last(),
        )
        .drop_nulls("run")
        .select("run", *named, pl.exclude("run", "row"))
        # A turn across the hour that DST repeats is longer than its stamps show.
        .with_columns(job=job, span=pl.max_horizontal(pl.col("last") - pl.col("first"), "model_s"))
        .with_columns(job_name=pl.col("job").replace_strict(dict(job_names), default=None, return_dtype=pl.String))
        .collect(engine="in-memory")
    )


def select_suspects(outline: pl.DataFrame, runs: pl.DataFrame, whole: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The outline rows to rebuild from, and the windows in which routine lines are needed too."""
    in_full = runs.filter(whole | ~pl.col("ended"))
    untagged = outline.select("run", "kind", "model", "order", lasted=_LASTED).filter(pl.col("run").is_null())
    unowned = untagged.filter(_kind.is_in(_FAILURES))
    # The owner of a failure had a call out for as long as the failure says it lasted.
    spans = unowned.select("model", start=_order - pl.col("lasted") + 2 * _SLACK_S, end=_order - _SLACK_S)
    stretches = _stretches(outline, _candidates(outline, runs, in_full, spans), in_full["run"])
    left_open = stretches.filter("open").select("model", start=pl.col("start") + _NEIGHBOURHOOD_S, end="start")
    models = stretches["model"].unique().to_list()
    may_own = _holds(spans, pl.col("sent"), models) | _holds(left_open, pl.col("start"), models)
    windows = stretches.filter(pl.col("suspect") | may_own)
    # Some releases log a request only for a turn's first call, and only that line shows the route.
    openings = stretches.filter("opening", pl.col("run").is_in(windows["run"].implode())).with_columns(end="busy")
    # A gateway's "response ready" matters only where the turn logged no end of its own.
    ends = outline.select("order").filter(outline.select(_IS_END & pl.col("run").is_not_null()).to_series())
    redundant = (_kind == Kind.TURN_END) & within(ends.select(start=_order, end=_order + _SLACK_S), _order, _order)
    loose = _IS_TROUBLE | (within(windows, _order - _SLACK_S, _order) & ~redundant) | (_kind == Kind.CALL_OK)
    chosen = outline.filter(pl.col("run").is_in(windows["run"].implode()).fill_null(True))
    chosen = chosen.filter(pl.col("run").is_not_null() | loose)
    # Where no line is tagged, as in a journal, trouble is all that can show where to look.
    before = _LONGEST_TOOL_S if runs.is_empty() else _SLACK_S / 3
    around = unowned.select(start=_order - before, busy=_order + _SLACK_S, end=_order + _SLACK_S)
    of_runs = pl.concat([windows, openings]).select("session", "start", "busy", "end")
    return chosen, pl.concat([of_runs, around], how="diagonal")


def _candidates(outline: pl.DataFrame, runs: pl.DataFrame, in_full: pl.DataFrame, spans: pl.DataFrame) -> pl.Series:
    """The runs that can have a stretch that matters: most have none, and are passed over at once."""
    near_open = in_full.select(start=pl.col("last") + _NEIGHBOURHOOD_S, end="last")
    covering = runs.filter(_covers(pl.concat([spans.drop("model"), near_open]), pl.col("first"), pl.col("last")))
    troubled = outline.select(pl.col("run").filter(_IS_TROUBLE).drop_nulls())
    # The next run of its session shows until when one that was left open may have lasted.
    return pl.concat([covering["run"], troubled["run"], in_full["run"], in_full["run"] + 1])


def _stretches(outline: pl.DataFrame, runs: pl.Series, whole_runs: pl.Series) -> pl.DataFrame:
    """One row for the time from each event of these runs to the next of its run."""
    pause = pl.when(_kind == Kind.RETRY).then("seconds").fill_null(0) + pl.when(_IS_TROUBLE).then(_RESEND_S).otherwise(
        0
    )
    of_runs = outline.lazy().filter(pl.col("run").is_in(runs.implode()))
    events = of_runs.select(
        "run",
        "session",
        "model",
        "order",
        trouble=_IS_TROUBLE,
        ends=_IS_END,
        answer=_kind == Kind.CALL_OK,
        lasted=_LASTED,
        pause=pause,
    )
    last = pl.col("run").ne_missing(pl.col("run").shift(-1))
    first = pl.col("run").ne_missing(pl.col("run").shift())
    whole = pl.col("run").is_in(whole_runs.implode())
    left_open = last & whole & ~pl.col("ends")
    replaced = pl.col("session") == pl.col("session").shift(-1)
    horizon = pl.min_horizontal(_order + _LONGEST_TOOL_S, pl.when(replaced).then(_order.shift(-1)))
    end = pl.when(left_open).then(horizon).when(last).then(_order).otherwise(_order.shift(-1))
    # When the call that the next event ends went out, at the latest.
    out = pl.when(~last & ~whole).then((_order - pl.col("lasted")).shift(-1)).fill_null(end)
    timed_answer = ~last & (pl.col("answer") & (pl.col("lasted") > 0)).shift(-1)
    return (
        events.sort("run", maintain_order=True)
        .select(
            "run",
            "session",
            model=pl.when(pl.col("model").is_not_null() | first).then(pl.col("model").fill_null("")).forward_fill(),
            start=_order,
            sent=pl.when(timed_answer & ~whole).then(pl.max_horizontal(_order, out)).otherwise(_order),
            busy=pl.min_horizontal(end, pl.max_horizontal(out + _SLACK_S, _order + pl.col("pause"))),
            end=end,
            opening=first,
            open=left_open,
            suspect=whole | pl.col("trouble") | (pl.col("trouble").shift(-1) & ~last),
        )
        .collect(engine="in-memory")
    )


def _holds(spans: pl.DataFrame, start: pl.Expr, models: list[str]) -> pl.Expr:
    """Whether a stretch begins by a span's `start` and lasts until its `end`, on the span's model."""
    tests = [pl.lit(False)]
    for (name,), group in spans.partition_by("model", as_dict=True).items():
        fitting = pl.col("model").is_in([model for model in models if same_model(model or None, name)])
        tests.append(_covers(group, start, pl.col("end")) & fitting)
    return pl.any_horizontal(tests)


def _covers(spans: pl.DataFrame, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    spans = spans.sort("start")
    soonest_end = pl.concat([spans["end"].cum_min(reverse=True), pl.Series([float("inf")])])
    return pl.lit(soonest_end).gather(pl.lit(spans["start"]).search_sorted(start, side="left")) <= end
