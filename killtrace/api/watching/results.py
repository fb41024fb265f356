"""What `killtrace.watch` reports. These models are the JSON contract of `killtrace watch`."""

from __future__ import annotations

from typing import Literal, NamedTuple

from pydantic import Field

from killtrace.diagnose.results import Finding, InFlight
from killtrace.model import Model


class WatchedCall(InFlight):
    attempt: int
    detector_armed: bool = Field(description="False where only an HTTP timer or a supervisor can end it.")
    recorded: bool = Field(description="The flight recorder saw it; otherwise it is inferred from the log.")
    overdue: bool = Field(description="It is hung, or its timer should have fired and has not.")


class Status(Model):
    """The present state."""

    schema_version: Literal[1] = 1
    event: Literal["status"] = "status"
    time: str | None
    home: str = Field(description="The folder that is watched.")
    overdue: bool = Field(description="Some call is.")
    in_flight: list[WatchedCall] = Field(description="The overdue ones first, then the longest silent.")
    findings: list[Finding] = Field(description="About the calls in flight.")
    notes: list[str]


class CallUpdate(Model):
    schema_version: Literal[1] = 1
    event: Literal["in_flight", "overdue"]
    time: str | None
    call: WatchedCall


class CallEnded(Model):
    """An attempt that was shown in flight no longer is."""

    schema_version: Literal[1] = 1
    event: Literal["ended"] = "ended"
    time: str | None
    call: WatchedCall = Field(description="As it was last seen.")
    outcome: str = Field(description="completed, failed, interrupted or unknown.")
    killer: str | None
    seconds: float | None


class NewFinding(Model):
    schema_version: Literal[1] = 1
    event: Literal["finding"] = "finding"
    time: str | None
    finding: Finding
    replaces: str | None = Field(description="An earlier verdict on this incident that later lines have overturned.")


class Notice(Model):
    schema_version: Literal[1] = 1
    event: Literal["notice"] = "notice"
    time: str | None
    text: str


Update = CallUpdate | CallEnded | NewFinding | Notice


class Tick(NamedTuple):
    """The state at one moment, and what has happened since the one before."""

    status: Status
    updates: list[Update]
