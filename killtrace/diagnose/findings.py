"""Applies the verdicts to the subjects, and gives each finding its evidence, arithmetic and fix."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, partial
from itertools import compress

import polars as pl

from killtrace.clock import stamp
from killtrace.diagnose.conditions import evaluate
from killtrace.diagnose.evidence import cite
from killtrace.diagnose.facts import Facts
from killtrace.diagnose.limits import Basis, Limits
from killtrace.diagnose.results import AttemptSummary, Confidence, Evidence, Finding, Severity
from killtrace.diagnose.subjects import Subject
from killtrace.diagnose.verdicts import Verdict, Wording
from killtrace.diagnose.waits import stale_threshold
from killtrace.events import Event, Kind
from killtrace.ingest.reading import Input
from killtrace.privacy import showable_name
from killtrace.text import seconds
from killtrace.timeline.model import Attempt, Call, Outcome
from killtrace.timeouts import CLIENT_TIMERS, SUPERVISORS, Fix, explain_mismatch, give_up_sooner, matches, wait_longer

# A fix allows a quarter more than was needed, in whole minutes, so needs within one step get the same fix.
_NEED_STEP_S = 48
_LEAST_LIMIT_S = 300
_WHOLE_ANSWER = ("nonstream-stale", "request-timeout")


@dataclass(eq=False)
class Match:
    """A verdict on one incident: enough of its Finding to count and rank it. Most are never put into words."""

    verdict: str
    severity: Severity
    priority: int
    confidence: Confidence
    home: str
    job: str | None
    provider: str | None
    model: str | None
    time: str | None
    call: int | None
    killer: str | None
    cause: str | None
    logged_threshold_s: float | None
    time_lost_s: float | None
    fix: Fix | None
    subjects: list[Subject]
    """In time order."""
    word: Callable[[Match], Finding]

    @cached_property
    def finding(self) -> Finding:
        return self.word(self)


_KNOWN_UNWORDED = [field.name for field in fields(Match) if field.name in Finding.model_fields]


class Findings:
    def __init__(self, found: Input, limits: Limits, raw: bool) -> None:
        self._found, self._limits, self._raw = found, limits, raw
        self._fix = cache(self._propose)
        self._arithmetic = cache(self._explain)

    def match(self, verdicts: Mapping[str, Verdict], subjects: Sequence[Subject]) -> list[Match]:
        """In time order; the findings of one moment in order of priority."""
        if not subjects:
            return []
        holds = evaluate((verdict.when for verdict in verdicts.values()), [subject.facts for subject in subjects])
        found: list[Match] = []
        for verdict in verdicts.values():
            incidents: dict[object, list[Subject]] = {}
            for subject in compress(subjects, holds[verdict.when]):
                if subject.facts.subject == verdict.subject:
                    incidents.setdefault(subject.incident, []).append(subject)
            found += self._of_verdict(verdict, list(incidents.values()))
        return sorted(found, key=lambda match: (match.subjects[0].lines[0].order, match.subjects[0].lines[0].line or 0))

    def _of_verdict(self, verdict: Verdict, incidents: list[list[Subject]]) -> Iterator[Match]:
        if not incidents:
            return
        for group in incidents:
            group[-1].facts.matching, group[-1].facts.lost_s = len(group), _time_lost(group)
        wording = Wording(verdict, [group[-1].facts for group in incidents])
        for row, group in enumerate(incidents):
            subject = group[-1]
            facts, basis, action = subject.facts, subject.basis, wording.fix(row)
            logged = subject.lines[0].threshold if _layer(facts) == subject.lines[0].killer else None
            # A fix doubles the limit anyway, which covers any retry that stayed near it.
            longer = facts.retry_s if (facts.retry_s or 0) > 1.5 * (logged or 0) else None
            needed = _NEED_STEP_S * math.ceil((longer or 0) / _NEED_STEP_S)
            yield Match(
                verdict=verdict.id,
                severity=wording.severity(row),
                priority=verdict.priority,
                confidence=wording.confidence(row),
                home=self._found.name,
                job=facts.job,
                provider=facts.provider,
                model=facts.model,
                time=stamp(group[0].lines[0].t),
                call=facts.call_number,
                killer=facts.killer,
                cause=facts.cause,
                logged_threshold_s=logged,
                time_lost_s=facts.lost_s,
                fix=self._fix(action, basis, _lever(subject, action), needed, logged) if action and basis else None,
                subjects=group,
                word=partial(self._finding, wording, row),
            )

    def _finding(self, wording: Wording, row: int, match: Match) -> Finding:
        subject = match.subjects[-1]
        facts, run, basis = subject.facts, subject.run, subject.basis
        # A later verdict may have counted other attempts of this call.
        facts.matching, facts.lost_s = len(match.subjects), match.time_lost_s
        layer = _layer(facts)
        steps, mismatch = self._arithmetic(basis, layer, match.logged_threshold_s) if basis else ([], None)
        if facts.killer in CLIENT_TIMERS and facts.age_s and facts.age_s + 1 < (facts.threshold_s or 0):
            mismatch = "It fired sooner than that, so other settings or another release were in force."
        return Finding(
            **{name: getattr(match, name) for name in _KNOWN_UNWORDED},
            summary=wording.summary(row),
            session=facts.session,
            job_name=showable_name(run.job_name) if run else None,
            platform=facts.platform,
            recovered=facts.call_outcome == Outcome.COMPLETED,
            hermes_version=facts.hermes_version or str(self._limits.today.release),
            recomputed_threshold_s=basis.recomputed(layer) if basis else None,
            steps=steps,
            mismatch=mismatch,
            attempts=[
                AttemptSummary(
                    start=stamp(one.start),
                    start_inferred=one.start_inferred,
                    seconds=one.age and round(one.age, 1),
                    outcome=one.outcome,
                    killer=one.killer,
                )
                for one in _distinct_attempts(subject.call)
            ],
            evidence=self._evidence(match.subjects),
            advice=wording.advice(row),
        )

    def _evidence(self, group: list[Subject]) -> list[Evidence]:
        subject = group[-1]
        lines: list[Event] = [one.lines[0] for one in group]
        if subject.call and subject.call.answer:
            lines.append(subject.call.answer)
        elif subject.attempt and subject.run and subject.facts.killer in (None, "process-exit", *SUPERVISORS):
            # What came before a silence shows that a call was out, and which.
            earlier = (call.answer for call in reversed(subject.run.calls) if call.answer)
            lines += filter(None, (next(earlier, None), subject.attempt.opening))
        if subject.facts.subject == "side-call":
            lines = subject.lines[:3]
        rest = sorted({*lines[1:], *subject.background} - {lines[0]}, key=lambda line: (line.order, line.line or 0))
        proofs = subject.wait.proofs if subject.wait else ()
        return [
            *(cite(line, self._found, self._raw) for line in (lines[0], *rest)),
            *(Evidence(file=self._found.prefix + file, line=None, text=text) for file, text in proofs),
        ]

    def _explain(self, basis: Basis, killer: str | None, logged: float | None) -> tuple[list[str], str | None]:
        if killer is None or (layer := basis.layer(killer)) is None:
            return [], None
        steps = [str(step) for step in layer.steps]
        if logged is None or matches(basis.resolver, basis.request, killer, logged):
            return steps, None
        given = "no limit" if layer.seconds is None else seconds(layer.seconds)
        whose = "these settings give" if basis.known else "Hermes's defaults give"
        cause = (
            explain_mismatch(basis.resolver, basis.request, killer, logged)
            or "Nothing that killtrace tried explains it."
        )
        return steps, f"The log says {seconds(logged)}, but {whose} {given}. {cause}"

    def _slowest(self, model: str | None, limit: float | None) -> float:
        """Of the model's answers within the limit; a longer latency includes killed attempts."""
        answers = self._found.events.outline.lazy().filter(pl.col("model").eq_missing(model), kind=Kind.CALL_OK.value)
        slowest = answers.select(pl.col("seconds").filter(pl.col("seconds") < (limit or math.inf)).max())
        return slowest.collect().item() or 0.0

    def _propose(
        self, action: str, basis: Basis, killer: str | None, needed: float, logged: float | None
    ) -> Fix | None:
        """Against today's files, which are what the user will edit; without them, the settings recorded then."""
        resolver = self._limits.today if self._found.home.settings.known else basis.resolver
        request = basis.request._replace(elapsed_s=None)
        if killer and logged:
            resolver = self._limits.likeliest(resolver, basis.request, killer, logged)
        if action == "wait-longer":
            return wait_longer(resolver, request, killer, needed or None, logged_s=logged) if killer else None
        if killer:
            fix = give_up_sooner(resolver, request, killer)
            # Without a stream, the length of an answer is its silence, so a shorter limit would have killed it.
            least = 30 * math.ceil(1.25 * self._slowest(request.model, logged) / 30) if killer in _WHOLE_ANSWER else 0
            if fix and fix.limit_s < least:
                fix = give_up_sooner(resolver, request, killer, least)
            return None if fix and logged and fix.limit_s >= logged else fix
        # Nothing ended the call: set a limit that suits the model, and that leaves a supervisor time for a retry.
        resolution = resolver.resolve(request)
        outer = [logged, *(resolution.limits.get(name) for name in SUPERVISORS)]
        suited = max(stale_threshold(basis, self._limits) or 0, _LEAST_LIMIT_S)
        target = min([suited, *(limit / 2 for limit in outer if limit)])
        detector = "stream-stale" if resolution.streams else "nonstream-stale"
        return give_up_sooner(resolver, request, detector, target) or give_up_sooner(resolver, request, None, target)


def _layer(facts: Facts) -> str | None:
    """For an open call, the limit in question is that of the watchdog that did not fire."""
    return (facts.watchdog or facts.backstop) if facts.hung else facts.killer


def _distinct_attempts(call: Call | None) -> list[Attempt]:
    """A request that is still open after its kills is not another attempt."""
    attempts = call.attempts if call else []
    same_request = attempts[1:] and attempts[-1].outcome == Outcome.OPEN and attempts[-2].socket_open
    return attempts[:-1] if same_request else attempts


def _lever(subject: Subject, action: str | None) -> str | None:
    """The layer that a fix should move. None leaves it to the resolver."""
    killer = subject.facts.killer
    if killer == "breaker":
        return (
            subject.background[-1].killer
            if subject.background and subject.facts.witness != "trace"
            else subject.facts.watchdog
        )
    return None if action == "give-up-sooner" and killer in ("process-exit", *SUPERVISORS) else killer


def _time_lost(group: list[Subject]) -> float | None:
    facts = group[-1].facts
    if facts.subject == "run":
        lost = facts.waited_s if facts.killer else facts.over_s
    else:
        known = [one.facts.age_s for one in group if one.facts.age_s is not None]
        lost = sum(known) if known else None
    return lost and round(lost, 1)
