"""The sentences that every format shares."""

from __future__ import annotations

from collections.abc import Iterable

from killtrace.clock import spoken
from killtrace.diagnose.problems import Digest, Problem, route
from killtrace.diagnose.results import NO_MATCH, Evidence, Finding, HomeSummary, InFlight, Report, Skipped
from killtrace.text import count, duration, first_few, located, seconds


def place(evidence: Evidence) -> str:
    return located(evidence.file, evidence.line)


def release(home: HomeSummary) -> str:
    return f"Hermes {home.hermes_version or home.possible_versions}"


def release_and_source(home: HomeSummary) -> str:
    said = f"{release(home)}, from {home.hermes_version_source}"
    if home.hermes_version or home.possible_versions == home.assumed_version:
        return said
    return f"{said}. The limits are those of {home.assumed_version}, unless you pass --hermes-version"


def headline(report: Report | Digest, found: list[Problem]) -> str:
    summary = report.summary
    serious = sum(problem.example.severity != "note" for problem in found)
    first, last = spoken(summary.first), spoken(summary.last)
    calls = count(summary.completed_calls, "completed call")
    parts = (
        release(report.homes[0]) if len(report.homes) == 1 else count(len(report.homes), "input"),
        f"{calls} in {count(summary.turns, 'turn')}" if summary.turns else summary.completed_calls and calls,
        first if first == last else f"{first} to {last[-5:] if first[:-5] == last[:-5] else last}",
        serious
        and count(serious, "problem") + (f", {duration(summary.time_lost_s)} lost" if summary.time_lost_s else ""),
    )
    return " · ".join(str(part) for part in parts if part)


def all_clear(report: Report | Digest, found: list[Problem]) -> str | None:
    """What to say when nothing was killed; None if something was."""
    summary = report.summary
    if any(problem.example.severity != "note" for problem in found):
        return None
    if not (summary.completed_calls or found or report.in_flight):
        if NO_MATCH in report.notes:
            return NO_MATCH
        return "Cannot tell: no call is shown to have ended, well or badly."
    said = ["No timer killed a call in this input." if report.has_kills else "No call was killed in this input."]
    if call := summary.slowest_call:
        said.append(
            f"Calls took {duration(summary.model_s)} in all; the slowest, on {call.name}, {duration(call.seconds)}."
        )
    if (failed := sum(problem.time_lost_s for problem in found)) >= 1:
        said.append(f"Failed or interrupted attempts took {duration(failed)}.")
    if summary.between_calls_s >= 1:
        tool = summary.slowest_tool
        longest = f", where {tool.name} took {duration(tool.seconds)}" if tool and tool.seconds >= 1 else ""
        said.append(f"Between calls, mostly in tools, turns spent {duration(summary.between_calls_s)}{longest}.")
    return " ".join(said)


def arithmetic(finding: Finding) -> tuple[str, str] | None:
    """A question such as `why 180 s`, and its answer."""
    if not finding.steps:
        return None
    logged, recomputed = finding.logged_threshold_s, finding.recomputed_threshold_s
    limit = recomputed if logged is None else logged
    steps = " → ".join(finding.steps)
    if finding.mismatch:
        steps += f". {finding.mismatch}"
    elif logged is not None:
        steps += " → matches the log"
    elif recomputed is None:
        steps += " (Hermes's defaults: no config was given)"
    return "why" if limit is None else f"why {seconds(limit)}", steps


def waiting(call: InFlight) -> str:
    who = f"job {call.job_name or call.job}" if call.job else call.session or "a session"
    state = "" if call.silent_s is None else f", silent for {duration(call.silent_s)}"
    if call.alive:
        deadline = "its heartbeat shows that it is alive"
    elif call.watchdog is None or call.due_in_s is None:
        deadline = f"{call.watchdog} is armed" if call.watchdog else "no timer is armed"
    elif call.due_in_s >= 0:
        deadline = f"{call.watchdog} fires in {duration(call.due_in_s)} if it stays silent"
    else:
        deadline = f"{call.watchdog} would have fired {duration(-call.due_in_s)} ago unless output is arriving"
    return f"{who}, call {call.call}{f' to {route(call)}' if route(call) else ''}{state}; {deadline}."


def files_read(report: Report | Digest, most: int = 6) -> str:
    names = [one.file + (f" ({count(one.lines, 'line')})" if one.lines else "") for one in report.read]
    return first_few(names, most)


def files_skipped(skipped: Iterable[Skipped], most: int = 4) -> list[tuple[str, bool]]:
    """A line for each cause, and whether it kept a file from being read."""
    by_cause: dict[tuple[str, bool], list[str]] = {}
    for one in skipped:
        by_cause.setdefault((one.cause, one.unreadable), []).append(one.file)
    return [(f"{first_few(files, most)}: {cause}", unreadable) for (cause, unreadable), files in by_cause.items()]
