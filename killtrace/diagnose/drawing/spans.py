"""Lays the parts of a run on one time axis, and folds those that a reader can skip."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import groupby, zip_longest

from killtrace.clock import HOUR, between
from killtrace.diagnose.drawing.results import BarKind
from killtrace.diagnose.subjects import Subject
from killtrace.events import Event, Kind
from killtrace.timeline.model import Attempt, Call, Outcome, Run

# A healthy part that takes this share of its run gets a row of its own, and so does such a gap.
_LONG_SHARE, _LONG_S = 0.1, 5.0
_SHORTEST_FOLD = 4
_SKEW_SLACK_S = 30.0


@dataclass(slots=True, eq=False)
class Span:
    kind: BarKind
    line: Event | None
    seconds: float | None
    start: float | None = None
    end: float | None = None
    """With `start`, on the log's clock. Either may be unknown."""
    offset: float = 0.0
    call: Call | None = None
    attempt: Attempt | None = None
    number: int = 0
    """Of the attempt in its call."""
    cut_short: bool = False
    """The supervisor on `line` ended the run here."""

    @property
    def reach(self) -> float:
        return self.offset + (self.seconds or 0)

    @property
    def failed(self) -> bool:
        unanswered = self.attempt is not None and self.attempt.outcome != Outcome.COMPLETED
        return unanswered or self.cut_short or self.kind == "side-call"


@dataclass(frozen=True)
class Axis:
    spans: list[Span]
    origin: float
    """The offset of the run's start, which a logged duration can reach back beyond."""
    seconds: float


def lay_out(run: Run, side_calls: Sequence[Subject]) -> Axis:
    spans = [span for call in run.calls for span in _of_call(call)]
    spans += [_ending_at("tool", tool, tool.seconds) for tool in run.tools]
    spans += [_ending_at("side-call", side.lines[0], side.facts.age_s) for side in side_calls]
    spans.sort(key=lambda span: (span.line.order, span.line.line or 0) if span.line else (math.inf, 0))
    if (line := run.supervisor) and not any(span.attempt and span.attempt.killer == line.killer for span in spans):
        kind: BarKind = "gap" if line.tool in (None, "none") else "tool"
        spans.append(_ending_at(kind, line, line.seconds or line.threshold))
        spans[-1].cut_short = True
    last = Span("gap", None, None, end=run.end)
    _place([*spans, last], run)
    # Without the turn's first line, its start is only the first line that was seen of it.
    first = min((span.offset for span in spans), default=0.0)
    origin = -min(first, 0.0)
    for span in (*spans, last):
        span.offset += origin
    seconds = max(span.reach for span in (*spans, last))
    return Axis(list(_with_gaps(spans, seconds)), origin, seconds)


def folded(axis: Axis, most: int, focus: Collection[object] = ()) -> Iterator[list[Span]]:
    """A list for each row. Up to `most` spans are singled out, those of the calls in `focus` first."""
    spans = axis.spans

    def interest(index: int) -> tuple[int, int]:
        span, following = spans[index], spans[index + 1 : index + 2]
        troubled = span.failed or span.kind == "back-off" or span.number > 1
        if span.cut_short or (span.call in focus and span.number == 1):
            return 5, index
        if troubled:
            return 4 if span.call in focus else 2, index
        if _is_long(span.seconds or 0, axis.seconds):
            return 3, index
        return int(any(one.failed and one.number <= 1 for one in following)), index

    kept = {index for rank, index in nlargest(most, map(interest, range(len(spans)))) if rank}
    for single, indexes in groupby(range(len(spans)), kept.__contains__):
        stretch = [spans[index] for index in indexes]
        if single or len(stretch) < _SHORTEST_FOLD:
            yield from ([span] for span in stretch)
        else:
            yield stretch


def _of_call(call: Call) -> Iterator[Span]:
    for number, (attempt, following) in enumerate(zip_longest(call.attempts, call.attempts[1:]), 1):
        line = attempt.lines[0] if attempt.lines else None
        yield Span("attempt", line, attempt.age, attempt.start, attempt.end, call=call, attempt=attempt, number=number)
        retry = next((line for line in reversed(attempt.lines) if line.kind == Kind.RETRY and line.seconds), None)
        if following and retry:
            yield Span("back-off", retry, retry.seconds, start=retry.t, call=call)


def _ending_at(kind: BarKind, line: Event, seconds: float | None) -> Span:
    return Span(kind, line, seconds, None if line.t is None or seconds is None else line.t - seconds, line.t)


def _place(spans: Sequence[Span], run: Run) -> None:
    """Steps from stamp to stamp, so that a change of the clock moves nothing. What has no stamp follows on."""
    last_t, position, reach = run.start, 0.0, 0.0
    for span in spans:
        t, length = (span.start, 0.0) if span.end is None else (span.end, span.seconds or 0.0)
        if t is None:
            span.offset = reach
        else:
            position = reach + length if last_t is None else position + _step(last_t, t, length, run.skew)
            span.offset, last_t = position - length, t
        reach = max(reach, span.reach)


def _step(before: float, after: float, length: float, skew: float) -> float:
    step = after - before
    if skew and abs(step - length - skew) < _SKEW_SLACK_S:
        return step - skew
    # Lines a little out of order are no change of the clock, nor is a step that a logged length accounts for.
    return step if -HOUR / 4 < step <= length + _SKEW_SLACK_S else between(before, after)


def _with_gaps(spans: Sequence[Span], seconds: float) -> Iterator[Span]:
    reach = 0.0
    for span in spans:
        # A span of unknown length may be what fills the time before it.
        if span.seconds is not None and _is_long(span.offset - reach, seconds):
            yield Span("gap", None, span.offset - reach, offset=reach)
        yield span
        reach = max(reach, span.reach)
    if _is_long(seconds - reach, seconds):
        yield Span("gap", None, seconds - reach, offset=reach)


def _is_long(length: float, whole: float) -> bool:
    return length >= max(_LONG_S, whole * _LONG_SHARE)
