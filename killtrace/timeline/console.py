"""What sets console and chat status lines apart: a failure spans several, and the logs may tell of it too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from killtrace.events import Channel, Event, Kind
from killtrace.timeline.endings import AFTER_SUPERVISOR_S, ECHO_S, TRANSPORT_ERRORS, Ending, same_model
from killtrace.timeouts import DETECTORS

_DETAILS = ("model", "provider", "base_url", "killer", "cause", "seconds", "threshold", "tokens", "number", "status")
_REASON_WITHIN_LINES = 10

Story = list[Event | Ending]


def with_details(events: Iterable[Event]) -> Iterator[Event]:
    """A console block gives one failure over several lines, and the time that all attempts have taken so far."""
    block: Event | None = None
    spent: dict[str | None, float] = defaultdict(float)
    for event in events:
        if event.kind == Kind.ERROR_DETAIL:
            if block and event.source == block.source:
                block = _detailed(block, event, spent)
            continue
        if block:
            yield block
        block = event if event.channel == Channel.STATUS and event.kind == Kind.ERROR else None
        if event.kind == Kind.RETRY:
            spent[event.session] += event.seconds or 0
        elif event.kind == Kind.GIVE_UP:
            spent[event.session] = 0.0
        if not block:
            yield event
    if block:
        yield block


def _detailed(block: Event, detail: Event, spent: dict[str | None, float]) -> Event:
    details = {name: getattr(detail, name) for name in _DETAILS if getattr(detail, name) is not None}
    if detail.reason == "total" and (total := details.pop("seconds", None)) is not None:
        if block.seconds is None:
            own = total - spent[block.session]
            details["seconds"] = max(own, 0.0) if own >= -ECHO_S else total
        spent[block.session] = total
    return replace(block, **details)


def without_supervisors_interrupts(events: Sequence[Event]) -> list[Event]:
    """The console prints an interrupt with no cause, and only afterwards the supervisor's reason for it."""
    supervisors = {(event.source, event.line): event for event in events if event.kind == Kind.SUPERVISOR}

    def is_explained(event: Event) -> bool:
        if not (event.kind == Kind.INTERRUPT and event.channel == Channel.STATUS and event.cause is None):
            return False
        after = (
            supervisors.get((event.source, (event.line or 0) + ahead + 1)) for ahead in range(_REASON_WITHIN_LINES)
        )
        return any(
            (one.killer == "subagent-timeout") == (event.session is not None)
            and (one.t is None or event.t is None or abs(one.t - event.t) <= AFTER_SUPERVISOR_S)
            for one in after
            if one
        )

    return [event for event in events if not is_explained(event)]


def without_repeats(story: Story) -> Story:
    """Status lines stand in for log lines only where the logs show no such ending."""
    logged = {_topic(item) for item in story if not _is_status(item)}
    if logged & {*DETECTORS}:
        # Without the kill line that it echoes, a transport error would pass for a disconnect.
        logged |= {"error", None}
    elif Kind.TURN_START not in logged:
        story = _without_echoes_of_status_kills(story)
        logged = {_topic(item) for item in story if not _is_status(item)}
    lines = (line for item in story if not _is_status(item) for line in _lines(item))
    jobs = {name for line in lines for name in (line.job_name, line.job) if name}

    def is_repeat(item: Event | Ending) -> bool:
        job = _lines(item)[0].job_name
        of_another_job = job and jobs and job not in jobs
        return _is_status(item) and _topic(item) in logged and not of_another_job

    return [item for item in story if not is_repeat(item)]


def _without_echoes_of_status_kills(story: Story) -> Story:
    """An excerpt of the log may have only the echo of a kill that the console shows."""
    kills = [item for item in story if isinstance(item, Ending) and _is_status(item) and item.timer]
    kept = []
    for item in story:
        is_echo = isinstance(item, Ending) and not _is_status(item) and _topic(item) == "error"
        if is_echo and kills and same_model(kills[-1].model, item.model):
            kills.pop()
        else:
            kept.append(item)
    return kept


def _lines(item: Event | Ending) -> list[Event]:
    return item.events if isinstance(item, Ending) else [item]


def _is_status(item: Event | Ending) -> bool:
    return _lines(item)[0].channel == Channel.STATUS


def _topic(item: Event | Ending) -> str | None:
    topic = item.killer if isinstance(item, Ending) else item.killer or item.kind
    return "error" if topic in TRANSPORT_ERRORS else topic
