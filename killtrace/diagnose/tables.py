"""The runs, calls and attempts of a study as tables: the healthy bulk from columns, the rest from the rebuilt runs.

Times are seconds on the log's clock (`clock.stamp` spells them). `base_url` may hold credentials: never show it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import polars as pl

from killtrace.diagnose.limits import Basis
from killtrace.diagnose.study import Study
from killtrace.timeline.model import Attempt, Call, Outcome, Run
from killtrace.timeouts import Request

_TEXT, _SECONDS, _COUNT = pl.String(), pl.Float64(), pl.Int64()
_RUN = {"session": _TEXT, "platform": _TEXT, "job": _TEXT, "run_start": _SECONDS}
ATTEMPTS = pl.Schema(
    {
        **_RUN,
        "call": _COUNT,  # its number in the turn
        "call_id": _COUNT,  # unique in the study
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


class Tables:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.bases: list[Basis] = []
        """The settings, release and request behind each attempt: what a replay under other settings starts from."""
        self._index: dict[Basis, int] = {}
        rebuilt = pl.DataFrame(list(self._rebuilt()), schema=ATTEMPTS, orient="row")
        attempts = pl.concat([rebuilt, self._bulk(rebuilt)])
        limits = [
            (basis.resolution.stale_layer, basis.resolution.limits.get(basis.resolution.stale_layer or ""))
            for basis in self.bases
        ]
        per_basis = pl.DataFrame(limits, schema={"watchdog": _TEXT, "limit_s": _SECONDS}, orient="row")
        self.attempts = attempts.hstack(per_basis[attempts["basis"]]).sort(
            "start", "call_id", "attempt", maintain_order=True
        )
        """ATTEMPTS, with the silence detector armed on each (`watchdog`) and its `limit_s`."""

    @property
    def calls(self) -> pl.DataFrame:
        last = pl.col(
            "provider", "model", "end", "outcome", "context_tokens", "watchdog", "limit_s", "witness", "source", "line"
        )
        return (
            self.attempts.sort("call_id", "attempt")
            .group_by("call_id", maintain_order=True)
            .agg(
                pl.col(*_RUN, "call", "start").first(),
                last.last(),
                attempts=pl.len().cast(_COUNT),
                killed_attempts=pl.col("killer").count().cast(_COUNT),
                seconds=pl.when(pl.col("seconds").count() > 0).then(pl.col("seconds").sum()),
                lost_s=pl.col("seconds").filter(pl.col("killer").is_not_null()).sum(),
            )
            .sort("start", "call_id")
        )

    @property
    def runs(self) -> pl.DataFrame:
        rebuilt = [
            (
                run.session,
                run.platform,
                run.job,
                run.start,
                run.provider,
                run.model,
                run.end,
                run.elapsed(run.end),
                run.outcome,
            )
            for run in self.study.runs
        ]
        schema = {**_RUN, "provider": _TEXT, "model": _TEXT, "end": _SECONDS, "seconds": _SECONDS, "outcome": _TEXT}
        firsts = pl.DataFrame(
            [(run.last.source, run.last.line, run.first.source, run.first.line) for run in self.study.runs],
            schema=dict.fromkeys(("a", "b", "source", "line"), _COUNT),
            orient="row",
        )
        taken = self.study.outline.select("run", "source", "line").join(
            firsts, on=["source", "line"], how="semi", nulls_equal=True
        )
        bulk = self.study.every_run.join(taken, on="run", how="anti").with_columns(
            run_start="start",
            seconds="span",
            outcome=pl.when("ended").then(pl.lit("completed")).otherwise(pl.lit("unknown")),
        )
        counts = self.calls.group_by("session", "run_start").agg(
            pl.col("killed_attempts", "lost_s").sum(), calls=pl.len().cast(_COUNT)
        )
        runs = pl.concat([pl.DataFrame(rebuilt, schema=schema, orient="row"), bulk.select(list(schema))])
        runs = runs.join(counts, on=["session", "run_start"], how="left", nulls_equal=True)
        return runs.with_columns(pl.col("killed_attempts", "lost_s", "calls").fill_null(0)).sort(
            "run_start", maintain_order=True
        )

    def _basis(self, basis: Basis) -> int:
        if basis not in self._index:
            self._index[basis] = len(self.bases)
            self.bases.append(basis)
        return self._index[basis]

    def _rebuilt(self) -> Iterator[tuple[Any, ...]]:
        calls = ((run, call) for run in self.study.runs for call in run.calls)
        for call_id, (run, call) in enumerate(calls):
            for number, attempt in enumerate(call.attempts, 1):
                yield self._row(run, call, call_id, number, attempt)

    def _row(self, run: Run, call: Call, call_id: int, number: int, attempt: Attempt) -> tuple[Any, ...]:
        line = attempt.lines[0] if attempt.lines else attempt.opening or run.last
        return (
            *(
                run.session,
                run.platform,
                run.job,
                run.start,
                call.number,
                call_id,
                number,
                attempt.provider,
                attempt.model,
            ),
            *(
                attempt.start,
                attempt.start_inferred,
                attempt.end,
                attempt.age,
                attempt.outcome,
                attempt.killer,
                attempt.cause,
            ),
            *(attempt.status, attempt.waited, attempt.threshold, attempt.tokens, line.channel, line.source, line.line),
            self._basis(self.study.limits.basis(run, attempt)),
        )

    def _bulk(self, rebuilt: pl.DataFrame) -> pl.DataFrame:
        """The completed calls of the runs that were not rebuilt, resolved once per route, tier and stretch."""
        study = self.study
        runs = study.every_run.select("run", "platform", "job", run_start="start")
        done = rebuilt.filter(pl.col("outcome") == Outcome.COMPLETED.value).select("source", "line", t="end")
        bounds = pl.Series([0, *study.limits.today.context_bounds])
        moments = pl.Series(
            sorted({float("-inf"), *study.releases.changes, *(snapshot.t for snapshot in study.input.snapshots)})
        )
        answers = (
            study.answers.drop("platform", "job")
            .join(done, on=["source", "line", "t"], how="anti", nulls_equal=True, maintain_order="left")
            .join(runs, on="run", how="left", maintain_order="left")
            .with_columns(
                tier=pl.lit(bounds).gather(
                    pl.lit(bounds).search_sorted(pl.col("tokens").fill_null(0).clip(0), side="right") - 1
                ),
                moment=pl.lit(moments).gather(pl.lit(moments).search_sorted(pl.col("order"), side="right") - 1),
                process=pl.when(pl.col("channel") == "recording").then("thread"),
            )
        )
        key = ["provider", "model", "base_url", "api_mode", "platform", "tier", "moment", "process"]
        routes = answers.select(key).unique()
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
                call_id=pl.int_range(pl.len()) + rebuilt.height,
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

    def _route_basis(self, *route: Any) -> Basis:
        provider, model, base_url, api_mode, platform, tier, moment, process = route
        settings, release, budget = self.study.limits.in_force(process, moment)
        request = Request(provider, model, base_url, api_mode, platform, tier, run_budget_s=budget)
        return self.study.limits.basis_of(self.study.limits.resolver(settings, release), request)
