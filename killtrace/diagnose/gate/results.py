"""What the gate returns. These models are the JSON contract of `killtrace check`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from killtrace.diagnose.gate.policy import Policy
from killtrace.diagnose.results import Evidence, Finding, InFlight, Skipped
from killtrace.model import Model
from killtrace.text import count, inert, located

Status = Literal["fails", "accepted", "excepted", "tolerated", "ignored"]

_MOST_LINES = 10


class Ruling(Model):
    """What the policy makes of one finding."""

    status: Status = Field(
        description="fails; accepted: in the baseline; excepted: by an exception for its model; "
        "tolerated: within max-kills and max-time-lost; ignored: outside fail-on, or under min-confidence."
    )
    reason: str | None = Field(description="Why it does not fail; for a failure, the maximum that was exceeded.")
    fingerprint: str = Field(description="The same after the log is rotated, renamed or moved.")
    finding: Finding = Field(description="As `killtrace analyze` reports it, or one of the gate's own verdicts.")

    @property
    def sentence(self) -> str:
        """Of a failure: what happened, and how sure that is."""
        doubt = None if self.finding.confidence == "high" else f"Confidence {self.finding.confidence}."
        return " ".join(filter(None, (self.finding.summary, doubt, self.reason)))


class CheckedInput(Model):
    """One home, recording or other file, judged apart from the rest."""

    name: str = Field(description="Its path.")
    passed: bool = Field(description="No finding of it fails.")
    calls: int = Field(description="The provider calls that it shows, however they ended.")
    kills: int = Field(description="The killed attempts that count towards max-kills.")
    time_lost_s: float = Field(description="The time that counts towards max-time-lost.")
    rulings: list[Ruling] = Field(description="One per finding, in time order.")
    in_flight: list[InFlight] = Field(description="Calls that were still out, and too young to be called hung.")
    notes: list[str] = Field(description="What the input cannot show, and what would show it.")

    @property
    def failures(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.status == "fails"]


class Unjudged(Model):
    """A part of the input that keeps the gate from passing, because it could not be judged."""

    path: str = Field(description="A file, a folder or a home.")
    kind: Literal["unreadable", "no-calls"] = Field(description="It could not be read, or it shows no provider call.")
    cause: str = Field(description="In words.")


class BaselineUse(Model):
    file: str = Field(description="Its path.")
    updated: bool = Field(description="This run wrote it.")
    entries: int = Field(description="The entries that it now holds.")
    added: int = Field(description="The entries that this run added.")
    gone: int = Field(description="The entries that matched no finding. An update removes them.")


class CheckResult(Model):
    """True if the gate passed. As a string, it says why not."""

    schema_version: Literal[1] = Field(default=1, description="Of this format.")
    passed: bool = Field(description="Every input was judged, and no finding fails.")
    root: str = Field(description="What goes before an evidence's `file` to make its path; often empty.")
    inputs: list[CheckedInput] = Field(description="By name.")
    errors: list[Unjudged] = Field(description="What could not be judged.")
    policy: Policy = Field(description="As applied: the file's, with the options over it.")
    policy_file: str | None = Field(description="Null if there is none.")
    baseline: BaselineUse | None = Field(description="Null if there is none.")
    verdicts: dict[str, str] = Field(description="The meaning of each verdict that was found.")
    notes: list[str] = Field(description="About the policy and the proposed settings.")
    skipped: list[Skipped] = Field(description="Other files that were found and not judged, by path.")

    @property
    def failures(self) -> list[Finding]:
        """The findings that fail the gate, input by input."""
        return [ruling.finding for one in self.inputs for ruling in one.failures]

    @property
    def headline(self) -> str:
        failed, total = sum(not one.passed for one in self.inputs), len(self.inputs)
        parts = (
            failed
            and count(len(self.failures), "failure") + (f" in {failed:,} of {total:,} inputs" if total > 1 else ""),
            self.errors and f"{count(len(self.errors), 'path')} could not be judged",
            f"{count(sum(one.calls for one in self.inputs), 'call')} checked"
            + (f" in {total:,} inputs" if total > 1 and not failed else ""),
        )
        return f"check {'passed' if self.passed else 'failed'}: " + "; ".join(str(part) for part in parts if part)

    def path_of(self, evidence: Evidence) -> str:
        return self.root + evidence.file

    def place_of(self, evidence: Evidence) -> str:
        return located(self.path_of(evidence), evidence.line)

    def assert_passed(self) -> None:
        """Raises AssertionError with each failure, its place and its fix."""
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        verdicts = ", ".join(dict.fromkeys(finding.verdict for finding in self.failures))
        return f"<{self.headline}{f' ({verdicts})' if verdicts else ''}>"

    def __str__(self) -> str:
        return "\n".join(map(inert, self._lines()))

    def _lines(self) -> Iterator[str]:
        yield self.headline
        yield from (f"{error.path}: {error.cause}" for error in self.errors[:_MOST_LINES])
        failures = [ruling for one in self.inputs for ruling in one.failures]
        for ruling in failures[:_MOST_LINES]:
            finding = ruling.finding
            yield f"{self.place_of(finding.evidence[0])}: {finding.verdict}: {ruling.sentence}"
            if finding.advice:
                yield f"  fix: {finding.advice}"
            yield from (f"    {line}" for line in (finding.fix.diff.splitlines() if finding.fix else ()))
        if more := len(failures[_MOST_LINES:]):
            yield f"and {more:,} more"
