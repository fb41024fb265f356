"""A run as a waterfall: the one model behind `killtrace timeline` and the HTML page."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from killtrace.clock import stamp
from killtrace.diagnose.drawing.results import Bar, Deadline, Fold, LimitSource, Mark, Waterfall
from killtrace.diagnose.drawing.spans import Axis, Span, folded, lay_out
from killtrace.diagnose.limits import Basis
from killtrace.diagnose.study import Study
from killtrace.diagnose.subjects import Subject
from killtrace.privacy import showable_name
from killtrace.timeline.model import Attempt, Outcome, Run
from killtrace.timeouts import DETECTORS
from killtrace.timeouts.request import TIMERS

_WRAP_UP_SHARE = 0.8


class Drawing:
    def __init__(self, study: Study, run: Run, side_calls: Sequence[Subject] = ()) -> None:
        self._study, self.run = study, run
        self._axis: Axis = lay_out(run, side_calls)
        self._hung = {one.attempt for one in study.subjects if one.facts.hung}
        self._logged: dict[tuple[object, ...], float] = {}
        for attempt in (span.attempt for span in self._axis.spans if span.attempt and span.failed):
            if attempt.killer in TIMERS and attempt.threshold:
                self._logged[_limit_key(study.limits.basis(run, attempt), attempt.killer)] = attempt.threshold

    def waterfall(self, most: int | None, focus: Collection[object] = ()) -> Waterfall:
        """`most` and `focus` are those of `folded`; with no `most`, nothing is folded."""
        run, axis = self.run, self._axis
        rows = ([span] for span in axis.spans) if most is None else folded(axis, most, focus)
        budget = self._study.limits.budget(run)
        name = name_of(self._study, run)
        if run.start is not None and not run.started:
            name["start"] = stamp(run.start - axis.origin)
        return Waterfall(
            **name,
            outcome=run.outcome,
            seconds=round(axis.seconds, 2),
            clock=run.start is not None,
            budget_s=budget,
            bars=[_fold(row) if row[1:] else self._bar(row[0]) for row in rows],
            marks=self._marks(budget),
        )

    def _marks(self, budget: float | None) -> list[Mark]:
        """A budget counts from the turn's start, so it has no place on an axis that begins later."""
        run, origin = self.run, self._axis.origin
        if not budget or run.start is None or not (run.started or run.budget_notice):
            return []
        return [
            Mark(kind="budget-80", offset_s=round(origin + budget * _WRAP_UP_SHARE, 2)),
            Mark(kind="budget", offset_s=round(origin + budget, 2)),
        ]

    def _bar(self, span: Span) -> Bar:
        line = span.line or (span.attempt.opening if span.attempt else None)
        details: dict[str, Any] = {}
        if span.attempt:
            details = self._of_attempt(span, span.attempt)
        elif line and span.cut_short:
            limit = line.threshold
            details = {
                "start_inferred": True,
                "outcome": Outcome.FAILED,
                "killer": line.killer,
                "deadline": _deadline(line.killer, limit, span.offset, "log") if line.killer and limit else None,
            }
        elif span.kind == "side-call":
            details = {"outcome": Outcome.FAILED}
        return Bar(
            kind=span.kind,
            offset_s=round(span.offset, 2),
            seconds=span.seconds and round(span.seconds, 2),
            start=stamp(span.start),
            call=span.call.number if span.call and (self.run.started or self.run.answers) else None,
            name=line.tool if line and span.kind in ("tool", "side-call") else None,
            file=self._study.input.sources[line.source].name if line else None,
            line=line.line if line else None,
            **details,
        )

    def _of_attempt(self, span: Span, attempt: Attempt) -> dict[str, Any]:
        return {
            "start_inferred": attempt.start_inferred and attempt.start is not None,
            "attempt": span.number if span.call and span.call.attempts[1:] else None,
            "provider": attempt.provider,
            "model": attempt.model,
            "outcome": "hung" if attempt in self._hung and not attempt.killer else attempt.outcome,
            "killer": attempt.killer,
            "status": attempt.status,
            "repeats": attempt.repeats,
            "deadline": self._due(span, attempt),
        }

    def _due(self, span: Span, attempt: Attempt) -> Deadline | None:
        basis = self._study.limits.basis(self.run, attempt)
        source: LimitSource = "config" if basis.known else "defaults"
        if attempt.killer == "network":
            connect = basis.resolution.connect_timeout_s
            return _deadline("connect", connect, span.offset, source) if connect and attempt.model else None
        name = self._timer(attempt, basis)
        if name is None or (layer := basis.layer(name)) is None:
            return None
        silent_from, fired = span.offset, name == attempt.killer
        if fired and attempt.waited is not None:
            # The silence may begin after some output, and a request can outlive the line that kills it.
            outlived = (attempt.end or 0) - (attempt.lines[0].t or attempt.end or 0)
            silent_from = span.reach - max(outlived, 0) - attempt.waited
        if logged := (fired and attempt.threshold) or self._logged.get(_limit_key(basis, name)):
            return _deadline(name, logged, silent_from, "log")
        if layer.seconds is None or not (basis.known or attempt.model):
            return None
        return _deadline(name, layer.seconds, silent_from, source)

    def _timer(self, attempt: Attempt, basis: Basis) -> str | None:
        """The one that ended the attempt, else a detector that fired in this run, else the first to end a silence."""
        resolution = basis.resolution
        if attempt.killer in (*TIMERS, "breaker"):
            return attempt.killer
        if attempt.outcome == Outcome.OPEN:
            return resolution.stale_layer or resolution.winner
        fired = (name for name in resolution.limits if name in DETECTORS and _limit_key(basis, name) in self._logged)
        return next(fired, resolution.winner)


def name_of(study: Study, run: Run) -> dict[str, Any]:
    """The fields of `RunName`."""
    return {
        "home": study.input.name,
        "session": run.session,
        "job": run.job,
        "job_name": showable_name(run.job_name),
        "start": stamp(run.start),
    }


def _limit_key(basis: Basis, killer: str | None) -> tuple[object, ...]:
    """Attempts with one key had one limit, so a kill line gives it for them all."""
    layer = basis.layer(killer)
    return basis.request.model, killer, layer and layer.seconds


def _deadline(layer: str, limit: float, silent_from: float, source: LimitSource) -> Deadline:
    return Deadline(layer=layer, limit_s=round(limit, 2), offset_s=round(silent_from + limit, 2), source=source)


def _fold(spans: Sequence[Span]) -> Bar:
    first = min(spans, key=lambda span: span.offset)
    attempts = [span for span in spans if span.attempt]
    calls = [span.call.number for span in attempts if span.call]
    return Bar(
        kind="fold",
        offset_s=round(first.offset, 2),
        seconds=round(max(span.reach for span in spans) - first.offset, 2),
        start=stamp(first.start),
        start_inferred=bool(first.attempt and first.attempt.start_inferred and first.start is not None),
        fold=Fold(
            first_call=min(calls, default=None),
            last_call=max(calls, default=None),
            completed_calls=sum(not span.failed for span in attempts),
            failed_attempts=sum(span.failed for span in spans),
            tools=sum(span.kind == "tool" for span in spans),
        ),
    )
