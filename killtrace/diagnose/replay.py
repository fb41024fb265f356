"""Replays the attempts of a study under other settings or another release.

    replay = Replay(Tables(study), Candidate.read(config="new.yaml", hermes_version="0.22.2"))
    for call in replay.casualties():
        print(call.file, call.line, call.seconds, call.layer, call.limit_s, call.certain)

The candidate's release is the one to try. The history ran under the one in the input: build the study without it.

A timer fires when its clock passes its limit, and the input only bounds what each clock reached:

- A completed call's length is its total time, and also its silence if the answer comes in one piece.
- A stream's length bounds its silence from above, and so does the limit that it survived. A recording measures it.
- A retry's length is its own: the logged latency less the killed attempts and the back-off.
- A killed attempt reached the limit that killed it. How much longer it needed is unknown.

Each attempt is judged alone: retries that would follow a new kill, the breaker and time in tools are not replayed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import StrEnum

import polars as pl
from pydantic import Field

from killtrace.clock import stamp
from killtrace.diagnose.candidate import TIMERS, Candidate, Trial
from killtrace.diagnose.silences import OUTPUT_EVERY_S, recorded_silences
from killtrace.diagnose.tables import Tables
from killtrace.events import Channel
from killtrace.model import Model
from killtrace.timeline.model import Outcome
from killtrace.timeouts import CLIENT_TIMERS, DETECTORS
from killtrace.timeouts.alternatives import BUDGET_SLACK_S, ROUNDING_S

__all__ = ["Candidate", "Casualty", "Fate", "Replay"]

# A length includes building the request, before any timer starts; an inferred one may include more.
_OVERHEAD_S, _INFERRED_OVERHEAD_S = 2.0, 10.0
# Hermes picks a context tier by its own estimate, which the provider's count only approximates.
_ESTIMATE_MARGIN = 1.25
# It pads a slow answer that is not streamed with blanks, and any byte restarts the HTTP client's timer.
_PADDING_PROVIDER = "openrouter"
_TOTALS = ("nonstream-stale", "cron-inactivity")

_layer, _killer, _seconds = pl.col("layer"), pl.col("killer"), pl.col("seconds")
_limit, _was, _cut = pl.col("limit_s"), pl.col("was_s"), pl.col("cut_s")
_least, _most = pl.col("least_s"), pl.col("most_s")
_COMPLETED = pl.col("outcome") == Outcome.COMPLETED.value
_WAS_CUT = _cut.is_not_null()


class Fate(StrEnum):
    UNCHANGED = "unchanged"
    """No timer ended it, and none would."""
    KILLED = "killed"
    """No timer ended it, and one would. Its `outcome` tells a lost answer from a shorter wait for none."""
    STILL_KILLED = "still-killed"
    SPARED = "spared"
    """A timer ended it, and would not then. That is certain only if no timer is left."""


class Casualty(Model):
    """A call that completed, and that the candidate would kill."""

    file: str
    line: int | None
    time: str | None = Field(description="When it completed.")
    session: str | None
    job: str | None
    provider: str | None
    model: str | None
    seconds: float = Field(description="The length of the attempt that answered.")
    layer: str = Field(description="The timer that would fire.")
    limit_s: float
    limit_before_s: float | None = Field(description="Null if that timer was not armed, or no config was seen.")
    certain: bool = Field(description="False if the input does not show that the call was silent for that long.")


class Replay:
    def __init__(self, tables: Tables, candidate: Candidate) -> None:
        self.tables, self.candidate = tables, candidate
        self.trial = Trial(tables.study, candidate)
        attempts = tables.attempts.drop("watchdog", "limit_s").with_row_index("row")
        attempts = self._with_history(attempts).join(
            recorded_silences(tables.study, attempts), on="row", how="left", maintain_order="left"
        )
        self.clocks = self._clocks(attempts)
        """A row for each attempt (`row`) and timer armed on it (`layer`, `limit_s`): its clock reached between
        `least_s` and `most_s`, and it `fires` for certain or `may_fire`."""
        self.attempts = attempts.join(_deciding(self.clocks), on="row", how="left", maintain_order="left").pipe(_fates)
        """`Tables.attempts` with `fate`, whether that is `certain`, and the `layer` and `limit_s` that end the attempt
        if any does. `cut_s` is the limit that did end it. `wait_s` is how much longer (or, negative, shorter) the wait
        is if the new limit fires; for an attempt that had completed, that is the whole limit, thrown away."""

    @property
    def lost_answers(self) -> pl.DataFrame:
        """The rows behind `casualties`, for counting."""
        return self.attempts.filter(_COMPLETED & (pl.col("fate") == Fate.KILLED.value))

    def casualties(self, most: int | None = None) -> Iterator[Casualty]:
        """The completed calls that would be killed: the certain ones first, then the longest."""
        ranked = self.lost_answers.sort("certain", "seconds", descending=True, maintain_order=True)
        for row in ranked.slice(0, most).iter_rows(named=True):
            yield Casualty(
                **{name: row[name] for name in ("line", "session", "job", "provider", "model", "layer", "certain")},
                file=self.tables.study.input.sources[row["source"]].name,
                time=stamp(row["end"]),
                seconds=round(row["seconds"], 1),
                limit_s=round(row["limit_s"], 1),
                limit_before_s=round(row["was_s"], 1) if row["known"] and row["was_s"] < math.inf else None,
            )

    def _with_history(self, attempts: pl.DataFrame) -> pl.DataFrame:
        """Adds what the settings of its own time say of each attempt."""
        pairs = attempts.select("basis", "killer").unique()
        described = []
        for index, killer in pairs.iter_rows():
            basis = self.tables.bases[index]
            timer = killer in (*DETECTORS, *CLIENT_TIMERS, *basis.resolution.limits)
            layer = basis.layer(killer) if timer else None
            described.append(
                (timer, layer and layer.seconds, basis.known, basis.resolution.streams, basis.request.elapsed_s)
            )
        flag, number = pl.Boolean(), pl.Float64()
        schema = {"by_timer": flag, "recomputed_s": number, "known": flag, "streamed": flag, "elapsed_s": number}
        logged, recomputed = pl.col("logged_threshold_s"), pl.col("recomputed_s")
        return attempts.join(
            pairs.hstack(pl.DataFrame(described, schema=schema, orient="row")),
            on=["basis", "killer"],
            nulls_equal=True,
            maintain_order="left",
        ).with_columns(
            cut_s=pl.when("by_timer").then(
                pl.coalesce(logged, pl.min_horizontal(recomputed, pl.coalesce("waited_s", "seconds")))
            ),
            elapsed_s=pl.coalesce("elapsed_s", pl.col("start") - pl.col("run_start"), 0).clip(0),
        )

    def _clocks(self, attempts: pl.DataFrame) -> pl.DataFrame:
        keys = attempts.select("basis", "killer").unique()
        timers = pl.DataFrame(
            [
                (index, killer, *timer)
                for index, killer in keys.iter_rows()
                for timer in self.trial.timers(self.tables.bases[index], killer)
            ],
            schema={**keys.schema, **TIMERS},
            orient="row",
        )
        share = self.trial.resolver.rules.budget_cap_share
        tokens = pl.col("context_tokens")
        # Settings that were never seen stay as they were, unless the candidate replaces them.
        comparable = pl.col("known") | (self.candidate.config is None)
        logged_higher = pl.when(_cut > pl.col("recomputed_s") + BUDGET_SLACK_S, _OWN_TIMER).then(_cut)
        return (
            attempts.lazy()
            .join(timers.lazy(), on=["basis", "killer"], nulls_equal=True, maintain_order="left")
            .with_columns(
                limit_s=_under_budget("limit_s", "spent_limit_s", "budget_s", share),
                was_s=_under_budget("was_s", "was_spent_s", "was_budget_s", share),
                roomiest_s=pl.when(pl.col("limit_s") == pl.col("top_tier_limit_s"))
                .then(None)
                .when(tokens.is_null())
                .then("top_tier_limit_s")
                .when(tokens * _ESTIMATE_MARGIN >= pl.col("next_tier"), pl.col("next_tier_limit_s") > _limit)
                .then("next_tier_limit_s"),
                comparable=comparable,
                logged_higher_s=logged_higher.max().over("provider", "model", "layer"),
            )
            .pipe(_bounds)
            .pipe(_judged)
            .with_columns(layer=pl.when(_OWN_TIMER).then(_killer).otherwise(_layer))
            .select("row", "layer", "limit_s", "was_s", "least_s", "most_s", "fires", "may_fire", "rank", "capped")
            .collect()
        )


_OWN_TIMER = _WAS_CUT & ((_layer == _killer) | (_layer.is_in(CLIENT_TIMERS) & _killer.is_in(CLIENT_TIMERS)))


def _under_budget(at_start: str, when_spent: str, budget: str, share: float) -> pl.Expr:
    """The cap shrinks with the budget that is left, between the two limits that the resolver gave."""
    cap = (pl.col(budget) - pl.col("elapsed_s")) * share
    return pl.min_horizontal(at_start, pl.max_horizontal(when_spent, cap))


def _bounds(clocks: pl.LazyFrame) -> pl.LazyFrame:
    """What each timer's clock is known to have reached, and what it can have."""
    first, gap = pl.col("first_output_s"), pl.col("later_gap_s")
    overhead = pl.when("start_inferred").then(_INFERRED_OVERHEAD_S).otherwise(_OVERHEAD_S)
    # An excerpt may have lost the lines of earlier attempts, and a trace never shows a stream's.
    witness = pl.col("witness")
    one_attempt = witness.is_in([Channel.LOG, Channel.RECORDING]) | ((witness == Channel.TRACE) & ~pl.col("streamed"))
    measured = (one_attempt | ~_COMPLETED) & (pl.col("start").is_not_null() | (pl.col("attempt") == 1))
    total = pl.when(_WAS_CUT).then(_cut).when(measured).then(_seconds - overhead)
    in_turn = pl.col("start") - pl.col("run_start")
    no_chunks = pl.when(_killer.is_in(["stream-stale", "first-event", *CLIENT_TIMERS])).then(_cut)
    unpadded = pl.col("in_one_piece") & pl.col("provider").ne_missing(_PADDING_PROVIDER)
    least = (
        pl.when(_OWN_TIMER)
        .then(_cut)
        .when(_layer.is_in(_TOTALS) | (_layer.is_in(CLIENT_TIMERS) & unpadded))
        .then(total)
        .when(_layer == "subagent-timeout")
        .then(total + in_turn.fill_null(0))
        .when(_layer == "stream-stale")
        .then(pl.max_horizontal(no_chunks, first - overhead, gap - OUTPUT_EVERY_S - overhead))
        .when(_layer == "first-event")
        .then(first - overhead)
    )
    most = (
        pl.when(_WAS_CUT)
        .then(math.inf)
        .when(_layer == "subagent-timeout")
        .then(_seconds + in_turn.fill_null(0))
        .when(_layer.is_in([*_TOTALS, "first-progress"]) | pl.col("in_one_piece") | first.is_null())
        .then(_seconds)
        .when(_layer == "first-event")
        .then(first)
        .when(_layer == "event-idle")
        .then(gap)
        .otherwise(pl.max_horizontal(first, gap))
    )
    return clocks.with_columns(least_s=least.fill_null(0).clip(0), most_s=most)


def _judged(clocks: pl.LazyFrame) -> pl.LazyFrame:
    capped = (pl.col("budget_s").is_not_null() & (pl.col("spent_limit_s") < pl.col("top_tier_limit_s"))).fill_null(
        False
    )
    slack = pl.when(capped).then(BUDGET_SLACK_S).otherwise(ROUNDING_S)
    comparable, chosen = pl.col("comparable"), pl.col("chosen")
    survived = pl.max_horizontal(_was, "logged_higher_s")
    # The attempt outlived the limit that it should have had: the config was edited since, or something unseen set it.
    outlived = _least > survived + slack
    untouched = comparable & (_limit >= _was)
    overruled = chosen & _COMPLETED & (outlived | (survived > _was))
    safe = untouched & ~overruled
    most = pl.when(comparable & ~outlived & ~_WAS_CUT).then(pl.min_horizontal(_most, survived)).otherwise(_most)
    # Without a config only the log knows the limit, and it stays unless the candidate moves it.
    limit = pl.when(_OWN_TIMER & untouched & (_limit == _was) & ~pl.col("known")).then(_cut).otherwise(_limit)
    fires = (
        pl.when(_OWN_TIMER)
        .then(_limit <= _cut + slack)
        .when(_WAS_CUT)
        .then((_limit <= _least) & ~(outlived & (_limit >= _was)) & ~(untouched & (_was < _cut)))
        .otherwise(
            (_least > pl.max_horizontal(_limit, "roomiest_s")) & ~pl.col("safe") & (chosen | comparable | ~outlived)
        )
    )
    return (
        clocks.with_columns(most_s=pl.when(_most.is_not_null()).then(most), safe=safe, limit_s=limit, capped=capped)
        .with_columns(fires=fires.fill_null(False))
        .with_columns(may_fire=(pl.col("fires") | _WAS_CUT | ((_most > _limit) & ~pl.col("safe"))).fill_null(False))
        .with_columns(
            # A tie goes to the timer that did fire; a lower limit that an attempt was seen to outlast decides last.
            rank=pl.struct(
                unsure=~pl.col("fires"),
                outlasted=(~pl.col("fires") & (_limit <= _cut)).fill_null(False),
                limit=pl.when(_OWN_TIMER & pl.col("fires")).then(_limit - slack).otherwise(_limit),
            )
        )
    )


def _deciding(clocks: pl.DataFrame) -> pl.DataFrame:
    return (
        clocks.filter("may_fire")
        .sort("row", "rank", maintain_order=True)
        .unique("row", keep="first")
        .select("row", "layer", "limit_s", "was_s", "fires", "capped")
    )


def _fates(attempts: pl.DataFrame) -> pl.DataFrame:
    fires, slack = pl.col("fires").fill_null(False), pl.when("capped").then(BUDGET_SLACK_S).otherwise(ROUNDING_S)
    fate = (
        pl.when(_WAS_CUT & fires)
        .then(pl.lit(Fate.STILL_KILLED.value))
        .when(_WAS_CUT)
        .then(pl.lit(Fate.SPARED.value))
        .when(_layer.is_not_null())
        .then(pl.lit(Fate.KILLED.value))
        .otherwise(pl.lit(Fate.UNCHANGED.value))
    )
    wait = (
        pl.when(_layer.is_null())
        .then(pl.when(~_WAS_CUT).then(0.0))
        .when(_WAS_CUT)
        .then(pl.when(((_limit - _cut).abs() > slack) & (fires | (_limit > _cut))).then(_limit - _cut).otherwise(0.0))
        .when(_COMPLETED)
        .then(pl.min_horizontal(_limit, _seconds))
        .otherwise((_limit - _seconds).clip(upper_bound=0))
    )
    return attempts.with_columns(fate=fate, certain=fires | _layer.is_null(), wait_s=wait).drop("fires", "capped")
