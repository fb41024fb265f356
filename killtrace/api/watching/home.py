"""One home under watch: a Study of its tail whenever something may have changed, and the difference from the last."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from killtrace.api.studies import Inputs
from killtrace.api.watching.clock import LogClock
from killtrace.api.watching.memory import still_needed
from killtrace.api.watching.results import CallEnded, CallUpdate, NewFinding, Notice, Update, WatchedCall
from killtrace.clock import DAY, spoken, stamp, to_datetime
from killtrace.diagnose.findings import Match
from killtrace.diagnose.results import Finding
from killtrace.diagnose.study import Options, Study
from killtrace.diagnose.subjects import Subject
from killtrace.diagnose.verdicts import load_verdicts
from killtrace.diagnose.waits import HUNG_FACTOR, stale_threshold
from killtrace.ingest.discovery import Group
from killtrace.ingest.following import is_running
from killtrace.ingest.tail import Place, Tail
from killtrace.privacy import scrubbed
from killtrace.text import count
from killtrace.timeline.endings import ECHO_S
from killtrace.timeline.model import Outcome, Run
from killtrace.timeouts import CLIENT_TIMERS

# The supervisors look every 5 s, so a timer is not overdue any sooner.
GRACE_S = 6.0
# A heartbeat, a budget and a process that has stopped writing change a verdict without a new line.
REVIEW_S = 30.0
# What these ended may turn out to have been a kill or an interrupt, whose line is logged a moment later.
_MAY_BE_ECHOES = ("upstream", "network", *CLIENT_TIMERS)


class _Incident(NamedTuple):
    session: str | None
    run_start: float | None
    call: int | None


class WatchedHome:
    def __init__(self, group: Group, options: Options, rules: tuple[Path, ...], *, is_news: bool) -> None:
        """What the first poll finds is the past or the present state, and no update, unless the home `is_news`."""
        self._is_news = is_news
        self._name, self._options, self._verdicts = group.name, options, load_verdicts(rules)
        self._tail, self.clock = Tail(group, options.hermes_version, rules), LogClock(options.now)
        self._calls: dict[tuple[_Incident, int], WatchedCall] = {}
        self._told: dict[_Incident | Place, set[str]] = {}
        self._held: dict[_Incident, float] = {}
        self._studied_at: float | None = None
        self._due_at = float("-inf")
        self._last_edit: float | None = None
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self._problems: list[str] = []
        self._secrets: frozenset[str] = frozenset()
        self.recognised = self.has_logs = False

    @property
    def unreadable(self) -> list[str]:
        return [f"{name}: {cause}" for name, cause in self._tail.unreadable]

    def calls(self, epoch: float) -> Iterator[WatchedCall]:
        """Between studies only their silence grows."""
        passed = epoch - (self._studied_at or epoch)
        for call in self._calls.values():
            silent = None if call.silent_s is None else round(call.silent_s + passed, 1)
            due = None if call.due_in_s is None else round(call.due_in_s - passed, 1)
            yield call.model_copy(update={"silent_s": silent, "due_in_s": due})

    def poll(self, epoch: float, *, to_the_end: bool = False) -> list[Update]:
        changed = self._tail.poll(to_the_end=to_the_end)
        if not changed and (self._studied_at or 0) <= epoch < self._due_at:
            return []
        study = self._study(epoch)
        updates = self._updates(study, epoch) if self._is_news else []
        if not self._is_news or self._tail.overgrown:
            study = self._forget_the_past(study, epoch)
        self._keep(study, epoch)
        return [scrubbed(update, self._secrets) for update in updates]

    def _study(self, epoch: float) -> Study:
        found = self._tail.input()
        self._secrets |= Inputs([found]).secrets
        self.clock.set(epoch, found, self._tail.written)
        now = self.clock.at(epoch)
        found.snapshots = [*self._tail.earlier_settings(now - epoch), *found.snapshots]
        # A process that has stopped writing but still exists is frozen, and its call is still out.
        found.lifelines = {process: line for process, line in found.lifelines.items() if not is_running(process)}
        # To see how the calls in flight ended, even if they ended well.
        shown = pl.col("session").is_in([incident.session for incident, _ in self._calls if incident.session])
        return Study(found, self._verdicts, replace(self._options, now=to_datetime(now)), shown)

    def _updates(self, study: Study, epoch: float) -> list[Update]:
        time, calls = stamp(study.now), self._in_flight(study)
        updates: list[Update] = [Notice(time=time, text=text) for text in self._notices(study)]
        updates += [_ended(study, *key, call) for key, call in self._calls.items() if key not in calls]
        updates += self._new_findings(study, epoch)
        for key, call in calls.items():
            earlier = self._calls.get(key)
            if earlier is None:
                updates.append(CallUpdate(event="in_flight", time=time, call=call))
            if call.overdue and not (earlier and earlier.overdue):
                updates.append(CallUpdate(event="overdue", time=time, call=call))
        return updates

    def _notices(self, study: Study) -> Iterator[str]:
        if self._tail.last_edit != self._last_edit:
            yield self._labelled("The settings changed. A call that is already out keeps its limits.")
        yield from (problem for problem in _problems(study) if problem not in self._problems)

    def _new_findings(self, study: Study, epoch: float) -> Iterator[NewFinding]:
        held, self._held = self._held, {}
        holding = {(_incident(match.subjects[-1]), match.verdict) for match in study.matches}
        for match in study.matches:
            incident, finding = _incident(match.subjects[-1]), match.finding
            told = {verdict for key in self._keys(match) for verdict in self._told.get(key, ())}
            if finding.verdict not in told:
                if finding.killer in _MAY_BE_ECHOES and epoch < (until := held.get(incident, epoch + ECHO_S)):
                    self._held[incident] = until
                    continue
                overturned = (one for one in sorted(self._told.get(incident, ())) if (incident, one) not in holding)
                yield NewFinding(time=stamp(study.now), finding=self._cited(finding), replaces=next(overturned, None))
            self._mark_told(match)

    def _keys(self, match: Match) -> list[_Incident | Place]:
        """Later lines can give an incident another owner, or another first line, but hardly both."""
        ends = (subject.lines[0] for subject in match.subjects)
        return [_incident(match.subjects[-1]), *(self._tail.place(end.source, end.line) for end in ends if end.line)]

    def _mark_told(self, match: Match) -> None:
        for key in self._keys(match):
            self._told.setdefault(key, set()).add(match.verdict)

    def _forget_the_past(self, study: Study, epoch: float) -> Study:
        """What is left of an incident may read as another, so all that the shorter tail shows counts as told."""
        if self._tail.overgrown:
            pins, lines = still_needed(study)
            self._tail.trim(pins, [self._tail.place(*line) for line in lines])
            study = self._study(epoch)
        still_open = {_incident(one) for one in study.subjects if one.run and one.run.outcome == Outcome.OPEN}
        self._told = {key: verdicts for key, verdicts in self._told.items() if key in still_open}
        for match in study.matches:
            if _incident(match.subjects[-1]) not in self._held:
                self._mark_told(match)
        return study

    def _keep(self, study: Study, epoch: float) -> None:
        self._calls = {key: scrubbed(call, self._secrets) for key, call in self._in_flight(study).items()}
        incidents = {incident for incident, _ in self._calls}
        self.findings = [
            scrubbed(self._cited(match.finding), self._secrets)
            for match in study.matches
            if _incident(match.subjects[-1]) in incidents
        ]
        self._problems, self._last_edit = _problems(study), self._tail.last_edit
        self.notes = [*self._problems, *map(self._labelled, self._notes(study))]
        self.has_logs = bool(study.input.recognised)
        self.recognised = self.has_logs or self._tail.written is not None or study.input.home.settings.known
        self._studied_at, self._is_news = epoch, True
        self._due_at = min([epoch + wait for wait in self._waits(study) if wait > 0] + [*self._held.values(), 1e18])

    def _waits(self, study: Study) -> Iterator[float]:
        """How long until the clock alone can change something."""
        if self._calls or any((study.now or 0) - run.last.order < DAY for run in _open_runs(study)):
            yield REVIEW_S
        yield from (call.due_in_s + GRACE_S + 0.1 for call in self._calls.values() if call.due_in_s is not None)
        for subject in _waiting(study):
            limit = subject.basis and stale_threshold(subject.basis, study.limits)
            if limit and subject.facts.silent_s is not None:
                yield HUNG_FACTOR * limit - subject.facts.silent_s + 0.1

    def _in_flight(self, study: Study) -> dict[tuple[_Incident, int], WatchedCall]:
        subjects = {(one.facts.session, one.attempt and stamp(one.attempt.start)): one for one in _waiting(study)}
        calls = {}
        for call in study.in_flight():
            subject = subjects[call.session, call.started]
            if not _is_abandoned(subject):
                late = call.due_in_s is not None and call.due_in_s < -GRACE_S and not call.alive
                calls[_incident(subject), subject.facts.attempts or 1] = WatchedCall(
                    **dict(call),
                    attempt=subject.facts.attempts or 1,
                    detector_armed=subject.facts.watchdog is not None,
                    recorded=bool(subject.run and subject.run.process),
                    overdue=call.hung or late,
                )
        return calls

    def _notes(self, study: Study) -> Iterator[str]:
        yield from self.clock.notes()
        if self._calls and not study.limits.settings.known:
            yield "No config was found, so the limits are Hermes's defaults."
        if self._calls and study.releases.named is None:
            yield f"The limits assume Hermes {study.limits.today.release}; --hermes-version sets the release."
        if abandoned := sum(map(_is_abandoned, _waiting(study))):
            yield f"Not shown: {count(abandoned, 'call')} left open over a day ago. `killtrace analyze` judges those."
        lifelines = (study.input.lifelines.get(run.process or "") for run in study.runs if _was_cut_off(run))
        for last in sorted({line.last_seen for line in lifelines if line and (study.now or 0) - line.last_seen < DAY})[
            -1:
        ]:
            yield f"A process stopped writing at {spoken(stamp(last))} with a call out: it was killed, or is frozen."
        if study.input.unknown_warnings:
            yield "A warning about timeouts matched no rule, so a kill may be missed. `killtrace analyze` says which."

    def _labelled(self, note: str) -> str:
        return f"{self._name}: {note}" if self._name else note

    def _cited(self, finding: Finding) -> Finding:
        """With the names and line numbers of the files, in place of the tail's."""
        evidence = [
            one.model_copy(update=dict(zip(("file", "line"), self._tail.cite(one.file, one.line), strict=True)))
            for one in finding.evidence
        ]
        return finding.model_copy(update={"evidence": evidence})


def _incident(subject: Subject) -> _Incident:
    start = subject.run.start if subject.run else subject.lines[0].t
    return _Incident(subject.facts.session, start, subject.call.number if subject.call else None)


def _waiting(study: Study) -> list[Subject]:
    return [one for one in study.subjects if one.attempt and one.attempt.outcome == Outcome.OPEN]


def _open_runs(study: Study) -> list[Run]:
    return [run for run in study.runs if run.outcome == Outcome.OPEN]


def _is_abandoned(subject: Subject) -> bool:
    """A killed process leaves its turn open in a log for good, and must not trip a monitor for good."""
    wait, recorded = subject.wait, subject.run and subject.run.process
    return bool(wait and (wait.silent_s or 0) > DAY and not (recorded or wait.alive or wait.still_running))


def _was_cut_off(run: Run) -> bool:
    return run.process_end is None and any(call.attempts[-1].killer == "process-exit" for call in run.calls[-1:])


def _problems(study: Study) -> list[str]:
    return [f"Not read: {name}: {cause}" for name, cause in study.input.problems]


def _ended(study: Study, incident: _Incident, number: int, shown: WatchedCall) -> CallEnded:
    attempts = (
        attempt
        for run in study.runs
        for call in run.calls
        if _Incident(run.session, run.start, call.number) == incident
        for attempt in call.attempts[number - 1 : number]
        if attempt.outcome != Outcome.OPEN
    )
    attempt = next(attempts, None)
    return CallEnded(
        time=stamp(study.now),
        call=shown,
        outcome=attempt.outcome if attempt else Outcome.UNKNOWN,
        killer=attempt.killer if attempt else None,
        seconds=round(attempt.age, 1) if attempt and attempt.age is not None else None,
    )
