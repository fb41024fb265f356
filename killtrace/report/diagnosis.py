"""`killtrace analyze` for the terminal."""

from __future__ import annotations

from rich.console import Console
from rich.text import Text

from killtrace.diagnose.problems import Digest, Problem
from killtrace.diagnose.results import NO_MATCH, AttemptSummary, Finding
from killtrace.report import words
from killtrace.report.page import SEVERITY_STYLES, Page, add_fix, add_warnings
from killtrace.text import count, duration, inert

_IN_FULL, _MOST_LINES, _MOST_ATTEMPTS, _MOST_EVIDENCE = 6, 12, 5, 4


def print_report(terminal: Console, report: Digest) -> None:
    page, found = Page(terminal.width), report.problems
    # No-break spaces keep each part of the headline on one line.
    page.add(" · ".join(part.replace(" ", "\xa0") for part in words.headline(report, found).split(" · ")), "bold")
    if clear := words.all_clear(report, found):
        page.gap()
        page.add(clear)
    full = [problem for problem in found if problem.example.severity != "note"][:_IN_FULL] or found[: len(found) == 1]
    shown: set[object] = set()
    for problem in full:
        add_problem(page, problem, shown)
    _briefly(page, found[len(full) :])
    _in_flight(page, report)
    add_warnings(page, report.config_warnings, "config")
    page.gap()
    _provenance(page, report)
    page.print(terminal)


def add_problem(page: Page, problem: Problem, shown: set[object]) -> None:
    """Two verdicts on one incident share its arithmetic, evidence and fix, which `shown` keeps from repeating."""

    def new(part: object) -> bool:
        fresh = part not in shown
        shown.add(part)
        return fresh

    finding = problem.example
    page.gap()
    page.add(f"{problem.label} {problem.subject}", SEVERITY_STYLES[finding.severity])
    page.add(
        " · ".join(filter(None, (problem.when, finding.session, f"confidence {finding.confidence}"))), "dim", head="  "
    )
    page.add(finding.summary, head="  ")
    if finding.attempts[1:] and new((finding.session, *finding.attempts)):
        page.gap()
        _waterfall(page, finding)
    page.gap()
    if (why := words.arithmetic(finding)) and new((finding.session, why)):
        page.row(*why)
    evidence = [line for line in finding.evidence if new(line)] or finding.evidence[:1]
    # The first line names the killer, and the last says how the call ended.
    cited = evidence if len(evidence) <= _MOST_EVIDENCE else [*evidence[: _MOST_EVIDENCE - 1], evidence[-1]]
    for index, line in enumerate(cited):
        page.row("" if index else "evidence", f"{words.place(line)}  {line.text}")
    if finding.advice:
        page.row("fix", finding.advice)
    if finding.fix and new(finding.fix.diff):
        add_fix(page, finding.fix)
    elif finding.fix:
        page.row("", "The change above does this.")


def _waterfall(page: Page, finding: Finding) -> None:
    attempts = finding.attempts[-_MOST_ATTEMPTS:]
    if earlier := len(finding.attempts) - len(attempts):
        page.add(count(earlier, "earlier attempt"), "dim", head="  ")
    scale = max(page.width - 48, 10) / (sum(attempt.seconds or 0 for attempt in attempts) or 1)
    offset = 0
    for attempt in attempts:
        length = round((attempt.seconds or 0) * scale)
        start = ("~" if attempt.start_inferred else " ") + attempt.start[-8:] if attempt.start else ""
        bar = f"{' ' * offset}{'━' * max(length, 1)} {_result(attempt)}"
        page.lines.append(Text.assemble((f" {start:<9}  ", "dim"), (inert(bar), "red" if attempt.killer else "green")))
        offset += length


def _result(attempt: AttemptSummary) -> str:
    took = "" if attempt.seconds is None else f"{duration(attempt.seconds)} "
    return took + ("✓" if attempt.outcome == "completed" else f"✗ {attempt.killer}" if attempt.killer else "no answer")


def _briefly(page: Page, rest: list[Problem]) -> None:
    if rest:
        page.gap()
    for problem in rest[:_MOST_LINES]:
        finding = problem.example
        about = " · ".join(filter(None, (problem.subject, problem.when)))
        page.add(
            f"{problem.label} {about}{': ' if about else ''}{finding.summary}",
            SEVERITY_STYLES[finding.severity].removeprefix("bold "),
            hang=2,
        )
    if more := len(rest[_MOST_LINES:]):
        page.add(
            f"and {more:,} more: narrow it with --since, --session or --job, or see all with --format json.", "dim"
        )


def _in_flight(page: Page, report: Digest) -> None:
    calls = [call for call in report.in_flight if not call.hung]
    if calls:
        page.gap()
    for call in calls[-_MOST_ATTEMPTS:]:
        page.add(words.waiting(call), "cyan", head="in flight: ")
    if more := len(calls[:-_MOST_ATTEMPTS]):
        page.add(f"and {more:,} more", "cyan", head="in flight: ")


def _provenance(page: Page, report: Digest) -> None:
    for note in [note for note in report.notes if note != NO_MATCH][:_MOST_LINES]:
        page.add(note, head="note: ")
    for home in report.homes[:_MOST_ATTEMPTS]:
        page.add(
            f"{f'{home.home}: ' if home.home else ''}{words.release_and_source(home)}",
            "dim",
            head="release: ",
        )
    page.add(words.files_read(report), "dim", head="read: ")
    for text, unreadable in words.files_skipped(report.skipped):
        page.add(text, "red" if unreadable else "dim", head="not read: " if unreadable else "skipped: ")
