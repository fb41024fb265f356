"""Finds the run that an untagged line belongs to."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from killtrace.clock import DAY, between
from killtrace.events import Event, Kind
from killtrace.timeline.endings import ECHO_S, TRANSPORT_ERRORS, Ending, agree, same_model
from killtrace.timeline.progress import Progress
from killtrace.timeouts.request import LOCAL_PLATFORMS

# Building the first request of a turn takes seconds, and a back-off up to a minute.
_REQUEST_LAG_S, _BACK_OFF_S = 30.0, 70.0
# Two runs whose waits began this close together cannot be told apart by time.
_TOO_CLOSE_S = 1.0
# An abandoned request can go through three read timeouts before its worker gives up.
_ABANDONED_FOR_S = 2 * 3600.0


def runs_in_gateway(progress: Progress) -> bool:
    return progress.run.platform is not None and progress.run.platform not in LOCAL_PLATFORMS


class OpenRuns:
    """In the order of their last lines, so that a search can stop at the first that is too old."""

    def __init__(self) -> None:
        self._runs: dict[Progress, None] = {}
        self._threads: dict[str, Progress] = {}
        self._abandoned: deque[tuple[float | None, float]] = deque(maxlen=200)

    def __iter__(self) -> Iterator[Progress]:
        return iter(list(self._runs))

    def touch(self, progress: Progress) -> None:
        self._runs.pop(progress, None)
        self._runs[progress], progress.is_open = None, True

    def remove(self, progress: Progress) -> None:
        self._runs.pop(progress, None)
        progress.is_open = False

    def sent(self, progress: Progress, request: Event) -> None:
        if request.thread:
            self._threads[request.thread] = progress

    def abandon(self, start: float | None, event: Event) -> None:
        """Notes a request whose worker thread may still report an error."""
        self._abandoned.append((start, event.order))

    def of_thread(self, event: Event) -> Progress | None:
        progress = self._threads.get(event.thread or "")
        return progress if progress and progress.is_open else None

    def of_request(self, request: Event) -> Progress | None:
        def lag(progress: Progress) -> float | None:
            if progress.request and not progress.answered:
                return None
            if progress.waiting and not progress.answered:
                gap = _gap(progress.since, request.t, _REQUEST_LAG_S)
                # A retry is sure to be sent, whereas a tool's result may be followed by another tool.
                return gap - _TOO_CLOSE_S if gap is not None and progress.call else gap
            retried = (
                _gap(progress.run.last.t, request.t, _REQUEST_LAG_S)
                if progress.call or progress.answered or progress.gapped
                else None
            )
            return None if retried is None else _REQUEST_LAG_S + retried

        return _best(self._recent(request, _REQUEST_LAG_S + _BACK_OFF_S), lag)[0]

    def of_answer(self, answer: Event) -> Progress | None:
        """For an untagged answer or tool result, whose duration leads back to the line before it."""
        began = None if answer.t is None else answer.t - (answer.seconds or 0)

        def distance(progress: Progress) -> float | None:
            if answer.kind == Kind.TOOL_END:
                last = progress.run.calls[-1].attempts[-1].end if progress.run.calls else None
                return None if progress.request and not progress.answered else _gap(last, began, ECHO_S)
            first = progress.call.attempts[0].start if progress.call else progress.since
            return _gap(first, began, DAY) if progress.waiting or progress.call else DAY

        return _best(self._recent(answer, (answer.seconds or 0) + 3600), distance)[0]

    def of_turn_end(self, event: Event) -> Progress | None:
        if event.seconds is None or event.t is None:
            recent = self._recent(event, _BACK_OFF_S)
            return next((progress for progress in recent if agree(progress.run.platform, event.platform)), None)
        began = event.t - event.seconds
        same_platform = (progress for progress in self._runs if progress.run.platform == event.platform)
        return _best(
            same_platform, lambda progress: _gap(progress.run.start, began + _REQUEST_LAG_S / 2, _REQUEST_LAG_S / 2 + 1)
        )[0]

    def of_ending(self, ending: Ending) -> tuple[Progress | None, bool]:
        """The owner, and whether another run fits as well."""
        line, timer = ending.events[0], ending.kinds.get(Kind.KILL)
        lasted = ending.age if ending.age is not None else timer.seconds if timer else None

        def distance(progress: Progress) -> float | None:
            run, last = progress.run, progress.last_attempt
            if not (same_model(run.model, ending.model) and agree(run.provider, ending.provider)):
                return None
            if not progress.waiting:
                quiet = line.order - run.last.order
                if progress.call or not run.shows_successes:
                    return DAY + quiet
                # No line showed its call going out, but a kill has an owner, and this run has been quiet long enough.
                return 2 * DAY + quiet if timer and quiet >= (timer.seconds or 0) - ECHO_S else None
            if line.t is None or progress.since is None:
                return line.order - run.last.order
            waited = between(progress.since, line.t)
            if lasted is None or (last and last.socket_open and not timer):
                return waited if progress.run.shows_successes or waited < 3600 else None
            # The request line that it was given may have been a neighbour's, so its own last line counts too.
            surpluses = (waited - lasted, between(progress.asked or progress.since, line.t) - lasted)
            # A kill gives only the silence, which may have begun long after the request.
            most = _BACK_OFF_S if ending.age is not None else DAY
            return min((abs(surplus) for surplus in surpluses if -ECHO_S <= surplus <= most), default=None)

        return _best(self._recent(line, (lasted or 0) + DAY), distance)

    def is_from_abandoned_request(self, ending: Ending, owner: Progress | None) -> bool:
        """A live call's last error is followed by a tagged line, and a live call's drop fits its start."""
        if (
            ending.session
            or ending.killer not in TRANSPORT_ERRORS
            or ending.kinds.keys() - {Kind.DROP, Kind.STREAM_ERROR}
        ):
            return False
        line = ending.events[0]
        abandoned = [(start, end) for start, end in self._abandoned if line.order - end < _ABANDONED_FOR_S]
        if ending.age is None or line.t is None:
            return bool(abandoned) and ending.first("reason") != "partial"
        began = line.t - ending.age
        ours = min((abs(start - began) for start, _ in abandoned if start is not None), default=DAY)
        live = abs(owner.since - began) if owner and owner.since is not None else None
        return bool(abandoned) if live is None else ours < min(live, ECHO_S)

    def of_supervisor(self, event: Event, parent: Progress | None) -> Progress | None:
        runs = [progress for progress in self._runs if progress is not parent and progress.run.supervisor is None]
        idle_since = None if event.t is None else event.t - (event.seconds or event.threshold or 0)
        if event.killer == "subagent-timeout":
            # Before 0.17.0 a child has its parent's platform, and only its start gives it away.
            def distance(progress: Progress) -> float | None:
                born = _gap(progress.run.start, idle_since, _REQUEST_LAG_S) if event.threshold else None
                return (
                    born if born is not None or progress.run.platform != "subagent" else DAY + progress.run.last.order
                )

            return _best(runs, distance)[0]
        chats = (
            p
            for p in runs
            if runs_in_gateway(p)
            and p.run.platform not in ("cron", "subagent")
            and agree(p.run.platform, event.platform)
        )
        return _best(chats, lambda progress: _gap(progress.run.last.t, idle_since, DAY))[0]

    def _recent(self, event: Event, seconds: float) -> Iterator[Progress]:
        for progress in reversed(self._runs):
            if event.order - progress.run.last.order > seconds:
                return
            if same_model(progress.run.model, event.model):
                yield progress


def _gap(one: float | None, other: float | None, limit: float) -> float | None:
    """With no clock, everything fits."""
    if one is None or other is None:
        return limit if one is other else None
    return gap if (gap := abs(one - other)) <= limit else None


def _best(runs: Iterable[Progress], distance: Callable[[Progress], float | None]) -> tuple[Progress | None, bool]:
    best, least, second = None, float("inf"), float("inf")
    for progress in runs:
        if (value := distance(progress)) is None:
            continue
        if value < least:
            best, least, second = progress, value, least
        elif value < second:
            second = value
    return best, second - least < _TOO_CLOSE_S
