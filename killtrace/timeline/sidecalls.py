"""The timeouts of side calls, each once however many lines report it."""

from __future__ import annotations

from collections.abc import Sequence

from killtrace.clock import between
from killtrace.events import Channel, Event, Kind
from killtrace.timeline.model import SideCall

_TIMEOUTS = ("timeout", "request-timed-out", "read-timeout")
_SAME_INCIDENT_S = 60.0


def side_timeouts(events: Sequence[Event]) -> list[SideCall]:
    found: list[SideCall] = []
    latest: dict[tuple[str | None, str], SideCall] = {}
    begun: dict[tuple[str | None, str | None], float | None] = {}
    for event in events:
        if event.kind == Kind.SIDE_START:
            begun[event.session, event.tool] = event.t
        elif event.kind == Kind.SIDE_ERROR and event.cause in _TIMEOUTS and event.tool:
            earlier = latest.get((event.session, event.tool))
            if earlier and event.order - earlier.lines[-1].order <= _SAME_INCIDENT_S:
                earlier.lines.append(event)
                continue
            start = begun.pop((event.session, event.tool), None)
            seconds = event.seconds or (between(start, event.t) if start and event.t else None)
            found.append(SideCall(event.tool, event.session, [event], seconds))
            latest[event.session, event.tool] = found[-1]
    logged = [call for call in found if call.lines[0].channel != Channel.STATUS]
    return logged or found
