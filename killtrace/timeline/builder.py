"""Hands each event and ending to the run that it belongs to, and opens and closes the runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from killtrace.events import SHOWING_SUCCESSES, Channel, Event, Kind
from killtrace.timeline.endings import AFTER_SUPERVISOR_S, ECHO_S, TRANSPORT_ERRORS, Ending, same_model
from killtrace.timeline.model import CRON_SESSION, FOLLOW_ON, Outcome, Run, turn_outcome
from killtrace.timeline.owners import OpenRuns, runs_in_gateway
from killtrace.timeline.progress import Progress
from killtrace.timeouts import SUPERVISORS

_RECENT_RUNS = 200


class Builder:
    def __init__(self, job_names: Mapping[str, str]) -> None:
        """`job_names` maps the id in a cron job's sessions to its name, which the scheduler logs."""
        self._job_names = job_names
        self._job_ids = {name: job for job, name in job_names.items()}
        self._shared_names = {name for job, name in job_names.items() if self._job_ids[name] != job}
        self._runs: list[Progress] = []
        self._open = OpenRuns()
        self._current: dict[str | None, Progress] = {}
        self._displaced: dict[str | None, Progress] = {}
        self._of_job: dict[str, Progress] = {}
        self._stop_request: Event | None = None
        self._supervised: Progress | None = None
        self._last_done: Progress | None = None
        self._handlers: dict[str, Callable[[Event], None]] = {
            **dict.fromkeys(Kind, self._remark),
            Kind.TURN_START: self._turn_start,
            Kind.TURN_END: self._turn_end,
            Kind.CALL_OK: self._answer,
            Kind.REQUEST: self._request,
            Kind.REQUEST_DONE: self._request_done,
            Kind.TOOL_END: self._tool_end,
            Kind.SUPERVISOR: self._supervisor,
            Kind.JOB_END: self._job_end,
            Kind.STOP_REQUEST: self._note_stop_request,
            Kind.SIDE_END: self._side_end,
            Kind.GAP: self._gap,
            **dict.fromkeys(
                (Kind.GATEWAY_START, Kind.GATEWAY_STOP, Kind.PROCESS_EXIT, Kind.LEASES_PRUNED), self._process_end
            ),
            **dict.fromkeys((Kind.JOB_START, Kind.VERSION), lambda event: None),
        }

    def build(self, story: Iterable[Event | Ending]) -> list[Run]:
        for item in story:
            if isinstance(item, Ending):
                self._ending(item)
            else:
                self._handlers[item.kind](item)
        for progress in self._runs:
            if progress.is_open or progress.run.process_end:
                progress.leave_open()
        return [progress.run for progress in self._runs]

    def _begin(self, event: Event, session: str | None) -> Progress:
        run = Run(session, first=event, last=event, start=event.t)
        cron = re.match(CRON_SESSION, session or "")
        run.job = cron[1] if cron else event.job or self._job_ids.get(event.job_name or "")
        run.job_name = self._job_names.get(run.job or "", event.job_name)
        run.platform = event.platform or ("cron" if cron else None)
        progress = Progress(run)
        self._runs.append(progress)
        self._current[session] = progress
        for job in filter(None, (run.job, run.job_name)):
            self._of_job[job] = progress
        self._open.touch(progress)
        return progress

    def _seen(self, progress: Progress, event: Event) -> Progress:
        progress.see(event)
        self._open.touch(progress)
        return progress

    def _live(self, session: str | None) -> Progress | None:
        progress = self._current.get(session)
        return progress if progress and progress.is_open else None

    def _close(self, progress: Progress, outcome: Outcome) -> None:
        last = progress.last_attempt
        # A turn that ends well after a failed attempt got its answer, logged or not.
        progress.end_call(outcome if last and outcome != Outcome.INTERRUPTED else Outcome.UNKNOWN)
        progress.run.outcome = outcome
        self._open.remove(progress)

    def _turn_start(self, event: Event) -> None:
        if earlier := self._live(event.session):
            self._open.remove(earlier)
            earlier.run.outcome = Outcome.UNKNOWN
            self._displaced[event.session] = earlier
        progress = self._seen(self._begin(event, event.session), event)
        run = progress.run
        run.started, run.follow_on = True, event.reason == FOLLOW_ON
        run.review = event.reason is not None and not run.follow_on
        run.shows_successes = event.channel in SHOWING_SUCCESSES
        progress.learn(event)
        progress.wait(event)

    def _turn_end(self, event: Event) -> None:
        if progress := self._live(event.session) if event.session else self._open.of_turn_end(event):
            self._close(self._seen(progress, event), turn_outcome(event.reason))

    def _job_end(self, event: Event) -> None:
        # Where jobs share a name, this may be another's end; a run's own lines then have to close it.
        if event.job_name not in self._shared_names and (progress := self._job_run(event)) and progress.is_open:
            self._close(self._seen(progress, event), Outcome.FAILED if event.reason else Outcome.COMPLETED)

    def _job_run(self, event: Event) -> Progress | None:
        return self._of_job.get(event.job or "") or self._of_job.get(event.job_name or "")

    def _answer(self, event: Event) -> None:
        found = self._live(event.session) if event.session else self._open.of_answer(event)
        progress = self._seen(found or self._begin(event, event.session), event)
        other = self._last_done
        if other and other is not progress and other.answered and progress.request and not progress.answered:
            # The two began together, and each was given the other's request line.
            other.request, other.answered = progress.request, False
            self._open.sent(other, progress.request)
        self._last_done = None
        progress.answer(event)

    def _request(self, event: Event) -> None:
        if event.session:
            progress = self._live(event.session) or (
                self._begin(event, event.session) if event.channel != Channel.LOG else None
            )
        else:
            progress = self._open.of_request(event)
        if progress:
            self._seen(progress, event).send(event)
            progress.run.shows_successes |= event.channel == Channel.RECORDING
            progress.run.answers = max(progress.run.answers, min(event.number or 1, 2) - 1)
            self._open.sent(progress, event)

    def _request_done(self, event: Event) -> None:
        progress = self._open.of_thread(event)
        if progress and progress.request and progress.request.thread == event.thread:
            progress.answered = progress.closes_clients = True
            self._last_done = progress
            self._open.touch(progress)

    def _tool_end(self, event: Event) -> None:
        # A tool that outlives its turn keeps the tag, and opens nothing.
        if progress := self._live(event.session) if event.session else self._open.of_answer(event):
            self._seen(progress, event).finish_tool(event)

    def _side_end(self, event: Event) -> None:
        """Compression gives the session a new id."""
        compressing = [progress for progress in self._open if progress.in_side_call]
        if progress := self._live(event.session) or (compressing[-1] if compressing else None):
            self._current[event.session] = progress
            progress.in_side_call = False
            self._seen(progress, event).wait(event)

    def _remark(self, event: Event) -> None:
        """The kinds that only add to what is known of a run."""
        progress = self._live(event.session)
        if event.kind == Kind.BUDGET_NOTICE:
            progress = progress or self._begin(event, event.session)
            progress.run.budget_notice = event
            if not progress.run.started and event.t is not None:
                progress.run.start = event.t - (event.seconds or 0)
        elif event.kind == Kind.OUTPUT and not event.session:
            progress = self._open.of_ending(Ending(event))[0]
        if progress is None:
            return
        self._seen(progress, event)
        match event.kind:
            case Kind.OUTPUT:
                progress.hear(event)
            case Kind.CONTEXT:
                progress.run.tokens = event.tokens or progress.run.tokens
            case Kind.FALLBACK:
                progress.run.base_url = progress.run.api_mode = None
                progress.learn(event)
                progress.wait(event)
            case Kind.TOOL_START | Kind.CALL_UNSEEN:
                progress.rest()
            case Kind.SIDE_START:
                progress.in_side_call = True
            case Kind.SIDE_ERROR if progress.in_side_call:
                progress.wait(event)

    def _gap(self, event: Event) -> None:
        for progress in self._open:
            progress.gapped |= progress.run.last.source == event.source

    def _note_stop_request(self, event: Event) -> None:
        self._stop_request = event

    def _ending(self, ending: Ending) -> None:
        line = ending.events[0]
        if Kind.INTERRUPT in ending.kinds:
            ending = self._with_issuer(ending)
        progress, unsure = self._owner(ending)
        if self._is_supervisors_doing(ending, progress) or self._open.is_from_abandoned_request(ending, progress):
            return
        if progress is None and ending.only_aftermath and self._repeats_a_closed_run(ending):
            return
        if progress and line.reason == "if-waiting" and not progress.waiting:
            return
        progress = progress or self._stand_in(ending)
        if progress.is_open:
            self._adopt_unowned_call(progress, ending)
            self._open.touch(progress)
        progress.see(ending.events[-1])
        progress.fail(ending, unsure)
        self._after_ending(progress, ending)

    def _after_ending(self, progress: Progress, ending: Ending) -> None:
        if interrupt := ending.kinds.get(Kind.INTERRUPT):
            attempt = progress.run.calls[-1].attempts[-1]
            self._open.abandon(attempt.start, interrupt)
            progress.run.review |= attempt.cause == "review" or not progress.is_open
            if interrupt.channel == Channel.STATUS or any(event.reason == "turn-ended" for event in ending.events):
                self._close(progress, Outcome.INTERRUPTED)
        elif Kind.GIVE_UP in ending.kinds or Kind.JOB_END in ending.kinds:
            self._close(progress, Outcome.FAILED)
        elif ending.timer and not ending.inner and Kind.ERROR in ending.kinds:
            self._open.abandon(progress.run.calls[-1].attempts[-1].start, ending.events[0])

    def _with_issuer(self, ending: Ending) -> Ending:
        """Older releases say who asked for an interrupt only on a line before it."""
        asked, line = self._stop_request, ending.verdict
        if asked and asked.cause and not line.cause and line.order - asked.order <= ECHO_S:
            ending.add(replace(line, cause=asked.cause, killer=asked.killer))
        return ending

    def _owner(self, ending: Ending) -> tuple[Progress | None, bool]:
        if job_end := ending.kinds.get(Kind.JOB_END):
            progress = self._job_run(job_end)
            if ending.session is None and progress and progress.is_open:
                return progress, False
            if ending.only_aftermath and ending.session is None:
                return None, False
        if ending.session is None:
            return self._open.of_ending(ending)
        progress, displaced = self._live(ending.session), self._displaced.get(ending.session)
        if Kind.INTERRUPT in ending.kinds and displaced:
            # A new message cancels the review that shares its session, whose end is then logged after the new start.
            newer = self._current[ending.session].run
            if ending.verdict.cause == "review" or ending.events[0].order - newer.first.order <= ECHO_S:
                del self._displaced[ending.session]
                if displaced.run.process_end is None and ending.events[0].order - displaced.run.last.order < 3600:
                    return displaced, False
        return progress, False

    def _stand_in(self, ending: Ending) -> Progress:
        """A run for an ending whose own is not in the input."""
        line = next((event for event in ending.events if event.job_name), ending.events[0])
        if ending.session is None and not line.job_name and (earlier := self._live(None)) and not earlier.run.job_name:
            if ending.model and earlier.run.model not in (None, ending.model):
                earlier.end_call(Outcome.UNKNOWN)
                earlier.run.model = earlier.run.provider = earlier.run.base_url = None
            return earlier
        return self._begin(line, ending.session)

    def _adopt_unowned_call(self, progress: Progress, ending: Ending) -> None:
        """Where starts are not shown, a call's first drops come before any line that names its session."""
        stray = self._live(None)
        if not stray or stray is progress or progress.call or not stray.call or progress.run.shows_successes:
            return
        if self._open.of_ending(ending)[0] is stray:
            progress.call, progress.since, progress.waiting = stray.run.calls.pop(), stray.since, stray.waiting
            progress.run.calls.append(progress.call)
            progress.run.start = progress.call.attempts[0].start
            stray.call = None
            stray.rest()

    def _repeats_a_closed_run(self, ending: Ending) -> bool:
        line = ending.events[0]
        earlier = self._job_run(line) if line.job_name else self._current.get(ending.session)
        recent = earlier and earlier.run.calls and line.order - earlier.run.last.order <= AFTER_SUPERVISOR_S
        return (ending.killer is None and not ending.exhausted) or bool(recent)

    def _is_supervisors_doing(self, ending: Ending, progress: Progress | None) -> bool:
        killer = ending.killer
        if not (Kind.INTERRUPT in ending.kinds or killer in TRANSPORT_ERRORS or killer is None):
            return False
        victim = (self._current.get(ending.session) if ending.session else None) or progress
        if victim and victim.run.supervisor and not victim.is_open:
            return (
                Kind.INTERRUPT in ending.kinds
                or ending.events[0].order - victim.run.supervisor.order <= AFTER_SUPERVISOR_S
            )
        last = self._supervised.run if self._supervised else None
        if not (last and last.supervisor and ending.events[0].order - last.supervisor.order <= ECHO_S):
            return False
        # Its victim was not found, or is not named here: the first interrupt after it is the one.
        if Kind.INTERRUPT in ending.kinds and progress and last.session is None:
            self._close(progress, Outcome.FAILED)
        return ending.session is None or last.session is None or killer in SUPERVISORS

    def _supervisor(self, event: Event) -> None:
        tagged = self._current.get(event.session) if event.session else None
        if event.job_name and not (tagged and event.channel == Channel.RECORDING):
            progress = self._job_run(event)
        elif event.killer == "subagent-timeout" or (
            event.killer == "gateway-inactivity" and event.channel != Channel.RECORDING
        ):
            progress = self._open.of_supervisor(event, tagged)
        else:
            progress = tagged
        earlier = progress or (self._supervised if event.killer != "subagent-timeout" else None)
        if (
            earlier
            and (first := earlier.run.supervisor)
            and first.killer == event.killer
            and event.order - first.order <= AFTER_SUPERVISOR_S
        ):
            return
        if progress is None or not progress.is_open:
            progress = self._begin(event, event.session if event.killer != "subagent-timeout" else None)
        self._seen(progress, event).run.supervisor = event
        progress.run.answers = max(progress.run.answers, (event.number or 1) - 1)
        if event.cause == "in-call" or (event.cause != "in-tool" and progress.in_flight):
            progress.fail(Ending(event), owner_unsure=False)
            self._open.abandon(progress.run.calls[-1].attempts[-1].start, event)
        self._close(progress, Outcome.FAILED)
        self._supervised = progress

    def _closing_terminal(self, event: Event) -> Progress | None:
        """A log has no pid, so the terminal that exits is taken to be the last one active on that model."""
        if event.session:
            return self._current.get(event.session)
        recent = (progress for progress in self._runs[-_RECENT_RUNS:] if progress.run.platform in ("cli", "tui"))
        fitting = (progress for progress in recent if same_model(progress.run.model, event.model))
        return max(fitting, key=lambda progress: progress.run.last.order, default=None)

    def _process_end(self, event: Event) -> None:
        """Marks the runs that may have died with a process. Any later line of theirs clears the mark."""
        alive = [progress for progress in self._open if progress.run.process_end is None]
        if event.kind == Kind.PROCESS_EXIT and event.thread:
            ended = [progress for progress in alive if progress.run.process == event.thread]
        elif event.kind == Kind.PROCESS_EXIT:
            closing = self._closing_terminal(event)
            ended = [progress for progress in alive if progress is closing]
        elif event.kind == Kind.LEASES_PRUNED:
            ended = [progress for progress in alive if progress.run.platform != "cron"]
        else:
            ended = [progress for progress in alive if runs_in_gateway(progress)]
        for progress in ended:
            progress.run.process_end = event
