"""A replay's figures for each provider and model."""

from __future__ import annotations

from typing import Any, NamedTuple

import polars as pl

from killtrace.diagnose.facts import Facts
from killtrace.diagnose.tables import COMPLETED
from killtrace.diagnose.tuning.clocks import WAS_CUT
from killtrace.diagnose.tuning.replay import Fate, Replay
from killtrace.diagnose.tuning.results import Effect, Tightest
from killtrace.timeline.model import Outcome
from killtrace.timeouts import CLIENT_TIMERS, DETECTORS, SUPERVISORS

ROUTE = ("provider", "model")
Key = tuple[str | None, str | None]
ENOUGH_CALLS = 20
"""With fewer there is no 95th percentile, and the slowest call so far says little about the next."""

_seconds, _limit, _wait, _certain = pl.col("seconds"), pl.col("limit_s"), pl.col("wait_s"), pl.col("certain")


class Usage(NamedTuple):
    calls: int = 0
    p50_s: float | None = None
    p95_s: float | None = None
    p99_s: float | None = None
    max_s: float | None = None
    kills: int = 0
    hangs: int = 0
    time_lost_s: float = 0.0


def on_route(key: Key) -> pl.Expr:
    return pl.all_horizontal(pl.col(name).eq_missing(value) for name, value in zip(ROUTE, key, strict=True))


class RouteKeys:
    """Gives a finding the route that `history` gave its attempts."""

    def __init__(self, replay: Replay) -> None:
        routes = replay.past.select(ROUTE).unique().filter(pl.col("model").is_unique()).drop_nulls("model")
        self._only_provider = {model: provider for provider, model in routes.iter_rows()}

    def of(self, facts: Facts) -> Key:
        return facts.provider or self._only_provider.get(facts.model), facts.model


def usage(replay: Replay) -> dict[Key, Usage]:
    answered = _seconds.filter(COMPLETED)

    def percentile(share: float, least_calls: int) -> pl.Expr:
        return pl.when(answered.count() >= least_calls).then(answered.quantile(share, "equiprobable")).round(1)

    lengths = replay.past.group_by(ROUTE).agg(
        calls=COMPLETED.sum(),
        p50_s=answered.median().round(1),
        p95_s=percentile(0.95, ENOUGH_CALLS),
        p99_s=percentile(0.99, 100),
        max_s=answered.max().round(1),
    )
    found = {key: Usage(**row) for key, row in _by_route(lengths).items() if row["calls"]}
    keys = RouteKeys(replay)
    for subject in replay.tables.study.subjects:
        facts = subject.facts
        # A supervisor's kill is its run's, whether or not a call was out.
        by_supervisor = facts.subject == "run" and facts.killer in SUPERVISORS
        killed = by_supervisor or facts.killer in (*DETECTORS, *CLIENT_TIMERS)
        if killed or facts.hung:
            so_far = found.get(keys.of(facts), Usage())
            found[keys.of(facts)] = so_far._replace(
                kills=so_far.kills + killed,
                hangs=so_far.hangs + facts.hung,
                time_lost_s=so_far.time_lost_s + subject.lost_s,
            )
    return {key: one._replace(time_lost_s=round(one.time_lost_s, 1)) for key, one in found.items()}


def clocks_by_route(replay: Replay) -> pl.DataFrame:
    """`Replay.clocks` of the attempts that completed, were cut or are open, with the route and basis of each."""
    telling = COMPLETED | WAS_CUT | (pl.col("outcome") == Outcome.OPEN.value)
    attempts = replay.past.filter(telling).select("row", *ROUTE, "basis", completed=COMPLETED)
    return replay.clocks.join(attempts, on="row", maintain_order="left")


def tightest(replay: Replay) -> dict[Key, Tightest]:
    used = pl.when("completed", _limit > 0).then(pl.col("most_s") / _limit)
    # A stream that may have used all of its limit, or more, may as well have used none.
    unknown = (used >= 1) & ~(pl.col("measured") & (pl.col("fires") | ~pl.col("may_fire")))
    nearest = (
        clocks_by_route(replay)
        .with_columns(used=used.fill_null(-1), headroom=pl.when(~unknown).then((1 - used).round(3)))
        .filter(pl.col("fires").and_("completed") == pl.col("fires").and_("completed").any().over(ROUTE))
        .filter(pl.col("used") == pl.col("used").max().over(ROUTE))
        .sort("limit_s", maintain_order=True)
        .unique(ROUTE, keep="first")
        .select(*ROUTE, "layer", _limit.round(1), "headroom", "measured")
    )
    return {key: Tightest(**row) for key, row in _by_route(nearest).items()}


def effect(replay: Replay) -> Effect:
    return Effect(**_with_retries(replay).select(**_EFFECT).row(0, named=True))


def effects(replay: Replay) -> dict[Key, Effect]:
    return {key: Effect(**row) for key, row in _by_route(_with_retries(replay).group_by(ROUTE).agg(**_EFFECT)).items()}


def _with_retries(replay: Replay) -> pl.DataFrame:
    """The attempts, each with the length of the answer that its call got in the end."""
    attempts = replay.attempts
    answers = attempts.filter(COMPLETED & (pl.col("attempt") > 1)).select("call_id", *ROUTE, retry_s="seconds")
    return attempts.join(answers, on=["call_id", *ROUTE], how="left", nulls_equal=True)


def _by_route(table: pl.DataFrame) -> dict[Key, dict[str, Any]]:
    return {(row.pop("provider"), row.pop("model")): row for row in table.iter_rows(named=True)}


def _fated(fate: Fate) -> pl.Expr:
    return pl.col("fate") == fate.value


_lost, _ended, _spared = _fated(Fate.KILLED) & COMPLETED, _fated(Fate.KILLED) & ~COMPLETED, _fated(Fate.SPARED)
_saving, _cost = (-_wait).clip(0), _wait.clip(0)
_sooner = pl.when(~COMPLETED).then(pl.coalesce("cut_s", "seconds") - pl.col("soonest_s"))
_EFFECT = {
    "killed_certainly": (_lost & _certain).sum(),
    "killed_possibly": (_lost & ~_certain).sum(),
    "spared_certainly": (_spared & _certain).sum(),
    "spared_possibly": (_spared & ~_certain).sum(),
    "spared_with_retry_inside": (_spared & (pl.col("retry_s") <= _limit)).sum(),
    "still_killed": _fated(Fate.STILL_KILLED).sum(),
    "ended_sooner_certainly": (_ended & _certain).sum(),
    "ended_sooner_possibly": (_ended & ~_certain).sum(),
    "wait_saved_s": _saving.filter(_certain).sum().round(1),
    "wait_saved_most_s": pl.when(_spared).then(_seconds).otherwise(pl.max_horizontal(_saving, _sooner)).sum().round(1),
    "wait_added_s": _cost.filter(_certain).sum().round(1),
    "wait_added_most_s": _cost.sum().round(1),
}
