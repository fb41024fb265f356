"""The runs, calls and attempts of a study as tables: the healthy bulk from columns, the rest from the rebuilt runs.

Times are seconds on the log's clock (`clock.stamp` spells them). No column holds free text or a URL.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl

from killtrace.clock import DAY
from killtrace.diagnose.limits import Basis
from killtrace.diagnose.study import Study
from killtrace.events import Channel, Kind
from killtrace.timeline.model import Attempt, Outcome, Run, turn_outcome
from killtrace.timeouts import Request

_TEXT, _SECONDS, _COUNT = pl.String(), pl.Float64(), pl.Int64()
_RUN = {"session": _TEXT, "platform": _TEXT, "job": _TEXT, "run_start": _SECONDS, "run_id": _COUNT}
ATTEMPTS = pl.Schema(
    {
        **_RUN,
        "call": _COUNT,  # its number in the turn
        "call_id": _COUNT,  # unique in the study, as run_id is
        "attempt": _COUNT,
        "provider": _TEXT,
        "model": _TEXT,
        "start": _SECONDS,
        "start_inferred": pl.Boolean(),
        "end": _SECONDS,
        "seconds": _SECONDS,
        "outcome": _TEXT,
        "killer": _TEXT,
        "cause": _TEXT,
        "status": _COUNT,
        "waited_s": _SECONDS,
        "logged_threshold_s": _SECONDS,
        "context_tokens": _COUNT,
        "witness": _TEXT,
        "source": _COUNT,
        "line": _COUNT,
        "basis": _COUNT,  # an index into Tables.bases
    }
)
COMPLETED = pl.col("outcome") == Outcome.COMPLETED.value
_PLACE = {"source": _COUNT, "line": _COUNT}
_RUNS = pl.Schema(
    {**_RUN, "provider": _TEXT, "model": _TEXT, "end": _SECONDS, "seconds": _SECONDS, "outcome": _TEXT, **_PLACE}
)
# A database row has no line, and one line of a trace holds many spans.
_IDENTITY = {**_PLACE, "t": _SECONDS, "session": _TEXT}
_ROUTE = ("base_url", "api_mode", "streaming", "effort")
# A call's logged latency begins about this close to its request line.
_SENT_WITHIN_S = 3.0


class Tables:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.bases: list[Basis] = []
        """The settings, release and request behind each attempt: what a replay under other settings starts from."""
        self._index: dict[Basis, int] = {}
        self.run_ids = {run: run_id for run_id, run in enumerate(study.runs)}
        self.call_ids = {call: call_id for call_id, call in enumerate(call for run in study.runs for call in run.calls)}
        attempts = pl.concat([pl.DataFrame(list(self._rebuilt()), schema=ATTEMPTS, orient="row"), self._bulk()])
        limits = [
            (basis.resolution.stale_layer, basis.resolution.limits.get(basis.resolution.stale_layer or ""))
            for basis in self.bases
        ]
        per_basis = pl.DataFrame(limits, schema={"watchdog": _TEXT, "limit_s": _SECONDS}, orient="row")
        self.attempts = attempts.hstack(per_basis[attempts["basis"]]).sort(
            "start", "call_id", "attempt", maintain_order=True
        )
        """ATTEMPTS, with the silence detector armed on each (`watchdog`) and its `limit_s`."""

    @cached_property
    def calls(self) -> pl.DataFrame:
        last = pl.col(
            "provider", "model", "end", "outcome", "context_tokens", "watchdog", "limit_s", "witness", "source", "line"
        )
        # A call can end well with no line for its answer, so its last attempt's outcome is not always its own.
        outcomes = {call_id: call.outcome.value for call, call_id in self.call_ids.items()}
        return (
            self.attempts.sort("call_id", "attempt")
            .with_columns(lost_s=pl.when(pl.col("killer").is_not_null()).then("seconds"))
            .group_by("call_id", maintain_order=True)
            .agg(
                pl.col(*_RUN, "call", "start").first(),
                last.last(),
                attempts=pl.len().cast(_COUNT),
                killed_attempts=pl.col("killer").count().cast(_COUNT),
                seconds=pl.when(pl.col("seconds").count() > 0).then(pl.col("seconds").sum()),
                lost_s=pl.col("lost_s").sum(),
            )
            .with_columns(
                outcome=pl.col("call_id").replace_strict(outcomes, default=pl.col("outcome"), return_dtype=_TEXT)
            )
            .sort("start", "call_id")
        )

    @cached_property
    def runs(self) -> pl.DataFrame:
        rebuilt = [
            (
                *(run.session, run.platform, run.job, run.start, run_id, run.provider, run.model),
                *(run.end, run.elapsed(run.end), run.outcome, run.first.source, run.first.line),
            )
            for run, run_id in self.run_ids.items()
        ]
        tagged = self.study.outline.select("run", *_IDENTITY).drop_nulls("run")
        seen = (
            line
            for run in self.study.runs
            for line in (run.first, run.last, *(call.answer for call in run.calls if call.answer))
        )
        known = pl.DataFrame([(one.source, one.line, one.t, one.session) for one in seen], _IDENTITY, orient="row")
        taken = tagged.join(known, on=list(_IDENTITY), how="semi", nulls_equal=True)
        ends = self.study.outline.select("run", "kind", "reason").filter(pl.col("kind") == Kind.TURN_END)
        outcomes = {reason: turn_outcome(reason).value for reason in ends["reason"].unique().drop_nulls()}
        bulk = (
            self._outline_runs.join(taken, on="run", how="anti", maintain_order="left")
            .join(tagged.select("run", *_PLACE).unique("run", keep="first"), on="run", maintain_order="left")
            .join(ends.unique("run", keep="first"), on="run", how="left", maintain_order="left")
            .with_columns(
                seconds=pl.col("last") - pl.col("first") + pl.col("start") - pl.col("run_start"),
                outcome=pl.col("reason").replace_strict(outcomes, default=Outcome.UNKNOWN.value, return_dtype=_TEXT),
            )
            .with_columns(seconds=pl.when(pl.col("start").is_not_null()).then("seconds"))
        )
        counts = self.calls.group_by("run_id").agg(
            pl.col("killed_attempts", "lost_s").sum(), calls=pl.len().cast(_COUNT)
        )
        return (
            pl.concat([pl.DataFrame(rebuilt, schema=_RUNS, orient="row"), bulk.select(_RUNS.names()).cast(_RUNS)])
            .join(counts, on="run_id", how="left")
            .with_columns(pl.col("killed_attempts", "lost_s", "calls").fill_null(0))
            .sort("run_start", "run_id")
        )

    @cached_property
    def _outline_runs(self) -> pl.DataFrame:
        """Where a turn's first line is not in the input, it began with its first call."""
        began = self.study.answers.group_by("run").agg(began=(pl.col("t") - pl.col("seconds")).min())
        runs = self.study.input.events.detailed(self.study.every_run, "platform", "provider")
        return runs.join(began, on="run", how="left", maintain_order="left").with_columns(
            run_start=pl.when("started").then("start").otherwise(pl.min_horizontal("start", "began")),
            run_id=pl.col("run").cast(_COUNT) + len(self.study.runs),
        )

    def _basis(self, basis: Basis) -> int:
        if basis not in self._index:
            self._index[basis] = len(self.bases)
            self.bases.append(basis)
        return self._index[basis]

    def _rebuilt(self) -> Iterator[tuple[Any, ...]]:
        for run, run_id in self.run_ids.items():
            for call in run.calls:
                owners = (run.session, run.platform, run.job, run.start, run_id, call.number, self.call_ids[call])
                for number, attempt in enumerate(call.attempts, 1):
                    yield (*owners, number, *self._row(run, attempt))

    def _row(self, run: Run, attempt: Attempt) -> tuple[Any, ...]:
        line = attempt.lines[0] if attempt.lines else attempt.opening or run.last
        return (
            *(attempt.provider, attempt.model, attempt.start, attempt.start_inferred, attempt.end, attempt.age),
            *(attempt.outcome, attempt.killer, attempt.cause, attempt.status, attempt.waited, attempt.threshold),
            *(attempt.tokens, line.channel, line.source, line.line),
            self._basis(self.study.limits.basis(run, attempt)),
        )

    def _bulk(self) -> pl.DataFrame:
        """The completed calls of the runs that were not rebuilt, resolved once per route, tier and stretch."""
        study = self.study
        answered = (call.answer for call in self.call_ids if call.answer)
        done = pl.DataFrame([(one.source, one.line, one.t, one.session) for one in answered], _IDENTITY, orient="row")
        answers = study.answers.drop("platform", "job", "text").join(
            done, on=list(_IDENTITY), how="anti", nulls_equal=True, maintain_order="left"
        )
        if answers.is_empty():
            return pl.DataFrame(schema=ATTEMPTS)
        runs = self._outline_runs.select("run", "platform", "job", "run_start", "run_id")
        bounds = pl.Series([0, *study.limits.today.context_bounds])
        moments = pl.Series(
            sorted({float("-inf"), *study.releases.changes, *(snapshot.t for snapshot in study.input.snapshots)})
        )
        answers = (
            self._with_routes(answers)
            .join(runs, on="run", how="left", maintain_order="left")
            .with_columns(
                tier=pl.lit(bounds).gather(
                    pl.lit(bounds).search_sorted(pl.col("tokens").fill_null(0).clip(0), side="right") - 1
                ),
                moment=pl.lit(moments).gather(pl.lit(moments).search_sorted(pl.col("order"), side="right") - 1),
                process=pl.when(pl.col("channel") == Channel.RECORDING).then("thread"),
            )
        )
        key = ["provider", "model", *_ROUTE, "platform", "tier", "moment", "process"]
        routes = answers.select(key).unique(maintain_order=True)
        indexes = [self._basis(self._route_basis(*route)) for route in routes.iter_rows()]
        return (
            answers.join(
                routes.with_columns(basis=pl.Series(indexes, dtype=_COUNT)),
                on=key,
                nulls_equal=True,
                maintain_order="left",
            )
            .with_columns(
                call=pl.int_range(1, pl.len() + 1).over("run"),
                call_id=pl.int_range(pl.len()) + len(self.call_ids),
                attempt=1,
                start=pl.col("t") - pl.col("seconds"),
                start_inferred=False,
                end="t",
                outcome=pl.lit(Outcome.COMPLETED.value),
                waited_s=None,
                logged_threshold_s=None,
                context_tokens="tokens",
                witness="channel",
            )
            .select(ATTEMPTS.names())
            .cast(ATTEMPTS)
        )

    def _with_routes(self, answers: pl.DataFrame) -> pl.DataFrame:
        """Only a request line shows that a call was local or not streamed. One a day is read per session and model."""
        same = ["session", "provider", "model", "day"]
        answers = answers.with_columns(day=pl.col("order") // DAY)
        firsts = (
            answers.select(*same, sent=pl.col("order") - pl.col("seconds"))
            .drop_nulls("sent")
            .unique(same, keep="first")
            .sort("sent")
        )
        sent = pl.col("sent")
        windows = firsts.select("session", "model", start=sent - _SENT_WITHIN_S, end=sent + _SENT_WITHIN_S)
        requests = self.study.input.events.routine(windows).filter(pl.col("kind") == Kind.REQUEST)
        shown = firsts.join_asof(
            requests.select("model", *_ROUTE, sent="order").sort("sent"),
            on="sent",
            by="model",
            strategy="nearest",
            tolerance=_SENT_WITHIN_S,
            check_sortedness=False,
        )
        stored = pl.DataFrame(
            [(name, one.base_url, one.effort) for name, one in self.study.input.sessions.items()],
            schema=dict.fromkeys(("session", "base_url_stored", "effort_stored"), _TEXT),
            orient="row",
        )
        last_provider = pl.col("provider").eq_missing(pl.col("provider").last().over("run"))
        return (
            answers.join(shown.select(*same, *_ROUTE), on=same, how="left", nulls_equal=True, maintain_order="left")
            .join(stored, on="session", how="left", maintain_order="left")
            .with_columns(pl.coalesce(name, f"{name}_right") for name in _ROUTE)
            .with_columns(
                pl.coalesce("base_url", pl.when(last_provider).then("base_url_stored")),
                pl.coalesce("effort", "effort_stored"),
            )
        )

    def _route_basis(self, *route: Any) -> Basis:
        provider, model, base_url, api_mode, streaming, effort, platform, tier, moment, process = route
        limits = self.study.limits
        settings, release, budget = limits.in_force(process, moment)
        request = Request(provider, model, base_url, api_mode, platform, tier, effort, budget, streaming=streaming)
        return limits.basis_of(limits.resolver(settings, release), request)
