"""`killtrace check` for a terminal or a job's log. The other formats take their words from here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from rich.console import Console
from rich.text import Text

from killtrace.clock import spoken
from killtrace.diagnose.gate.results import BaselineUse, CheckedInput, CheckResult, Ruling
from killtrace.diagnose.problems import Problem, grouped, route
from killtrace.diagnose.results import Finding
from killtrace.report import words
from killtrace.report.page import Page, add_fix
from killtrace.text import count, first_few, inert

_IN_FULL, _MOST_FAILURES, _MOST_LINES = 3, 50, 8
_FILE_WIDTH = 100


@dataclass
class Block:
    """Failures of one verdict that one fix mends, in whichever inputs they are."""

    label: str
    example: Finding
    rulings: list[Ruling] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.label} {route(self.example)}".rstrip()


def blocks(inputs: Iterable[CheckedInput]) -> list[Block]:
    """The worst first."""
    merged: dict[object, Block] = {}
    for one in inputs:
        rulings = {id(ruling.finding): ruling for ruling in one.failures}
        for findings in grouped(ruling.finding for ruling in rulings.values()):
            problem = Problem.of(findings)
            example = problem.example
            key = (problem.label, route(example), example.advice, example.fix and example.fix.diff)
            block = merged.setdefault(key, Block(problem.label, example))
            block.rulings += [rulings[id(finding)] for finding in findings]
    return sorted(merged.values(), key=lambda block: (block.example.severity != "error", block.example.priority))


def remedy(finding: Finding) -> list[str]:
    """The advice, and under it the edit."""
    fix = finding.fix
    edit = [*fix.diff.splitlines(), " ".join([fix.summary, *fix.notes])] if fix else []
    return [finding.advice, *edit] if finding.advice else edit


def remarks(result: CheckResult) -> Iterator[tuple[str, str]]:
    """All but the failures, each under a word."""
    yield from (("let pass", line) for line in let_pass(result.inputs))
    calls = [words.waiting(call) for one in result.inputs for call in one.in_flight]
    yield from (("in flight", line) for line in _few(calls))
    noted: dict[str, list[str]] = {}
    for one in result.inputs:
        for note in one.notes:
            noted.setdefault(note, []).append(one.name)
    notes = [note if len(result.inputs) == 1 else f"{first_few(names, 1)}: {note}" for note, names in noted.items()]
    yield from (("note", line) for line in (*_few(notes), *result.notes))
    if result.skipped:
        yield "skipped", f"{first_few([one.file for one in result.skipped], 1)}, with no provider call"
    if result.policy_file:
        yield "policy", result.policy_file
    if result.baseline:
        yield "baseline", _baseline(result.baseline)


def let_pass(inputs: Iterable[CheckedInput]) -> list[str]:
    tally = Counter(
        (ruling.status == "excepted", ruling.reason, ruling.finding.verdict)
        for one in inputs
        for ruling in one.rulings
        if ruling.status != "fails"
    )
    by_reason: dict[str, list[str]] = {}
    for (excepted, reason, verdict), number in tally.items():
        by_reason.setdefault(f"by exception: {reason}" if excepted else str(reason), []).append(f"{number:,} {verdict}")
    return [f"{', '.join(verdicts)} ({reason})" for reason, verdicts in by_reason.items()]


def print_result(terminal: Console, result: CheckResult) -> None:
    page = Page(terminal.width, name_width=5)
    _add_failures(page, result, result.inputs, wrap=terminal.is_terminal)
    for line in _few([f"{error.path}: {error.cause}" for error in result.errors], _MOST_FAILURES):
        page.add(line, "red", head="not judged: ")
    for word, text in remarks(result):
        page.add(text, "cyan" if word == "in flight" else "dim", head=f"{word}: ", hang=2)
    page.add(result.headline, "bold green" if result.passed else "bold red")
    page.print(terminal)


def failures_as_text(result: CheckResult, one: CheckedInput) -> str:
    page = Page(_FILE_WIDTH, name_width=5)
    _add_failures(page, result, [one], wrap=False)
    return "\n".join(line.plain for line in page.lines)


def _add_failures(page: Page, result: CheckResult, inputs: Iterable[CheckedInput], *, wrap: bool) -> None:
    """In a job's log each failure stays on one line, where a search finds all of it."""
    for block in blocks(inputs):
        page.add(block.title, "bold red" if block.example.severity == "error" else "bold yellow")
        for index, ruling in enumerate(block.rulings[:_MOST_FAILURES]):
            finding = ruling.finding
            job = finding.job and f"job {finding.job_name or finding.job}"
            where = " · ".join(filter(None, (result.place_of(finding.evidence[0]), spoken(finding.time), job)))
            said = ruling.sentence if index < _IN_FULL else finding.summary.split(". ")[0].rstrip(".") + "."
            if wrap:
                page.add(f"{where} · {said}", head="  ", hang=4)
            else:
                page.lines.append(Text(inert(f"  {where} · {said}")))
        if more := len(block.rulings[_MOST_FAILURES:]):
            page.add(f"and {more:,} more; --format json lists them all.", "dim", head="  ")
        if block.example.advice:
            page.row("fix", block.example.advice)
        if block.example.fix:
            add_fix(page, block.example.fix)
        page.gap()


def _baseline(use: BaselineUse) -> str:
    entries = count(use.entries, "entry", "entries")
    if use.updated:
        return f"wrote {use.file}: {entries}, {use.added:,} added, {use.gone:,} removed"
    return f"{use.file}, {entries}" + (f"; {use.gone:,} matched nothing" if use.gone else "")


def _few(lines: Sequence[str], most: int = _MOST_LINES) -> list[str]:
    return [*lines[:most], *([f"and {len(lines) - most:,} more"] if lines[most:] else [])]
