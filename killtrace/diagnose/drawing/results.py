"""What the waterfall and the charts are drawn from. Times are spelt as in `results`."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from killtrace.diagnose.results import Finding, Report, Skipped
from killtrace.model import Model

BarKind = Literal["attempt", "back-off", "tool", "side-call", "gap", "fold"]
LimitSource = Literal["log", "config", "defaults"]


class Deadline(Model):
    """When a timer is due if nothing arrives. Output restarts most timers, so a healthy stream can pass it."""

    layer: str
    limit_s: float
    offset_s: float
    source: LimitSource = Field(description="Logged in this run, or recomputed from the config or Hermes's defaults.")


class Fold(Model):
    first_call: int | None
    last_call: int | None
    completed_calls: int
    failed_attempts: int = Field(description="Zero unless the run has more trouble than can be drawn.")
    tools: int


class Bar(Model):
    """One row of a waterfall."""

    kind: BarKind = Field(description="A gap is time that no line accounts for; a fold stands for several bars.")
    offset_s: float = Field(description="From the start of the axis.")
    seconds: float | None = Field(description="Null if the input does not show it.")
    start: str | None = None
    start_inferred: bool = Field(default=False, description="No line gives the start or the length.")
    call: int | None = Field(default=None, description="Its number in the turn; null if the input does not show it.")
    attempt: int | None = Field(default=None, description="From 1; null if the call has only one.")
    name: str | None = Field(default=None, description="The tool, or a side call's task.")
    provider: str | None = None
    model: str | None = None
    outcome: str | None = Field(default=None, description="completed, failed, interrupted, open, hung or unknown.")
    killer: str | None = None
    status: int | None = Field(default=None, description="The HTTP status.")
    repeats: int = Field(default=0, description="Further kill lines for this one request.")
    deadline: Deadline | None = None
    fold: Fold | None = None
    file: str | None = None
    line: int | None = None


class Mark(Model):
    """A moment of the whole run. It may lie beyond the run's end."""

    kind: Literal["budget-80", "budget"] = Field(description="At 80% Hermes tells the model to wrap up.")
    offset_s: float


class RunName(Model):
    home: str
    session: str | None
    job: str | None
    job_name: str | None
    start: str | None


class Waterfall(RunName):
    """One turn on one time axis."""

    outcome: str = Field(description="completed, failed, interrupted, open or unknown.")
    seconds: float = Field(description="From the start of the axis to the run's last known moment.")
    clock: bool = Field(description="False where the input has no times, and the bars are laid end to end.")
    budget_s: float | None
    bars: list[Bar]
    marks: list[Mark]


class OtherRun(RunName):
    number: int = Field(description="What --run takes to draw it.")
    verdicts: list[str]


class RunTimeline(Model):
    """What `killtrace timeline` shows."""

    schema_version: Literal[1] = 1
    run: Waterfall | None = Field(description="Null if the input shows no run that passes the filters.")
    number: int = Field(description="Its place among the runs: the troubled ones first, each kind latest first.")
    runs: int
    troubled_runs: int = Field(description="Those with a finding.")
    findings: list[Finding] = Field(description="Those of this run.")
    next_runs: list[OtherRun] = Field(description="A few of those that follow it in that order.")
    notes: list[str]
    skipped: list[Skipped]


class DurationBin(Model):
    from_s: float = Field(description="The lowest bin also holds all that is shorter.")
    to_s: float
    completed: int
    killed: int = Field(description="By a timer.")


class LimitInForce(Model):
    layer: str
    seconds: float
    source: LimitSource
    attempts: int


class ModelDurations(Model):
    """The attempts on one model that completed or that a timer killed, where their length is known."""

    provider: str | None
    model: str | None
    completed: int
    killed: int
    median_s: float | None = Field(description="Of the completed ones, as are the next two.")
    p95_s: float | None
    longest_s: float | None
    bins: list[DurationBin] = Field(description="Those that are not empty.")
    limits: list[LimitInForce] = Field(description="The commonest few.")
    other_limits: int


class KillBin(Model):
    start: str | None
    killers: dict[str, int]


class KillHistory(Model):
    bin_s: int
    bins: list[KillBin] = Field(description="From the input's first line to its last, empty ones included.")
    undated: int = Field(description="Kills that are left out because the input does not give their day.")


class IllustratedReport(Model):
    """What the HTML page shows."""

    report: Report
    raw: bool = Field(description="Its evidence quotes lines verbatim.")
    waterfalls: dict[int, Waterfall] = Field(description="By the finding's index in `report.findings`.")
    latest_run: Waterfall | None = Field(description="Only where there is no finding to draw.")
    durations: list[ModelDurations] = Field(description="The models with most kills first, then those with most calls.")
    other_models: int
    kills: KillHistory
