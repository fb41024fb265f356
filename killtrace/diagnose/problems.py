"""Findings as a reader wants them: repeats counted, the worst first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar, get_args

from killtrace.clock import spoken
from killtrace.diagnose.results import Confidence, FileRead, Finding, HomeSummary, InFlight, Severity, Skipped, Summary
from killtrace.model import Model
from killtrace.text import count
from killtrace.timeouts import ConfigWarning

if TYPE_CHECKING:
    from killtrace.diagnose.drawing.results import Bar
    from killtrace.diagnose.findings import Match

T = TypeVar("T", Finding, "Match")
_SEVERITIES, _CONFIDENCES = get_args(Severity), get_args(Confidence)


class Problem(Model):
    """The findings of one verdict that have one remedy."""

    example: Finding
    incidents: int
    latest: str | None
    one_job: bool
    time_lost_s: float

    @classmethod
    def of(cls, group: Sequence[T]) -> Problem:
        """The example is the latest of those that are surest, and that ask for the longest limit."""
        example = min(
            reversed(group), key=lambda one: (_CONFIDENCES.index(one.confidence), -(one.fix.limit_s if one.fix else 0))
        )
        return cls(
            example=example if isinstance(example, Finding) else example.finding,
            incidents=len(group),
            latest=group[-1].time,
            one_job=len({one.job for one in group}) == 1,
            time_lost_s=sum(one.time_lost_s or 0 for one in group),
        )

    @property
    def label(self) -> str:
        return f"{self.example.severity}[{self.example.verdict}]"

    @property
    def subject(self) -> str:
        one = self.example
        job = f"job {one.job_name or one.job}" if self.one_job and one.job else None
        return ", ".join(filter(None, (one.home, job or (one.job_name and f"job {one.job_name}"), route(one))))

    @property
    def when(self) -> str:
        latest = spoken(self.latest)
        if self.incidents == 1:
            return latest
        return count(self.incidents, "incident") + (f", latest {latest}" if latest else "")


class Digest(Model):
    """A Report for people to read, which words one finding of each problem however many there are."""

    homes: list[HomeSummary]
    summary: Summary
    problems: list[Problem]
    has_kills: bool
    in_flight: list[InFlight]
    config_warnings: list[ConfigWarning]
    notes: list[str]
    read: list[FileRead]
    skipped: list[Skipped]


def grouped(findings: Iterable[T]) -> list[list[T]]:
    """Given in time order, which each group keeps."""
    groups: dict[tuple[object, ...], list[T]] = {}
    for one in findings:
        # The cause tells a bad key from a rate limit, and a stalled tool from a stalled call.
        cause = one.cause if one.killer == "provider" or one.call is None else None
        key = (one.verdict, one.severity, one.home, one.provider, one.model, one.killer, cause)
        groups.setdefault(key, []).append(one)
    latest_first = sorted(groups.values(), key=lambda group: group[-1].time or "", reverse=True)
    return sorted(latest_first, key=lambda group: (_SEVERITIES.index(group[0].severity), group[0].priority))


def problems(findings: Iterable[T]) -> list[Problem]:
    return [Problem.of(group) for group in grouped(findings)]


def route(call: Finding | InFlight | Bar) -> str:
    return " on ".join(filter(None, (call.model, call.provider)))
