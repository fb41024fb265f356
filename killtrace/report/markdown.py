"""`killtrace analyze --format markdown`: the report to post in public."""

from __future__ import annotations

import re
from collections.abc import Iterator

from killtrace.diagnose.problems import Digest, Problem
from killtrace.privacy import public_text
from killtrace.report import words
from killtrace.text import inert

_IN_FULL, _MOST_EVIDENCE = 10, 8
# Markup, and what GitHub would turn into a mention or a link to an issue.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~$&!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_MENTION = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=//)")


def as_markdown(report: Digest) -> str:
    return public_text("\n".join(_lines(report))) + "\n"


def plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _MENTION.sub("\u200b", _ACTIVE.sub(r"\\\g<0>", inert(public_text(text))))


def _lines(report: Digest) -> Iterator[str]:
    found = report.problems
    yield from ("## killtrace report", "", plain(words.headline(report, found)))
    if clear := words.all_clear(report, found):
        yield from ("", plain(clear))
    full = [problem for problem in found if problem.example.severity != "note"][:_IN_FULL]
    for problem in full:
        yield from problem_section(problem)
    rest = [f"{one.label} {one.subject} · {one.when}: {one.example.summary}" for one in found[len(full) :]]
    yield from section("Other findings", rest)
    yield from section("In flight", [words.waiting(call) for call in report.in_flight if not call.hung])
    yield from section("Settings", [warning.sentence for warning in report.config_warnings])
    releases = [f"{words.release_and_source(home)}." for home in report.homes]
    skipped = [f"Skipped {text}" for text, _ in words.files_skipped(report.skipped)]
    yield from section("Input", [*releases, f"Read {words.files_read(report)}", *skipped, *report.notes])


def problem_section(problem: Problem) -> Iterator[str]:
    finding = problem.example
    yield from ("", f"### {plain(f'{problem.label} {problem.subject}')}", "", plain(finding.summary), "")
    yield "- " + plain(" · ".join(filter(None, (problem.when, f"confidence {finding.confidence}"))))
    if why := words.arithmetic(finding):
        yield f"- **{plain(why[0].capitalize())}:** {plain(why[1])}"
    yield from fenced("text", [f"{words.place(line)}  {line.text}" for line in finding.evidence[:_MOST_EVIDENCE]])
    fix = finding.fix
    if advice := " ".join([finding.advice, *([fix.summary, *fix.notes] if fix else [])]):
        yield from ("", f"**Fix:** {plain(advice)}")
    if fix:
        yield from fenced("diff", fix.diff.splitlines())


def section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from ("", f"### {title}", "", *(f"- {plain(item)}" for item in items[:50]))


def fenced(language: str, lines: list[str]) -> Iterator[str]:
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    yield from ("", fence + language, *map(inert, lines), fence)
