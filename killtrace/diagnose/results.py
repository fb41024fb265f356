"""What a diagnosis returns. These models are the JSON contract.

Times are ISO 8601 on the log's own clock. They lack the date (`02:05:11`) or the year (`--05-30T02:05:11`) where the
input does, and are null where it has no clock.
"""

from typing import Literal

from pydantic import Field

from killtrace.model import Model
from killtrace.timeouts import ConfigWarning, Fix

NO_MATCH = "No turn matches the filters."

Severity = Literal["error", "warning", "note"]
Confidence = Literal["high", "medium", "low"]


class Evidence(Model):
    file: str = Field(description="Relative to the folder given.")
    line: int | None = Field(description="From 1; null for a database row.")
    time: str | None = None
    text: str = Field(description="Rebuilt from the line's parsed fields; the line itself only with --raw.")


class AttemptSummary(Model):
    start: str | None
    start_inferred: bool
    seconds: float | None
    outcome: str = Field(description="completed, failed, interrupted or open.")
    killer: str | None


class Finding(Model):
    """One verdict on one incident: a call with all its attempts or, for a budget or a supervisor, a turn."""

    verdict: str
    severity: Severity
    priority: int = Field(description="Among findings of one severity, the lowest matters most.")
    confidence: Confidence
    summary: str
    home: str = Field(description="Which of several inputs it is from; empty for the only one.")
    session: str | None
    job: str | None = Field(description="A cron job's id.")
    job_name: str | None = Field(
        description="Only a name without spaces: Hermes names a job after its prompt by default."
    )
    platform: str | None
    provider: str | None
    model: str | None
    time: str | None
    call: int | None = Field(description="The call's number in its turn, as far as the input shows.")
    killer: str | None
    cause: str | None
    recovered: bool = Field(description="The call got its answer in the end.")
    hermes_version: str
    logged_threshold_s: float | None
    recomputed_threshold_s: float | None
    steps: list[str] = Field(description="How the threshold comes about; from the defaults where no config was given.")
    mismatch: str | None = Field(description="Why the logged threshold differs from the recomputed one.")
    time_lost_s: float | None
    attempts: list[AttemptSummary]
    evidence: list[Evidence]
    advice: str
    fix: Fix | None = Field(description="Null where no setting helps.")


class Kill(Model):
    """One attempt, or for a supervisor one turn, that something ended."""

    killer: str
    time: str | None
    session: str | None
    provider: str | None
    model: str | None
    waited_s: float | None
    logged_threshold_s: float | None
    recomputed_threshold_s: float | None
    file: str
    line: int | None


class InFlight(Model):
    """A call that was still out at the moment of capture."""

    home: str
    session: str | None
    job: str | None
    job_name: str | None
    provider: str | None
    model: str | None
    call: int
    started: str | None
    start_inferred: bool
    silent_s: float | None = Field(description="Since its last sign of life.")
    watchdog: str | None = Field(description="The timer that ends it if it stays silent; null if none is armed.")
    due_in_s: float | None = Field(description="Negative once that timer is overdue.")
    hung: bool
    alive: bool = Field(description="A heartbeat shows that output is arriving.")


class Slowest(Model):
    name: str
    seconds: float


class Summary(Model):
    turns: int
    completed_calls: int
    first: str | None
    last: str | None
    time_lost_s: float
    model_s: float = Field(description="Spent in completed calls.")
    between_calls_s: float = Field(description="The rest of those turns' time: tools, mostly.")
    slowest_call: Slowest | None
    slowest_tool: Slowest | None = Field(
        description="In the turns that were rebuilt, among them the one longest between calls."
    )


class HomeSummary(Model):
    home: str
    hermes_version: str | None = Field(description="Null if the input does not say.")
    hermes_version_source: str
    possible_versions: str | None = Field(description="The releases that fit the log, where the version is not known.")
    assumed_version: str = Field(description="The release whose limits are used: the newest that fits.")
    config: bool = Field(description="Settings were found, so thresholds could be recomputed.")
    now: str | None = Field(description="The moment at which silence was judged.")


class FileRead(Model):
    file: str
    form: str
    lines: int | None


class Skipped(Model):
    file: str
    cause: str
    unreadable: bool = Field(description="False for a file that was read and held nothing of Hermes's.")


class Report(Model):
    schema_version: Literal[1] = 1
    homes: list[HomeSummary]
    summary: Summary
    findings: list[Finding] = Field(description="In time order.")
    kills: list[Kill] = Field(description="In time order.")
    in_flight: list[InFlight]
    config_warnings: list[ConfigWarning]
    notes: list[str] = Field(description="What the input cannot show, and what would show it.")
    read: list[FileRead]
    skipped: list[Skipped]

    @property
    def has_kills(self) -> bool:
        return bool(self.kills)
