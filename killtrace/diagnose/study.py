"""One input, diagnosed. Every command that reads logs is a view of a Study."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeVar

import polars as pl

from killtrace import clock
from killtrace.clock import Moment, stamp
from killtrace.diagnose.findings import Findings, Match
from killtrace.diagnose.limits import Limits
from killtrace.diagnose.releases import Releases
from killtrace.diagnose.results import InFlight, Kill
from killtrace.diagnose.subjects import Subject, Subjects
from killtrace.diagnose.verdicts import Verdict
from killtrace.events import Kind
from killtrace.ingest.reading import Input
from killtrace.privacy import showable_name
from killtrace.timeline import build_timeline
from killtrace.timeline.model import Outcome, Run
from killtrace.timeouts import SUPERVISORS


@dataclass(frozen=True)
class Options:
    hermes_version: str | None = None
    run_budget: float | None = None
    now: Moment | None = None
    since: Moment | None = None
    until: Moment | None = None
    session: str | None = None
    job: str | None = None
    raw: bool = False
    at_present: bool = True
    """Without `now`, the user's own home is judged at the present, not at its last line."""
    every_call: bool = True
    """Tables and drawings need each call of a rebuilt run. Findings and totals are the same without."""


class Study:
    def __init__(
        self, found: Input, verdicts: Mapping[str, Verdict], options: Options, in_full: pl.Expr | None = None
    ) -> None:
        """`in_full` selects runs, by the columns of `every_run`, to rebuild whole even if they are healthy."""
        self.input, self.options, self.verdicts = found, options, verdicts
        self.live = found.own and options.at_present
        self.now = self._moment_of_capture()
        self.releases = Releases(found, overridden=bool(options.hermes_version))
        self.limits = Limits(found, self.releases, options.run_budget)
        self._wanted = self._filter()
        # The turn that spent longest between calls is rebuilt too, to name the tool that took the time.
        idle = pl.when(self._wanted).then(pl.col("span") - pl.col("model_s"))
        idlest = (pl.int_range(pl.len()) == idle.arg_max()).fill_null(False)
        in_full = idlest if in_full is None else idlest | in_full
        timeline = build_timeline(found.events, self.limits.smallest_budget, in_full, every_call=options.every_call)
        self.outline = timeline.outline
        self.every_run = timeline.every_run.filter(self._wanted)
        self.limits.narrow_release(timeline.suspects)
        # Derived before filtering, since a breaker's streak and a proxy's habit reach across runs.
        subjects = Subjects(found, self.limits, self.now).derive(timeline.suspects, timeline.side_calls)
        self.runs = self._keep(timeline.suspects, timeline.suspects)
        self.subjects = self._keep(subjects, [subject.run or _as_run(subject) for subject in subjects])

    @property
    def filtered(self) -> bool:
        return any((self.options.since, self.options.until, self.options.session, self.options.job))

    @cached_property
    def matches(self) -> list[Match]:
        return Findings(self.input, self.limits, self.options.raw).match(self.verdicts, self.subjects)

    @cached_property
    def answers(self) -> pl.DataFrame:
        """The events of the completed calls."""
        return self.input.events.detailed(self.outline.filter(self.is_answer))

    @cached_property
    def is_answer(self) -> pl.Series:
        """For each event of the outline, whether it is a completed call that passes the filters."""
        answer = pl.col("kind") == Kind.CALL_OK
        if self.filtered:
            calls = (call for run in self.runs for call in run.calls)
            untagged = [
                (call.answer.source, call.answer.line) for call in calls if call.answer and not call.answer.session
            ]
            places = pl.DataFrame(untagged, schema={"source": pl.Int64, "line": pl.Int64}, orient="row").to_struct()
            wanted = pl.col("run").is_in(self.every_run["run"].implode())
            answer &= wanted.fill_null(pl.struct("source", "line").is_in(places.implode())).fill_null(False)
        return self.outline.select(answer).to_series()

    def kills(self) -> Iterator[Kill]:
        for subject in self.subjects:
            facts, line = subject.facts, subject.lines[0]
            # A supervisor's kill is its run's, whether or not a call was out.
            counted = (facts.killer in SUPERVISORS) == (facts.subject == "run")
            if facts.killer and counted and not (facts.review and facts.killer in ("user", "none", "process-exit")):
                yield Kill(
                    killer=facts.killer,
                    time=stamp(line.t),
                    session=facts.session,
                    provider=facts.provider,
                    model=facts.model,
                    waited_s=facts.waited_s and round(facts.waited_s, 1),
                    logged_threshold_s=line.threshold if line.killer == facts.killer else None,
                    recomputed_threshold_s=subject.basis.recomputed(facts.killer) if subject.basis else None,
                    file=self.input.sources[line.source].name,
                    line=line.line,
                )

    def in_flight(self) -> Iterator[InFlight]:
        for subject in self.subjects:
            facts, attempt, wait = subject.facts, subject.attempt, subject.wait
            if not (wait and attempt and attempt.outcome == Outcome.OPEN and subject.run and subject.basis):
                continue
            if wait.hung and (facts.review or facts.follow_on):
                continue
            watchdog = facts.watchdog or facts.backstop
            limit = subject.basis.resolution.limits.get(watchdog or "")
            # After kills that missed its socket, it is still the first request that is waiting.
            earlier = subject.call.attempts[-2:-1] if subject.call else []
            missed = sum(one.age or 0 for one in earlier if one.socket_open and one.repeats)
            yield InFlight(
                home=self.input.name,
                session=facts.session,
                job=facts.job,
                job_name=showable_name(subject.run.job_name),
                provider=facts.provider,
                model=facts.model,
                call=facts.call_number or 1,
                started=stamp(attempt.start),
                start_inferred=attempt.start_inferred,
                silent_s=None if wait.silent_s is None else round(wait.silent_s + missed, 1),
                watchdog=watchdog,
                due_in_s=None if limit is None or wait.silent_s is None else round(limit - wait.silent_s, 1),
                hung=wait.hung,
                alive=wait.alive,
            )

    def _moment_of_capture(self) -> float | None:
        last = self.input.span[1] if self.input.span else None
        if self.options.now is not None:
            return clock.parse(self.options.now, "--now", None if self.live else last)
        return clock.to_seconds(datetime.now()) if self.live else last

    def _filter(self) -> pl.Expr:
        """Over a table of runs. A run with no clock passes any time."""
        options, tests = self.options, [pl.lit(True)]
        if options.since is not None:
            still_open = ~pl.col("ended") & (
                pl.col("end") > clock.parse(options.since, "--since", self.now) - clock.DAY
            )
            tests.append(
                ((pl.col("end") >= clock.parse(options.since, "--since", self.now)) | still_open).fill_null(True)
            )
        if options.until is not None:
            tests.append((pl.col("start") <= clock.parse(options.until, "--until", self.now)).fill_null(True))
        if options.session:
            tests.append(pl.col("session").str.contains(options.session, literal=True).fill_null(False))
        if options.job:
            tests.append(pl.col("job").eq_missing(options.job) | pl.col("job_name").eq_missing(options.job))
        return pl.all_horizontal(tests)

    def _keep(self, items: list[T], runs: list[Run]) -> list[T]:
        if not self.filtered or not items:
            return items
        described = [
            (run.session, run.job, run.job_name, run.start, run.end, run.outcome != Outcome.OPEN) for run in runs
        ]
        wanted = pl.DataFrame(described, schema=_RUN_COLUMNS, orient="row").select(self._wanted).to_series()
        return [item for item, keep in zip(items, wanted, strict=True) if keep]


T = TypeVar("T")
_RUN_COLUMNS = pl.Schema(
    {
        "session": pl.String(),
        "job": pl.String(),
        "job_name": pl.String(),
        "start": pl.Float64(),
        "end": pl.Float64(),
        "ended": pl.Boolean(),
    }
)


def _as_run(side_call: Subject) -> Run:
    first = side_call.lines[0]
    return Run(side_call.facts.session, first, side_call.lines[-1], first.t, outcome=Outcome.UNKNOWN)
