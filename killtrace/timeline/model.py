"""A run is one turn; a call is one question to the model; an attempt is one request sent for it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from killtrace.clock import between
from killtrace.events import Event

CRON_SESSION = r"^cron_(.+)_[0-9]{8}_[0-9]{6}$"
# A turn that starts as its session's last one ends: Hermes's own review, or a message that was waiting.
FOLLOW_ON = "follow-on"
# Killers that only an attempt's age and limits can tell apart; the diagnosis settles them.
CLIENT_TIMER, TRANSPORT = "client-timer", "transport"


class Outcome(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    OPEN = "open"
    UNKNOWN = "unknown"


def turn_outcome(reason: str | None) -> Outcome:
    """From the reason on a turn's last line."""
    reason = reason or ""
    if reason.startswith(("text_response", "max_iterations", "complete", "partial_stream")):
        return Outcome.COMPLETED
    if reason.startswith("interrupted"):
        return Outcome.INTERRUPTED
    # The gateway answers the user even when the turn failed.
    return Outcome.UNKNOWN if reason == "answered" else Outcome.FAILED


@dataclass(slots=True, eq=False, repr=False)
class Attempt:
    outcome: Outcome
    start: float | None
    start_inferred: bool
    end: float | None
    age: float | None
    """From start to end; a logged duration where there is one."""
    armed: float | None
    """When its limits were fixed: an inner retry keeps those of the attempt before it."""
    model: str | None
    provider: str | None
    base_url: str | None
    api_mode: str | None
    streaming: bool | None
    tokens: int | None
    opening: Event | None
    """The last line before it went out."""
    last_output: float | None = None
    lines: list[Event] = field(default_factory=list)
    """The lines that report its end, the most telling first."""
    killer: str | None = None
    cause: str | None = None
    status: int | None = None
    error_type: str | None = None
    waited: float | None = None
    """The silence that a watchdog logged."""
    threshold: float | None = None
    chunks: int | None = None
    repeats: int = 0
    """Further kill lines for this one request."""
    socket_open: bool = False
    """It was declared stale, and nothing has shown since that the request ended."""
    answered_late: bool = False
    owner_unsure: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Call:
    number: int
    attempts: list[Attempt] = field(default_factory=list)
    outcome: Outcome = Outcome.UNKNOWN
    answer: Event | None = None

    @property
    def duration(self) -> float | None:
        """All attempts and back-off."""
        first, last = self.attempts[0], self.attempts[-1]
        if len(self.attempts) == 1:
            return first.age
        if first.start is None or last.end is None:
            return sum(attempt.age or 0 for attempt in self.attempts) or None
        return between(first.start, last.end)


@dataclass(slots=True, eq=False, repr=False)
class Run:
    session: str | None
    first: Event
    last: Event
    start: float | None
    started: bool = False
    """Its first line is in the input."""
    platform: str | None = None
    model: str | None = None
    provider: str | None = None
    base_url: str | None = None
    api_mode: str | None = None
    streaming: bool | None = None
    tokens: int | None = None
    effort: str | None = None
    job: str | None = None
    job_name: str | None = None
    process: str | None = None
    calls: list[Call] = field(default_factory=list)
    tools: list[Event] = field(default_factory=list)
    answers: int = 0
    """Calls known to have completed."""
    outcome: Outcome = Outcome.OPEN
    review: bool = False
    follow_on: bool = False
    shows_successes: bool = False
    """False for errors.log, grep output and the like, where silence proves nothing."""
    supervisor: Event | None = None
    budget_notice: Event | None = None
    process_end: Event | None = None
    skew: float = 0.0
    """How far the clock jumped, where logged durations show it."""

    @property
    def end(self) -> float | None:
        return self.last.t

    def elapsed(self, t: float | None) -> float | None:
        if t is None or self.start is None:
            return None
        return max(t - self.start - self.skew, 0.0) if self.skew else between(self.start, t)


@dataclass(slots=True, eq=False, repr=False)
class SideCall:
    """A call beside the conversation, such as compression or a title, that timed out."""

    task: str
    session: str | None
    lines: list[Event]
    seconds: float | None
