"""`killtrace watch`: a live view for a terminal, and a line per event for anything else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from killtrace.api.watching.results import CallEnded, CallUpdate, NewFinding, Notice, Status, Tick, Update, WatchedCall
from killtrace.diagnose.problems import Problem
from killtrace.diagnose.results import Finding
from killtrace.report import words
from killtrace.report.diagnosis import add_problem
from killtrace.report.page import Page
from killtrace.text import count, duration, inert

_INFERRED = (
    "An inferred call is read from the log, where a long healthy answer and a killed process are silent too. "
    "`killtrace recorder install` removes the doubt."
)


def status_lines(status: Status) -> Iterator[str]:
    yield _line(status.time, "status", _headline(status))
    for call in status.in_flight:
        yield _line(status.time, "overdue" if call.overdue else "in_flight", _call(call, "Hung:"))
    for finding in status.findings:
        yield _line(status.time, "finding", _finding(finding))
    for note in status.notes:
        yield _line(status.time, "notice", note)


def update_line(update: Update) -> str:
    match update:
        case CallUpdate():
            text = _call(update.call, "Hung:")
        case CallEnded():
            text = _ended(update)
        case NewFinding():
            text = _finding(update.finding) + (f" This replaces {update.replaces}." if update.replaces else "")
        case Notice():
            text = update.text
    return _line(update.time, update.event, text)


def print_status(terminal: Console, status: Status) -> None:
    _print_findings(terminal, status.findings)
    terminal.print(_view(status, terminal.width, None), soft_wrap=True)


def show_live(terminal: Console, ticks: Iterable[Tick]) -> None:
    """Findings scroll by above the view, so that they stay on the screen."""
    shown: Text | None = None
    with Live(console=terminal, auto_refresh=False) as live:
        for status, updates in ticks:
            if shown is None:
                _print_findings(terminal, status.findings)
            for update in updates:
                _print_update(terminal, update)
            view = _view(status, min(terminal.width, Console().width), terminal.height)
            if view != shown:
                live.update(shown := view, refresh=True)


def _print_update(terminal: Console, update: Update) -> None:
    if isinstance(update, NewFinding):
        _print_findings(terminal, [update.finding], update.replaces)
    # The view shows a call's start, and a finding its failure or hang. After an alarm, that it ended is news.
    elif isinstance(update, Notice) or (update.call.overdue and not (update.event == "overdue" and update.call.hung)):
        page = Page(terminal.width)
        page.add(update_line(update).partition("T")[2], "yellow" if update.event == "overdue" else "", hang=2)
        page.gap()
        page.print(terminal)


def _print_findings(terminal: Console, findings: list[Finding], replaces: str | None = None) -> None:
    for finding in findings:
        page = Page(terminal.width)
        add_problem(page, Problem.of([finding]), set())
        if replaces:
            page.add(f"This replaces {replaces}.", head="  ")
        page.lines = [*page.lines[1:], Text()]
        page.print(terminal)


def _view(status: Status, width: int, height: int | None) -> Text:
    page = Page(width)
    page.add(f"{(status.time or '')[-8:]}  {_headline(status)}", "bold")
    for shown, call in enumerate(status.in_flight):
        if height and shown and len(page.lines) > height - 10:
            page.add(f"and {len(status.in_flight) - shown:,} more", head="  ")
            break
        state = "hung" if call.hung else "overdue" if call.overdue else "in flight"
        page.row(state, _call(call), "red" if call.hung else "yellow" if call.overdue else "cyan")
    for note in [*status.notes, *[_INFERRED] * any(not call.recorded for call in status.in_flight)]:
        page.add(note, "dim", head="note: ")
    return Text("\n").join(page.lines)


def _headline(status: Status) -> str:
    calls, overdue = status.in_flight, sum(call.overdue for call in status.in_flight)
    flying = count(len(calls), "call") if calls else "no call"
    return f"{status.home} · {flying} in flight" + (f", {overdue:,} overdue" if overdue else "")


def _call(call: WatchedCall, if_hung: str = "") -> str:
    parts = (
        call.hung and if_hung,
        call.home and f"{call.home}:",
        words.waiting(call),
        call.attempt > 1 and f"Attempt {call.attempt}.",
        call.watchdog and not call.detector_armed and "No silence detector is armed.",
        "(recorded)" if call.recorded else "(inferred)",
    )
    return " ".join(str(part) for part in parts if part)


def _ended(update: CallEnded) -> str:
    call, took = update.call, "" if update.seconds is None else f" after {duration(update.seconds)}"
    how = "no longer in flight" if update.outcome == "unknown" else update.outcome + took
    name = words.waiting(call.model_copy(update={"silent_s": None})).partition(";")[0]
    return ": ".join(filter(None, (call.home, name, how))) + (f" ({update.killer})." if update.killer else ".")


def _finding(finding: Finding) -> str:
    problem = Problem.of([finding])
    about = " · ".join(filter(None, (problem.subject, finding.session, f"confidence {finding.confidence}")))
    return f"{problem.label} {about}: {finding.summary}" + "".join(
        f" ({words.place(line)})" for line in finding.evidence[:1]
    )


def _line(time: str | None, event: str, text: str) -> str:
    return inert(f"{time} {event:<9} {text}")
