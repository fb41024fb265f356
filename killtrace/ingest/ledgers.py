"""What a home's databases and job list add to its logs: whether a run is still alive, and how it was set up."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from killtrace.clock import to_datetime, to_seconds
from killtrace.home import Job
from killtrace.home.database import columns, query
from killtrace.ingest.envelope import LINE_SCHEMA
from killtrace.ingest.merge import zone_offset

STATE_DB, EXECUTIONS_DB = "state.db", "cron/executions.db"
_NEWEST = 5000
_EFFORT = "CASE WHEN json_valid(model_config) THEN json_extract(model_config, '$.reasoning_config.effort') END"
_SESSION_COLUMNS = {
    "ended_at": "ended_at",
    "last_activity_at": "last_activity_at",
    "last_activity_description": "last_activity_description",
    "billing_base_url": "billing_base_url",
    "model_config": _EFFORT,
}


class Session(NamedTuple):
    """Times are on the log's clock, and None where the two clocks cannot be matched."""

    ended: float | None
    heartbeat: float | None
    in_tool: bool
    base_url: str | None
    effort: str | None


class Execution(NamedTuple):
    job: str
    started: float
    status: str


def read_sessions(path: Path, events: pl.DataFrame) -> tuple[dict[str, Session], float | None]:
    """The sessions by id, and the log's clock minus epoch time."""
    present = columns(path, "sessions")
    if not {"id", "started_at"} <= present:
        return {}, None
    wanted = ", ".join(f"{sql if name in present else 'NULL'} AS {name}" for name, sql in _SESSION_COLUMNS.items())
    rows = query(path, f"SELECT id, started_at, {wanted} FROM sessions ORDER BY started_at DESC LIMIT {_NEWEST}")
    starts = [(str(row["id"]), _number(row["started_at"])) for row in rows[:5]]
    offset = zone_offset(events, pl.DataFrame(starts, schema={"session": pl.String, "t": pl.Float64}, orient="row"))

    def local(value: Any) -> float | None:
        return None if offset is None or (epoch := _number(value)) is None else epoch + offset

    return {
        str(row["id"]): Session(
            ended=local(row["ended_at"]),
            heartbeat=local(row["last_activity_at"]),
            in_tool=str(row["last_activity_description"]).startswith("executing"),
            base_url=row["billing_base_url"] if isinstance(row["billing_base_url"], str) else None,
            effort=row["model_config"] if isinstance(row["model_config"], str) else None,
        )
        for row in rows
    }, offset


def read_executions(path: Path) -> list[Execution]:
    """Times are on the clock of cron's session ids, which Hermes's `timezone` setting can move away from the log's."""
    if not {"job_id", "status", "claimed_at"} <= columns(path, "executions"):
        return []
    rows = query(path, f"SELECT job_id, status, claimed_at FROM executions ORDER BY claimed_at DESC LIMIT {_NEWEST}")
    timed = ((row, _wall_time(row["claimed_at"])) for row in rows)
    return [Execution(str(row["job_id"]), started, str(row["status"])) for row, started in timed if started]


def job_failures(jobs: Mapping[str, Job], logged: pl.DataFrame, source: int) -> pl.DataFrame:
    """The last error of each job that the logs do not mention, as the line that the scheduler logged for it."""
    named = set(logged["job_name"].drop_nulls().unique()) if any(job.last_error for job in jobs.values()) else set()
    lines = [
        f"{to_datetime(ended):%Y-%m-%d %H:%M:%S},000 ERROR cron.scheduler: "
        f"Job '{job.name or job.id}' failed: {job.last_error}"
        for job in jobs.values()
        if job.last_error and (job.name or job.id) not in named and (ended := _wall_time(job.last_run_at))
    ]
    texts = [line.encode(errors="replace").decode() for line in lines]
    return pl.DataFrame(
        {"source": [source] * len(texts), "line": [None] * len(texts), "text": texts}, schema=LINE_SCHEMA
    )


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < 4e9 else None


def _wall_time(value: Any) -> float | None:
    with suppress(ValueError):
        return to_seconds(datetime.fromisoformat(str(value)))
    return None
