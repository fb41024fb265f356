"""Derives the facts of each attempt, run and side call that a verdict might be about."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from killtrace.diagnose.facts import Facts
from killtrace.diagnose.limits import Basis, Limits, fits, is_trace, settled_killer
from killtrace.diagnose.waits import Wait, judge
from killtrace.events import Channel, Event
from killtrace.ingest.reading import Input
from killtrace.timeline.model import Attempt, Call, Outcome, Run, SideCall
from killtrace.timeouts import CLIENT_TIMERS, DETECTORS, upgrade_that_helps
from killtrace.timeouts.request import HIGH_EFFORTS

_LATE_FACTOR, _LATE_BY_S = 1.5, 60.0
_TIMERS = (*DETECTORS, *CLIENT_TIMERS)
_SDK_TRIES = 3


@dataclass(slots=True, eq=False)
class Subject:
    facts: Facts
    lines: list[Event]
    """The deciding line first."""
    run: Run | None = None
    call: Call | None = None
    attempt: Attempt | None = None
    basis: Basis | None = None
    wait: Wait | None = None
    background: list[Event] = field(default_factory=list)
    """Lines that explain it without being about it, such as the kills behind a breaker."""

    @property
    def incident(self) -> object:
        return self.call or self

    @property
    def lost_s(self) -> float:
        """A supervisor's wait, or an attempt's length."""
        if self.wait:
            return self.wait.logged_s
        return (self.facts.age_s if self.attempt else self.facts.waited_s) or 0


class Subjects:
    def __init__(self, found: Input, limits: Limits, now: float | None) -> None:
        self._found, self._limits, self._now = found, limits, now
        self._streaks: dict[str | None, list[Attempt]] = {}
        self._of_route = cache(self._route_facts)
        self._set_today = cache(limits.set_today)
        self._upgrade = cache(lambda basis, killer: upgrade_that_helps(basis.resolver, basis.request, killer))

    def derive(self, runs: Sequence[Run], side_calls: Sequence[SideCall]) -> list[Subject]:
        """In time order. Settles each attempt's killer on the way."""
        for run in runs:
            self._blame_streak_on_detector(run)
        self._streaks.clear()
        subjects = [subject for run in runs for subject in self._of_run(run)]
        _note_repeated_cuts(subjects)
        for side in side_calls:
            facts = Facts("side-call", side.session, witness=side.lines[0].channel, tool=side.task, age_s=side.seconds)
            subjects.append(Subject(facts, side.lines))
        return sorted(
            subjects, key=lambda subject: (subject.lines[0].order, subject.lines[0].source, subject.lines[0].line or 0)
        )

    def _blame_streak_on_detector(self, run: Run) -> None:
        """A trace shows stale kills as disconnects, until the breaker says what they were."""
        for attempt in (attempt for call in run.calls for attempt in call.attempts if is_trace(attempt)):
            streak = self._streaks.setdefault(run.session, [])
            if attempt.killer == "breaker":
                for earlier in streak:
                    earlier.killer = self._limits.basis(run, earlier).resolution.stale_layer or "stream-stale"
            if attempt.killer in ("upstream", "transport", "client-timer"):
                streak.append(attempt)
            elif attempt.killer in (None, "breaker"):
                streak.clear()

    def _of_run(self, run: Run) -> Iterator[Subject]:
        troubled, end = False, run.end
        for call in run.calls:
            if call.attempts[0].outcome != Outcome.COMPLETED:
                troubled = True
                for subject in self._of_call(run, call):
                    if (
                        (wait := subject.wait)
                        and subject.attempt
                        and wait.silent_s
                        and not (wait.finished or run.follow_on)
                    ):
                        end = wait.until
                    yield subject
            if call.outcome == Outcome.COMPLETED:
                self._streaks.pop(run.session, None)
        budget, length = self._limits.budget(run), run.elapsed(end)
        over = length - budget if budget and length and length > budget else None
        if troubled or over or run.supervisor:
            yield self._whole_run(run, length, budget, over)

    def _of_call(self, run: Run, call: Call) -> Iterator[Subject]:
        attempts = [
            (attempt, self._limits.basis(run, attempt))
            for attempt in call.attempts
            if attempt.outcome != Outcome.COMPLETED
        ]
        for attempt, basis in attempts:
            # An attempt of unknown age most likely went as the others with its error did.
            alike = (one.age for one in (attempt, *call.attempts) if one.cause == attempt.cause and one.age is not None)
            attempt.killer = settled_killer(attempt, basis, next(alike, None))
        answer = call.attempts[-1] if call.attempts[-1].outcome == Outcome.COMPLETED else None
        for attempt, basis in attempts:
            lines = attempt.lines or [attempt.opening or run.last]
            subject = Subject(self._facts("attempt", run, basis, lines[0]), lines, run, call, attempt, basis)
            facts = subject.facts
            facts.call_number, facts.attempts, facts.call_outcome = call.number, len(call.attempts), call.outcome
            facts.all_attempts_killed = all(one.killer in (*_TIMERS, "breaker") for one in call.attempts)
            facts.context_tokens = attempt.tokens or (answer.tokens if answer else None)
            if attempt.outcome == Outcome.OPEN:
                self._add_wait(subject, run, attempt, basis)
            else:
                self._add_ending(subject, run, attempt, basis)
            if answer:
                facts.retry_s = answer.age
                facts.fallback_model = answer.model if answer.model != attempt.model and attempt.model else None
                facts.slow_retry = (
                    not facts.fallback_model and (answer.age or 0) > (facts.threshold_s or facts.waited_s or 1e9) / 2
                )
            facts.answered_late = any(one.answered_late for one in call.attempts)
            yield subject

    def _add_ending(self, subject: Subject, run: Run, attempt: Attempt, basis: Basis) -> None:
        facts, killer = subject.facts, attempt.killer
        cause = self._found.catalogue.causes.get(attempt.cause or "")
        facts.killer, facts.cause, facts.cause_says = killer, attempt.cause, cause.says if cause else None
        facts.status, facts.error_type, facts.age_s = attempt.status, attempt.error_type, attempt.age
        facts.waited_s = attempt.age if attempt.waited is None else attempt.waited
        facts.threshold_s = basis.recomputed(killer) if attempt.threshold is None else attempt.threshold
        facts.silence_kill, facts.repeats, facts.owner_unsure = (
            killer in DETECTORS,
            attempt.repeats,
            attempt.owner_unsure,
        )
        facts.killer_inferred = attempt.lines[0].killer not in (killer, None)
        facts.limit_today_s = self._set_today(basis, killer)
        facts.retries_exhausted = any(line.reason == "exhausted" for line in attempt.lines)
        facts.late = _is_late(attempt, facts, basis)
        if killer in _TIMERS or facts.platform in ("cron", "subagent"):
            self._add_upgrade(facts, basis, killer)
        fires_first = killer in CLIENT_TIMERS and _limit_of(basis, killer) < (facts.watchdog_s or 0)
        if (
            is_trace(attempt)
            and killer in ("upstream", "network", *CLIENT_TIMERS)
            and facts.watchdog_s
            and not fires_first
        ):
            tries = range(1, 2 + basis.resolver.rules.stream_retries * facts.streamed)
            facts.fits_stale_limit = any(fits(attempt.age, facts.watchdog_s * count) for count in tries)
            attempt.killer = facts.killer = "upstream" if facts.fits_stale_limit else killer
        streak = self._streaks.setdefault(run.session, [])
        if killer in ("stream-stale", "nonstream-stale"):
            streak.append(attempt)
        elif killer == "breaker":
            facts.streak = next((line.number for line in attempt.lines if line.number), None)
            facts.streak_seen = sum(1 + earlier.repeats for earlier in streak)
            subject.background = [earlier.lines[0] for earlier in streak]

    def _add_wait(self, subject: Subject, run: Run, attempt: Attempt, basis: Basis) -> None:
        facts, wait = subject.facts, judge(run, attempt, basis, self._limits, self._found, self._now)
        subject.wait = wait
        facts.witness = Channel.RECORDING if run.process else facts.witness
        facts.hung, facts.silent_s, facts.age_s = wait.hung, wait.silent_s, wait.silent_s
        facts.heartbeat_stopped, facts.still_running = wait.heartbeat_stopped, wait.still_running
        attempt.age = wait.silent_s
        if wait.process_ended and not wait.finished:
            facts.process_ended, facts.killer_inferred = True, True
            attempt.killer = facts.killer = "process-exit"
            attempt.outcome = run.outcome = run.calls[-1].outcome = Outcome.INTERRUPTED
            subject.background = [run.process_end] if run.process_end else []
        elif wait.finished:
            attempt.outcome = run.outcome = run.calls[-1].outcome = Outcome.UNKNOWN
        if wait.hung and not facts.watchdog:
            self._add_upgrade(facts, basis, None)

    def _add_upgrade(self, facts: Facts, basis: Basis, killer: str | None) -> None:
        if upgrade := self._upgrade(basis, killer):
            facts.upgrade_version, facts.upgrade_limit_s = str(upgrade[0]), upgrade[1]

    def _whole_run(self, run: Run, length: float | None, budget: float | None, over: float | None) -> Subject:
        basis, supervisor = self._limits.basis(run), run.supervisor
        facts = self._facts("run", run, basis, supervisor or run.last)
        facts.age_s, facts.budget_s, facts.over_s = length, budget, over
        subject = Subject(facts, [supervisor or run.last], run, basis=basis)
        if supervisor:
            facts.killer, facts.cause, facts.threshold_s = supervisor.killer, supervisor.cause, supervisor.threshold
            facts.limit_today_s = self._set_today(basis, supervisor.killer)
            facts.waited_s = supervisor.seconds or supervisor.threshold
            facts.tool = supervisor.tool if supervisor.tool != "none" else None
            if any(attempt.killer == supervisor.killer for call in run.calls[-1:] for attempt in call.attempts):
                facts.cause, facts.call_number = "in-call", run.calls[-1].number
            self._add_upgrade(facts, basis, supervisor.killer)
        if over:
            parts = [(call.duration or 0, f"call {call.number}", _main_line(call)) for call in run.calls]
            parts += [(tool.seconds or 0, f"the tool {tool.tool}", tool) for tool in run.tools]
            facts.slowest_s, facts.slowest, line = max(parts, key=lambda part: part[0], default=(None, None, None))
            subject.background = [line for line in (run.first, run.budget_notice, line) if line]
        return subject

    def _facts(self, subject: str, run: Run, basis: Basis, line: Event) -> Facts:
        return Facts(
            subject,
            run.session,
            run.platform,
            run.job,
            witness=line.channel,
            release_guessed=self._limits.is_guessed(line.order),
            review=run.review,
            follow_on=run.follow_on,
            run_outcome=run.outcome,
            **self._of_route(basis),
        )

    def _route_facts(self, basis: Basis) -> dict[str, Any]:
        resolution, behaviour = basis.resolution, basis.resolver.behaviour
        request, watchdog = resolution.request, resolution.stale_layer
        backstop = None if watchdog else resolution.winner
        return {
            "provider": request.provider,
            "model": request.model,
            "hermes_version": str(basis.resolver.release),
            "config_known": basis.known,
            "reasoning_model": behaviour.is_reasoning_model(request.model),
            "hybrid_model": behaviour.is_hybrid_model(request.model),
            "high_effort": request.effort in HIGH_EFFORTS,
            "local": resolution.local,
            "streamed": resolution.streams,
            "inline": resolution.inline,
            "watchdog": watchdog,
            "watchdog_s": resolution.limits.get(watchdog or ""),
            "backstop": backstop,
            "backstop_s": resolution.limits.get(backstop or ""),
        }


def _limit_of(basis: Basis, killer: str | None) -> float:
    layer = basis.layer(killer)
    return layer.seconds if layer and layer.seconds is not None else float("inf")


def _main_line(call: Call) -> Event | None:
    first = call.attempts[0]
    return first.lines[0] if first.lines else first.opening


def _is_late(attempt: Attempt, facts: Facts, basis: Basis) -> bool:
    limit, waited = facts.threshold_s, facts.waited_s
    if facts.killer in CLIENT_TIMERS:
        # An age is all silence only if nothing arrived, and a trace's covers several attempts.
        is_set = bool((layer := basis.layer(facts.killer)) and layer.setting)
        unanswered = attempt.cause == "request-timed-out" and (is_set or not attempt.start_inferred)
        if not limit or not (attempt.chunks == 0 or unanswered) or is_trace(attempt):
            return False
        # An SDK that retries by itself reports only its last timeout.
        if unanswered and any(fits(waited, tries * limit) for tries in range(2, _SDK_TRIES + 1)):
            return False
        # A default may have been raised in the service's environment, up to the detector that would fire first.
        limit = limit if is_set else max(limit, facts.watchdog_s or 0)
    elif attempt.threshold is None or attempt.waited is None or not facts.silence_kill:
        return False
    return limit is not None and waited is not None and waited > _LATE_FACTOR * limit and waited >= limit + _LATE_BY_S


def _note_repeated_cuts(subjects: Sequence[Subject]) -> None:
    """A proxy's idle limit shows as cuts at one age."""
    cuts: dict[str | None, list[Facts]] = {}
    for facts in (subject.facts for subject in subjects):
        if facts.killer == "upstream" and (facts.age_s or 0) >= 10 and facts.witness != "trace":
            cuts.setdefault(facts.provider, []).append(facts)
    for group in cuts.values():
        ages = sorted(facts.age_s or 0 for facts in group)
        for facts in group:
            age = facts.age_s or 0
            low, high = bisect_left(ages, age * 0.98 - 1), bisect_right(ages, age * 1.02 + 1)
            facts.repeated_age_s = int(ages[low]) if high - low > 1 else None
