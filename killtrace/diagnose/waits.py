"""Judges a call that never ended: still within its limits, alive, hung, or gone with its process."""

from __future__ import annotations

import re
from datetime import datetime
from typing import NamedTuple

from killtrace.clock import DAY, between, to_seconds
from killtrace.diagnose.limits import Basis, Limits
from killtrace.events import Kind
from killtrace.ingest.ledgers import EXECUTIONS_DB, STATE_DB
from killtrace.ingest.reading import Input
from killtrace.timeline.model import Attempt, Run

HUNG_FACTOR = 1.5
# Hermes writes its heartbeat at most once a minute.
_FRESH_HEARTBEAT_S = 150.0
_SAME_EXECUTION_S = 120.0


class Wait(NamedTuple):
    silent_s: float | None
    until: float | None
    """The last moment at which the call is known to have been out."""
    logged_s: float
    """The silence, up to a day past the input's last line: the rest only shows how old the input is."""
    hung: bool
    alive: bool
    heartbeat_stopped: bool
    still_running: bool
    process_ended: bool
    finished: bool
    """A database says that the run got past this call."""
    proofs: tuple[tuple[str, str], ...]
    """A database, and what it adds."""


def judge(run: Run, attempt: Attempt, basis: Basis, limits: Limits, found: Input, now: float | None) -> Wait:
    resolution, stored = basis.resolution, found.sessions.get(run.session or "")
    status = _execution_status(run, found)
    closed = stored.ended if stored and stored.ended and stored.ended >= (attempt.start or 0) - 1 else None
    # A stop that was logged shows how long the process lived. A restart only shows that it is gone.
    stop = (
        run.process_end if run.process_end and run.process_end.kind in (Kind.GATEWAY_STOP, Kind.PROCESS_EXIT) else None
    )
    lifeline = found.lifelines.get(run.process or "")
    lost = lifeline.last_seen if lifeline and now and now > lifeline.lost_at else None
    process_ended = bool(run.process_end or lost or status == "unknown" or (closed and run.platform != "cron"))
    until = stop.t if stop else lost or (None if process_ended else now)
    # Output restarts a stream's clock, and not the total that limits any other call.
    since = (
        attempt.last_output if attempt.last_output and resolution.stale_layer != "nonstream-stale" else attempt.start
    )
    silent = None if until is None or since is None else between(since, until)
    beat = stored.heartbeat if stored and not process_ended and until else None
    fresh = beat is not None and until is not None and until - beat <= _FRESH_HEARTBEAT_S
    # While a detector is armed, a live process that got no output would have killed the call.
    # Not so once it has fired on a call that is not streamed: it fires only once, and waiting keeps the heartbeat up.
    spent = (
        attempt.opening is not None
        and attempt.opening.killer == "nonstream-stale"
        and attempt.opening.kind == Kind.KILL
    )
    alive = fresh and ((resolution.stale_layer is not None and not spent) or bool(stored and stored.in_tool))
    finished = status in ("completed", "failed") or bool(closed and run.platform == "cron")
    threshold = stale_threshold(basis, limits)
    hung = (
        silent is not None and threshold is not None and silent > HUNG_FACTOR * threshold and not alive and not finished
    )
    proofs = [
        *([(EXECUTIONS_DB, f"the job's execution is marked {status}")] if status in ("running", "unknown") else []),
        *([(STATE_DB, "the session's heartbeat has stopped")] if beat is not None and not fresh else []),
        *([(STATE_DB, "the session was closed")] if closed else []),
    ]
    return Wait(
        silent,
        until,
        (silent or 0) - max((until or 0) - (found.span[1] if found.span else 0) - DAY, 0) if silent else 0,
        hung,
        alive,
        beat is not None and not fresh,
        status == "running",
        process_ended,
        finished,
        tuple(proofs),
    )


def stale_threshold(basis: Basis, limits: Limits) -> float | None:
    """With no detector armed, the one that the newest release would give the call."""
    resolution = basis.resolution if basis.resolution.stale_layer else limits.under_newest(basis).resolution
    return resolution.limits.get(resolution.stale_layer or "")


def _execution_status(run: Run, found: Input) -> str | None:
    named = re.search(r"_([0-9]{8}_[0-9]{6})$", run.session or "")
    if not (run.job and named and found.executions):
        return None
    try:
        began = to_seconds(datetime.strptime(named[1], "%Y%m%d_%H%M%S"))
    except ValueError:
        return None
    near = [one for one in found.executions if one.job == run.job and abs(one.started - began) <= _SAME_EXECUTION_S]
    return min(near, key=lambda one: abs(one.started - began)).status if near else None
