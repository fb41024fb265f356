"""The cron jobs of a home, without their prompts."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from killtrace.errors import InputError
from killtrace.home.files import read_json

JOBS_FILE = "cron/jobs.json"


@dataclass(frozen=True)
class Job:
    """Provider, model and base URL are as written, and None where the job inherits them. Times are ISO text."""

    id: str
    name: str | None = None
    model: str | None = None
    provider: str | None = None
    base_url: str | None = field(default=None, repr=False)
    last_run_at: str | None = None  # when the last run ended
    last_error: str | None = field(default=None, repr=False)  # may quote a provider's reply
    calls_model: bool = True  # False for a job that only runs a script
    enabled: bool = True
    name_is_prompt: bool = False  # Hermes names an unnamed job after the start of its prompt

    @property
    def label(self) -> str:
        """Its name, unless that is the start of its prompt."""
        return self.name if self.name and not self.name_is_prompt else self.id


def read_jobs(home: Path) -> dict[str, Job]:
    data = read_json(home / JOBS_FILE)
    entries = data.get("jobs", []) if isinstance(data, dict) else data
    if not isinstance(entries, list | None):
        raise InputError("holds no list of jobs")
    jobs = (_job(entry) for entry in entries or [] if isinstance(entry, dict) and entry.get("id"))
    return {job.id: job for job in jobs}


def _job(entry: dict[str, Any]) -> Job:
    entry = {**entry, "id": str(entry["id"])}
    values: dict[str, Any] = {f.name: entry[f.name] or None for f in fields(Job) if isinstance(entry.get(f.name), str)}
    values.update(calls_model=not entry.get("no_agent"), enabled=entry.get("enabled") is not False)
    values["name_is_prompt"] = str(entry.get("prompt")).strip().startswith(values.get("name") or "\0")
    return Job(**values)
