"""Bounds what each timer's clock reached on each attempt, and says whether a new limit would have fired."""

from __future__ import annotations

import math
from collections.abc import Sequence

import polars as pl

from killtrace.diagnose.limits import Basis
from killtrace.diagnose.tables import COMPLETED
from killtrace.diagnose.tuning.candidate import TIMERS, Trial
from killtrace.diagnose.tuning.history import OUTPUT_EVERY_S
from killtrace.events import SHOWING_SUCCESSES, Channel
from killtrace.timeouts import CLIENT_TIMERS
from killtrace.timeouts.alternatives import BUDGET_SLACK_S, ROUNDING_S

# A length includes building the request, before any timer starts; an inferred one may include more.
_OVERHEAD_S, _INFERRED_OVERHEAD_S = 2.0, 10.0
# Hermes picks a context tier by its own estimate, which the provider's count only approximates.
_ESTIMATE_MARGIN = 1.25
# It can pad a slow answer that is not streamed with blanks, and any byte restarts the HTTP client's timer.
_PADDING_PROVIDER = "openrouter"
_TOTALS = ("nonstream-stale", "cron-inactivity")

_layer, _killer, _seconds = pl.col("layer"), pl.col("killer"), pl.col("seconds")
_limit, _was, _cut, _slack = pl.col("limit_s"), pl.col("was_s"), pl.col("cut_s"), pl.col("slack_s")
_least, _most = pl.col("least_s"), pl.col("most_s")
WAS_CUT = _cut.is_not_null()
# The HTTP client has one timer, under either name.
_DID_FIRE = WAS_CUT & ((_layer == _killer) | (_layer.is_in(CLIENT_TIMERS) & _killer.is_in(CLIENT_TIMERS)))


def read_clocks(attempts: pl.DataFrame, bases: Sequence[Basis], trial: Trial) -> pl.DataFrame:
    """A row for each attempt of a `history` and each timer that the trial arms on it."""
    keys = attempts.select("basis", "killer").unique()
    timers = pl.DataFrame(
        [(index, killer, *timer) for index, killer in keys.iter_rows() for timer in trial.timers(bases[index], killer)],
        schema={**keys.schema, **TIMERS},
        orient="row",
    )
    return (
        attempts.lazy()
        .join(timers.lazy(), on=keys.columns, nulls_equal=True, maintain_order="left_right")
        .pipe(_limits, trial)
        .pipe(_bounds)
        .pipe(_survival, trial)
        .pipe(_verdicts)
        .select(
            *("row", "limit_s", "was_s", "slack_s", "least_s", "most_s", "measured", "fires", "may_fire", "did_fire"),
            layer=pl.when("did_fire").then(_killer).otherwise(_layer),
            outlasted=(~pl.col("fires") & (_limit <= _cut)).fill_null(False),
        )
        .collect()
    )


def _limits(clocks: pl.LazyFrame, trial: Trial) -> pl.LazyFrame:
    """Each attempt's own limits, at its moment of the turn and for its size."""

    def under_budget(at_start: str, when_spent: str, budget: str) -> pl.Expr:
        cap = (pl.col(budget) - pl.col("elapsed_s")) * trial.resolver.rules.budget_cap_share
        return pl.min_horizontal(
            at_start, pl.when(pl.col(budget).is_not_null()).then(pl.max_horizontal(when_spent, cap))
        )

    tokens = pl.col("context_tokens")
    near_next_tier = tokens * _ESTIMATE_MARGIN >= pl.col("next_tier")
    roomiest = pl.when(tokens.is_null()).then("top_tier_limit_s").when(near_next_tier).then("next_tier_limit_s")
    return clocks.with_columns(
        limit_s=under_budget("limit_s", "spent_limit_s", "budget_s"),
        was_s=under_budget("was_s", "was_spent_s", "was_budget_s"),
        roomiest_s=pl.when(roomiest > _limit).then(roomiest),
        slack_s=pl.when(pl.col("spent_limit_s") < _limit).then(BUDGET_SLACK_S).otherwise(ROUNDING_S),
        did_fire=_DID_FIRE.fill_null(False),
    )


def _bounds(clocks: pl.LazyFrame) -> pl.LazyFrame:
    """What the attempt's own lines say that each clock reached at least, and at most."""
    first, gap, witness = pl.col("first_output_s"), pl.col("later_gap_s"), pl.col("witness")
    overhead = pl.when("start_inferred").then(_INFERRED_OVERHEAD_S).otherwise(_OVERHEAD_S)
    # An excerpt may have lost the lines of earlier attempts, and a trace never shows a stream's.
    whole = witness.is_in(list(SHOWING_SUCCESSES)) | ((witness == Channel.TRACE) & ~pl.col("streamed"))
    own_length = ((whole & ~pl.col("may_hide_kill")) | ~COMPLETED) & (
        pl.col("start").is_not_null() | (pl.col("attempt") == 1)
    )
    total = (
        pl.when(WAS_CUT).then(pl.min_horizontal(_cut, _seconds + ROUNDING_S)).when(own_length).then(_seconds - overhead)
    )
    before_it = (pl.col("start") - pl.col("run_start")).fill_null(0)
    no_chunk_for = pl.when(_killer.is_in(["stream-stale", "first-event", *CLIENT_TIMERS])).then(_cut)
    unpadded = pl.col("in_one_piece") & pl.col("provider").ne_missing(_PADDING_PROVIDER)
    counts_total = _layer.is_in(_TOTALS) | (_layer.is_in(CLIENT_TIMERS) & unpadded)
    least = (
        pl.when("did_fire")
        .then(_cut)
        .when(counts_total)
        .then(total)
        .when(_layer == "subagent-timeout")
        .then(before_it + total)
        .when(_layer == "stream-stale")
        .then(pl.max_horizontal(no_chunk_for, first - overhead, gap - OUTPUT_EVERY_S - overhead))
        .when(_layer == "first-event")
        .then(first - overhead)
    )
    most = (
        pl.when(WAS_CUT)
        .then(math.inf)
        .when(_layer == "subagent-timeout")
        .then(before_it + _seconds)
        .when(_layer.is_in([*_TOTALS, "first-progress"]) | pl.col("in_one_piece") | first.is_null())
        .then(_seconds)
        .when(_layer == "first-event")
        .then(first)
        .when(_layer == "event-idle")
        .then(gap)
        .otherwise(pl.max_horizontal(first, gap))
    )
    measured = least.is_not_null() & ~WAS_CUT
    return clocks.with_columns(least_s=least.fill_null(0).clip(0), most_s=most, measured=measured)


def _survival(clocks: pl.LazyFrame, trial: Trial) -> pl.LazyFrame:
    """What follows from the limits that an attempt lived through, as far as those are known."""
    chosen, known = pl.col("chosen"), pl.col("known")
    # Settings that were never seen stay as they were, unless the candidate replaces them.
    comparable = known | pl.lit(trial.candidate.config is None)
    # A kill line, or the attempt's own length, can show a higher limit than the config gives: it was edited since, or
    # something unseen is in force. The first counts if a setting gives the limit; otherwise the second is assumed.
    higher = pl.when(pl.col("did_fire") & (_cut > pl.col("recomputed_s") + BUDGET_SLACK_S)).then(_cut)
    clocks = clocks.with_columns(
        comparable=comparable,
        untouched=comparable & (_limit >= _was),
        survived_s=pl.max_horizontal(_was, higher.max().over("provider", "model", "layer")),
    )
    survived, untouched = pl.col("survived_s"), pl.col("untouched")
    outlived = _least > survived + _slack
    bounded = pl.col("comparable") & ~outlived & ~WAS_CUT & _most.is_not_null()
    # Without a config only the log knows the limit. A lower one than the default may be an older release's.
    stays = pl.col("did_fire") & untouched & (_limit == _was) & ~known
    stays &= (_cut > _was) | pl.lit(trial.candidate.release is None)
    return clocks.with_columns(
        outlived=outlived,
        safe=untouched & ~(chosen & COMPLETED & (outlived | (survived > _was))),
        most_s=pl.when(bounded).then(pl.min_horizontal(_most, survived)).otherwise(_most),
        limit_s=pl.when(stays).then(_cut).otherwise(_limit),
    )


def _verdicts(clocks: pl.LazyFrame) -> pl.LazyFrame:
    safe = pl.col("safe")
    explained = pl.col("chosen") | pl.col("comparable") | ~pl.col("outlived")
    fires = (
        pl.when("did_fire")
        .then(_limit <= _cut + _slack)
        .when(WAS_CUT)
        .then((_limit <= _least) & ~((_limit >= _was) & (_was < _cut)))
        .otherwise((_least > pl.max_horizontal(_limit, "roomiest_s")) & ~safe & explained)
        .fill_null(False)
    )
    return clocks.with_columns(fires=fires, may_fire=(fires | WAS_CUT | ((_most > _limit) & ~safe)).fill_null(False))
