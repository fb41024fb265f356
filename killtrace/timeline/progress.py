"""One run while it is being rebuilt: what it is waiting for, and what each line does to its calls."""

from __future__ import annotations

import math
from dataclasses import replace

from killtrace.clock import between
from killtrace.events import SHOWING_SUCCESSES, Channel, Event, Kind
from killtrace.timeline.endings import ECHO_S, TRANSPORT_ERRORS, Ending, same_model
from killtrace.timeline.model import Attempt, Call, Outcome, Run
from killtrace.timeouts import SUPERVISORS

HALF_HOUR = 1800.0
# No back-off is longer, so where successes are not shown, a later failure is another call's.
_LONGEST_PAUSE_S = 120.0
_TIMED = frozenset({Kind.CALL_OK, Kind.TOOL_END})
# Needed for every line, and a member is slow to look up on Python 3.11.
_RECORDING, _COMPLETED = Channel.RECORDING, Outcome.COMPLETED
_INTERRUPTS = ("user", "process-exit", "none")


class Progress:
    __slots__ = (
        "answered",
        "armed",
        "asked",
        "call",
        "closes_clients",
        "gapped",
        "in_side_call",
        "is_open",
        "opening",
        "output",
        "request",
        "run",
        "since",
        "waiting",
    )

    def __init__(self, run: Run) -> None:
        self.run = run
        self.is_open = False
        self.call: Call | None = None
        self.waiting = False
        self.since: float | None = None  # when the wait began, if there is a clock
        self.asked: float | None = None  # the same, leaving out request lines with no tag
        self.armed: float | None = None
        self.opening: Event | None = None
        self.request: Event | None = None
        self.output: float | None = None
        self.answered = False  # the request's client closed, though no line has said how it went
        self.closes_clients = False  # so this release logs every request
        self.in_side_call = False
        self.gapped = False  # a paste left lines out since the wait began

    @property
    def last_attempt(self) -> Attempt | None:
        return self.call.attempts[-1] if self.call else None

    @property
    def in_flight(self) -> bool:
        unsent = (
            self.closes_clients and not self.request and self.opening is not None and self.opening.kind == Kind.TOOL_END
        )
        return self.waiting and not self.answered and not unsent

    def see(self, event: Event) -> None:
        run = self.run
        if event.kind in _TIMED and event.t and event.seconds and run.last.t:
            jump = event.t - run.last.t - event.seconds
            if abs(jump) > 1.5 * HALF_HOUR and abs(off := math.remainder(jump, HALF_HOUR)) < 30:
                run.skew += jump - off
        if event.order >= run.last.order:
            run.last = event
        run.process_end = None
        if event.channel == _RECORDING:
            run.process = event.thread

    def learn(self, event: Event) -> None:
        """Takes the route from a line that names it."""
        run = self.run
        if event.provider and run.provider and event.provider != run.provider:
            run.base_url = run.api_mode = run.streaming = None
        run.model = event.model or run.model
        run.provider = event.provider or run.provider
        run.base_url = event.base_url or run.base_url
        run.api_mode = event.api_mode or run.api_mode
        run.effort = event.effort or run.effort
        run.platform = run.platform or event.platform
        if event.streaming is not None:
            run.streaming = event.streaming

    def wait(self, opening: Event, delay: float = 0.0, *, inner: bool = False) -> None:
        self.waiting, self.opening, self.request, self.answered, self.output = True, opening, None, False, None
        self.gapped = False
        self.since = None if opening.t is None else opening.t + delay
        if opening.session or opening.kind != Kind.REQUEST:
            self.asked = self.since
        self.armed = self.armed if inner else self.since

    def rest(self) -> None:
        self.waiting = self.answered = False
        self.since = self.asked = self.armed = self.opening = self.request = None

    def send(self, request: Event) -> None:
        inner = (
            (last := self.last_attempt) is not None
            and self.opening is not None
            and self.opening.kind in (Kind.DROP, Kind.KILL)
        )
        if last:
            last.socket_open = False
        self.learn(request)
        self.wait(request, inner=inner)
        self.request = request
        self.in_side_call = False
        self.run.tokens = self.run.tokens or request.tokens

    def hear(self, output: Event) -> None:
        last = self.last_attempt
        if output.reason == "late" and last:
            last.answered_late = True
        else:
            self.output = output.t

    def answer(self, event: Event) -> None:
        self.learn(event)
        self.run.answers += event.skipped or 0
        self.run.tokens = event.tokens or self.run.tokens
        attempt = self._attempt(_COMPLETED, event.t, None if self.call else event.seconds)
        attempt.lines.append(event)
        if event.seconds is not None and self.call and (attempt.age is None or attempt.age > event.seconds + ECHO_S):
            # The latency includes the attempts before, unless it is too short to.
            rest = event.seconds - sum(earlier.age or 0 for earlier in self.call.attempts)
            attempt.age = max(rest, 0.0) if rest > -ECHO_S else event.seconds
            attempt.start = None if event.t is None else event.t - attempt.age
        self._add(attempt).answer = event
        self.run.shows_successes |= event.channel in SHOWING_SUCCESSES
        self.run.answers += 1
        self.end_call(_COMPLETED)

    def finish_tool(self, event: Event) -> None:
        self.run.tools.append(event)
        # Where this run's answers are logged, a client that closed without one was a neighbour's.
        logs_answers = bool(self.run.calls and self.run.calls[-1].answer)
        if self.call or (self.answered and not logs_answers):
            # Some releases log no line for an answer without usage figures, but a tool ran, so one came.
            self.run.answers += 1
            self.end_call(_COMPLETED)
        self.run.answers = self.run.answers or 1
        self.wait(event)

    def fail(self, ending: Ending, owner_unsure: bool) -> None:
        last, killer = self.last_attempt, ending.killer
        if last and self._continues(last, ending):
            last.lines += ending.ranked
            last.repeats += Kind.KILL in ending.kinds
            if ending.t is not None and not ending.only_aftermath:
                last.end, last.age = ending.t, None if last.start is None else between(last.start, ending.t)
        elif killer or not ending.only_aftermath or ending.exhausted:
            if last and not self.run.shows_successes and self._is_another_call(last, ending):
                self.end_call(Outcome.UNKNOWN)
            last = self._failed_attempt(ending)
            last.owner_unsure = owner_unsure
            self._add(last)
        if last:
            abort = ending.kinds.get(Kind.ABORT)
            unconfirmed = killer == "stream-stale" or (abort is not None and abort.closed == 0)
            last.socket_open = ending.kinds.keys() <= {Kind.KILL, Kind.ABORT} and unconfirmed
        self._after(ending)

    def end_call(self, outcome: Outcome) -> None:
        if self.call:
            self.call.outcome = outcome
        self.call = None
        self.rest()

    def leave_open(self) -> None:
        """At the end of the input: the request that is still out, if one is."""
        if self.in_flight and self.run.shows_successes and not self.in_side_call:
            self._add(self._attempt(Outcome.OPEN, None, None)).outcome = Outcome.OPEN

    def _continues(self, last: Attempt, ending: Ending) -> bool:
        """Whether the ending only says more about an attempt that has already ended."""
        if ending.only_aftermath:
            return ending.killer in (None, last.killer) or ending.killer in TRANSPORT_ERRORS
        if not last.socket_open:
            return False
        if (kill := ending.kinds.get(Kind.KILL)) is None:
            too_young = ending.age is not None and ending.age < min((last.waited or 0) / 2, ECHO_S)
            too_late = ending.t is not None and last.end is not None and ending.t - last.end > 2 * HALF_HOUR
            return (ending.killer in TRANSPORT_ERRORS or ending.killer is None) and not (too_young or too_late)
        if kill.killer != last.killer or kill.tokens != last.lines[0].tokens or kill.channel == Channel.STATUS:
            return False
        if kill.t is None or last.end is None:
            return any(line.kind == Kind.ABORT and line.closed == 0 for line in last.lines)
        return abs(between(last.end, kill.t) - (kill.seconds or 0)) <= 1.6

    def _is_another_call(self, last: Attempt, ending: Ending) -> bool:
        kill = ending.kinds.get(Kind.KILL)
        if kill and last.lines[0].kind == Kind.KILL and kill.tokens != last.lines[0].tokens:
            return True
        if ending.t is None or last.end is None:
            return False
        lasted = ending.age or (kill and kill.seconds) or (HALF_HOUR if self.waiting else 0)
        return between(last.end, ending.t) - lasted > _LONGEST_PAUSE_S

    def _failed_attempt(self, ending: Ending) -> Attempt:
        line, killer, ranked = ending.verdict, ending.killer, ending.ranked
        for event in reversed(ranked):
            if not (self.run.shows_successes or same_model(self.run.model, event.model)):
                # A fallback, whose own line is not in the input.
                self.run.model = self.run.provider = self.run.base_url = self.run.api_mode = None
            if event.kind != Kind.KILL or self.run.model is None:
                self.learn(event)
        waited = (
            line.seconds if line.kind != Kind.RETRY and (line is ending.timer or line.kind == Kind.SUPERVISOR) else None
        )
        outcome = Outcome.INTERRUPTED if killer in _INTERRUPTS else Outcome.FAILED
        attempt = self._attempt(outcome, ending.t, 0.0 if killer == "breaker" else ending.age)
        if waited and (
            attempt.age is None
            or attempt.age < waited - ECHO_S
            or (attempt.start_inferred and not self.run.shows_successes)
        ):
            attempt.age, attempt.start_inferred = waited, True
            attempt.start = None if ending.t is None else ending.t - waited
            attempt.armed = attempt.armed or attempt.start
        earlier = self.last_attempt.end if self.last_attempt and line.channel == Channel.TRACE else None
        if earlier and attempt.start and attempt.end and attempt.start < earlier <= attempt.end:
            # A span's duration can include the attempts before it.
            attempt.start, attempt.age = earlier, attempt.end - earlier
        if line.kind == Kind.KILL:
            attempt.streaming = attempt.streaming if line.streaming is None else line.streaming
            attempt.api_mode = line.api_mode or attempt.api_mode
        # A status line leaves out figures that the error beside it gives.
        tokens = ending.first("tokens") if line.tokens is None else line.tokens
        attempt.tokens = attempt.tokens if tokens is None else tokens
        attempt.lines = [line, *(event for event in ranked if event is not line)]
        if line.threshold is None:
            stated = (event.threshold for event in ending.events if event.killer == line.killer and event.threshold)
            attempt.lines[0] = line = replace(line, threshold=next(stated, None))
        attempt.killer, attempt.cause, attempt.waited, attempt.threshold = (
            killer or "none",
            line.cause,
            waited,
            line.threshold,
        )
        attempt.status, attempt.error_type, attempt.chunks = (
            ending.first("status"),
            ending.first("error_type"),
            ending.first("chunks"),
        )
        return attempt

    def _after(self, ending: Ending) -> None:
        kinds, killer = ending.kinds, ending.killer
        if killer in _INTERRUPTS or killer in SUPERVISORS:
            self.end_call(Outcome.FAILED if killer in SUPERVISORS else Outcome.INTERRUPTED)
        elif Kind.GIVE_UP in kinds or Kind.JOB_END in kinds:
            self.end_call(Outcome.FAILED)
        elif retry := kinds.get(Kind.RETRY):
            self.wait(retry, retry.seconds or 0.0)
        elif Kind.ERROR in kinds:
            self.rest()
        elif inner := kinds.get(Kind.DROP) or kinds.get(Kind.KILL):
            self.wait(kinds.get(Kind.ECHO) or inner, inner=Kind.ECHO not in kinds)
        else:
            self.rest()

    def _attempt(self, outcome: Outcome, end: float | None, age: float | None) -> Attempt:
        run, start, inferred = self.run, self.since, self.request is None
        if age is not None and end is not None:
            start, inferred = end - age, False
        elif self.gapped and end is not None:
            start = None
        elif start is None and end is not None and (last := self.last_attempt) and run.shows_successes:
            start = last.end
        if age is None and start is not None and end is not None:
            age = between(start, end)
        if start is not None and not run.started and (run.start is None or start < run.start):
            run.start = start
        return Attempt(
            outcome, start, inferred, end, age, self.armed or start,
            run.model, run.provider, run.base_url, run.api_mode, run.streaming, run.tokens, self.opening, self.output,
        )  # fmt: skip

    def _add(self, attempt: Attempt) -> Call:
        if self.call is None:
            self.call = Call(self.run.answers + 1)
            self.run.calls.append(self.call)
        self.call.attempts.append(attempt)
        return self.call
