"""Folds the lines that report one attempt's end into one Ending.

A kill is echoed by an abort, a dropped stream, a failed call and a retry, in any order and often without a session tag.
Folding them first lets the most telling line name the killer, and any tagged one name the owner.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from killtrace.events import Channel, Event, Kind
from killtrace.timeline.model import CLIENT_TIMER, TRANSPORT
from killtrace.timeouts import DETECTORS

ECHO_S = 5.0
# A supervisor's interrupt reaches the call within a poll or two, and its own error is logged right after it.
AFTER_SUPERVISOR_S = 15.0
# How many subagents may print their failures in between one another's.
_PARALLEL = 16
TRANSPORT_ERRORS = frozenset({"upstream", "network", TRANSPORT, CLIENT_TIMER})
_INNER = frozenset({Kind.DROP, Kind.STREAM_ERROR})
_AFTERMATH = frozenset({Kind.RETRY, Kind.GIVE_UP, Kind.JOB_END, Kind.ECHO})
_FOLDED = frozenset({Kind.KILL, Kind.ABORT, Kind.ERROR, Kind.INTERRUPT, *_INNER, *_AFTERMATH})
_PROGRESS = frozenset({Kind.TURN_START, Kind.TURN_END, Kind.CALL_OK, Kind.REQUEST, Kind.TOOL_END})
_RANK: dict[str, int] = {
    kind: rank
    for rank, kind in enumerate((Kind.KILL, Kind.SUPERVISOR, Kind.INTERRUPT, Kind.ERROR, Kind.DROP, Kind.STREAM_ERROR))
}


@lru_cache(maxsize=1024)
def _plain(model: str) -> str:
    return model.lower().rpartition("/")[2].replace(".", "-")


def same_model(one: str | None, other: str | None) -> bool:
    """A kill line has the name as it was sent, which may have lost its vendor and its dots."""
    return one is None or other is None or one == other or _plain(one) == _plain(other)


def agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


class Ending:
    __slots__ = ("age", "events", "inner", "killer", "kinds", "model", "provider", "session", "timer", "verdict")

    def __init__(self, event: Event) -> None:
        self.events: list[Event] = []
        self.kinds: dict[str, Event] = {}
        self.session, self.model, self.provider = event.session, event.model, event.provider
        self.add(event)

    def add(self, event: Event) -> None:
        self.events.append(event)
        self.kinds.setdefault(event.kind, event)
        self.session = self.session or event.session
        self.model = self.model or event.model
        self.provider = self.provider or event.provider
        self.inner = self.kinds.get(Kind.DROP) or self.kinds.get(Kind.STREAM_ERROR)
        self.timer = self._timer()
        self.verdict = self._verdict()
        self.killer = self._killer()
        self.age = self._age()

    def first(self, field: str) -> Any:
        for event in self.events:
            if (value := getattr(event, field)) is not None:
                return value
        return None

    @property
    def t(self) -> float | None:
        return self.events[0].t

    @property
    def ranked(self) -> list[Event]:
        return sorted(self.events, key=lambda event: _RANK.get(event.kind, len(_RANK)))

    def _timer(self) -> Event | None:
        """The line that names a silence detector and, best, its figures."""
        if kill := self.kinds.get(Kind.KILL):
            return kill
        named = [event for event in self.events if event.killer in DETECTORS]
        return next(
            (event for event in named if event.kind not in (Kind.ABORT, Kind.RETRY)), named[0] if named else None
        )

    def _verdict(self) -> Event:
        """The line that best says what ended the attempt."""
        if deciding := self.timer or self.kinds.get(Kind.SUPERVISOR):
            return deciding
        lines = self.ranked
        if Kind.INTERRUPT in self.kinds:
            return next((line for line in lines if line.kind == Kind.INTERRUPT and line.cause), lines[0])
        definite = (line for line in lines if line.killer not in (None, TRANSPORT))
        return next(definite, None) or next((line for line in lines if line.killer), lines[0])

    def _killer(self) -> str | None:
        line = self.verdict
        if line.kind == Kind.INTERRUPT:
            return line.killer or ("none" if line.cause else "user")
        # Whatever its words, an error in the middle of an answer broke the stream.
        return line.killer or ("upstream" if self.first("reason") == "partial" else None)

    def _age(self) -> float | None:
        """How long the attempt lasted, where a line says so."""
        for line in (self.inner, self.kinds.get(Kind.ERROR), self.kinds.get(Kind.INTERRUPT)):
            if line and line.seconds is not None and line.killer not in DETECTORS:
                return line.seconds
        return None

    @property
    def only_aftermath(self) -> bool:
        return self.kinds.keys() <= _AFTERMATH

    @property
    def exhausted(self) -> bool:
        """Hermes used up its retries, so there was a failed attempt even if no line describes it."""
        return any(event.reason == "exhausted" for event in self.events)

    def accepts(self, event: Event) -> bool:
        return (
            agree(self.session, event.session)
            and same_model(self.model, event.model)
            and agree(self.provider, event.provider)
            and self._has_room_for(event)
            and all(_can_echo(event, other) for other in self.events)
        )

    def _has_room_for(self, event: Event) -> bool:
        kind, inner = event.kind, self.inner
        if kind in (Kind.INTERRUPT, Kind.ECHO, Kind.GIVE_UP, Kind.JOB_END):
            taken = any(other.rule == event.rule for other in self.events)
        elif kind in _INNER:
            taken = inner is not None and (Kind.DROP in (kind, inner.kind) or inner.rule == event.rule)
        else:
            taken = kind in self.kinds
        if taken or kind in _AFTERMATH:
            return not taken
        if self.kinds.keys() & {Kind.ERROR, Kind.RETRY, Kind.GIVE_UP}:
            # The call had already failed: only a kill line that lost the race can still belong to it.
            return (
                kind in (Kind.KILL, Kind.ABORT)
                and event.t is not None
                and event.order - self.events[-1].order < 1
                and event.channel != Channel.STATUS
            )
        # A drop is followed by another attempt, so the error after it is that one's.
        return not (
            kind == Kind.ERROR and Kind.DROP in self.kinds and not self.kinds.keys() & {Kind.KILL, Kind.INTERRUPT}
        )


def _can_echo(one: Event, other: Event) -> bool:
    if Kind.INTERRUPT in (one.kind, other.kind):
        rest = other if one.kind == Kind.INTERRUPT else one
        return rest.kind == Kind.INTERRUPT or rest.killer in (None, "user", "upstream", "network", TRANSPORT)
    if one.killer is None or other.killer is None:
        return True
    if one.killer in TRANSPORT_ERRORS and other.killer in TRANSPORT_ERRORS:
        return True
    if one.killer in TRANSPORT_ERRORS or other.killer in TRANSPORT_ERRORS:
        error, timer = (one, other) if one.killer in TRANSPORT_ERRORS else (other, one)
        # A block's own age is worked out from totals, so only one that failed at once is sure to be another attempt.
        least = (timer.seconds or 0) - ECHO_S if error.kind in _INNER else min((timer.seconds or 0) / 2, ECHO_S)
        timed = error.kind in _INNER or (error.kind == Kind.ERROR and error.channel == Channel.STATUS)
        too_young = timed and timer.kind == Kind.KILL and error.seconds is not None and error.seconds < least
        other_path = error.kind in _INNER and timer.kind == Kind.KILL and timer.killer != "stream-stale"
        return timer.killer in DETECTORS and not too_young and not other_path
    return one.killer == other.killer and agree(one.status, other.status)


def fold(events: Iterable[Event]) -> list[Event | Ending]:
    """Each Ending stands where its first line stood."""
    story: list[Event | Ending] = []
    recent: list[Ending] = []
    # Lines with no clock of their own, and buffered status lines, can only continue the ending just before them.
    latest: dict[bool, list[Ending]] = {False: [], True: []}
    for event in events:
        if event.kind not in _FOLDED or (event.killer is None and event.kind == Kind.JOB_END):
            story.append(event)
            if event.kind in _PROGRESS and (latest[False] or latest[True]):
                latest[False].clear()
                if event.kind != Kind.REQUEST:
                    latest[True].clear()
            continue
        is_status = event.channel == Channel.STATUS
        if in_sequence := is_status or event.t is None:
            candidates = [one for one in latest[is_status] if agree(one.session, event.session)][-1:]
        else:
            recent = [ending for ending in recent if event.order - ending.events[-1].order <= ECHO_S]
            candidates = sorted(recent, key=lambda ending: bool(event.session) and ending.session == event.session)[
                ::-1
            ]
        if ending := next((ending for ending in candidates if ending.accepts(event)), None):
            ending.add(event)
        else:
            story.append(ending := Ending(event))
            if not in_sequence:
                recent.append(ending)
        latest[is_status] = [*(one for one in latest[is_status][-_PARALLEL:] if one is not ending), ending]
    return story


def with_probes(story: list[Event | Ending]) -> list[Event | Ending]:
    """After a streamed 5xx, Hermes asks again without a stream, and the failed stream's detector keeps counting."""
    kept: list[Event | Ending] = []
    failed_stream: Ending | None = None
    probe: Event | None = None
    for item in story:
        if not isinstance(item, Ending):
            if item.kind != Kind.PROBE:
                kept.append(item)
                continue
            if failed_stream and failed_stream.accepts(replace(item, kind=Kind.ECHO)):
                failed_stream.add(replace(item, kind=Kind.ECHO))
            probe, failed_stream = item, None
        elif not (probe and _is_left_over_kill(item, probe)):
            kept.append(item)
            if item.kinds.keys() == {Kind.STREAM_ERROR} and item.killer in (None, "provider"):
                failed_stream = item
    return kept


def _is_left_over_kill(ending: Ending, probe: Event) -> bool:
    just_after = ending.events[0].order - probe.order < 1
    return just_after and ending.killer == "stream-stale" and same_model(ending.model, probe.model)
