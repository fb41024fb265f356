"""Which lines a watch must not forget, however much is written after them."""

from __future__ import annotations

import math

import polars as pl

from killtrace.clock import HOUR
from killtrace.diagnose.study import Study
from killtrace.events import Kind
from killtrace.ingest.tail import Pin
from killtrace.timeline.model import Outcome, Run

_MOST_RUNS = 200
# A turn's first line can be stamped in the second before its start.
_SLACK_S = 1.0


def still_needed(study: Study) -> tuple[list[Pin], list[tuple[int, int]]]:
    """The unfinished runs, whole: their tagged lines as pins, and the others by source and line."""
    unfinished = [run for run in study.runs if run.outcome == Outcome.OPEN or _awaits_an_echo(run, study.now or 0)]
    runs = sorted(unfinished, key=lambda run: (run.outcome == Outcome.OPEN, run.last.order))[-_MOST_RUNS:]
    pins = [
        Pin(session, (run.start or 0) - _SLACK_S, math.inf if run.outcome == Outcome.OPEN else run.last.order)
        for run in runs
        for session in {run.session, run.last.session}
        if session
    ]
    attempts = (attempt for run in runs for call in run.calls for attempt in call.attempts)
    events = [event for attempt in attempts for event in (attempt.opening, *attempt.lines)]
    events += [event for run in runs for event in (run.first, run.last, run.supervisor, run.process_end)]
    # Only the scheduler's line gives a job's name.
    starts = study.input.events.detailed(study.outline.filter(pl.col("kind") == Kind.JOB_START), "job")
    starts = starts.filter(pl.col("job").is_in([run.job for run in runs if run.job]))
    names = starts.unique("job", keep="last").select("source", "line").drop_nulls()
    return pins, [(event.source, event.line) for event in events if event and event.line] + names.rows()


def _awaits_an_echo(run: Run, now: float) -> bool:
    """A request that was given up on can log its own end much later."""
    return (run.supervisor is not None or run.outcome == Outcome.INTERRUPTED) and now - run.last.order < HOUR
