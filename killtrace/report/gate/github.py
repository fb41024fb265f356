"""`killtrace check --format github`: annotations for the job's log, and Markdown for its summary."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from killtrace.clock import spoken
from killtrace.diagnose.gate.results import CheckResult
from killtrace.diagnose.problems import Problem
from killtrace.report.gate.text import Block, blocks, remarks, remedy
from killtrace.report.gate.workspace import in_workspace
from killtrace.report.markdown import plain, problem_section, section
from killtrace.text import inert

# GitHub shows ten error annotations of a step, and refuses a summary of over 1 MiB.
_MOST_ANNOTATIONS, _MOST_BLOCKS, _MOST_ROWS = 10, 25, 20
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def as_annotations(result: CheckResult, workspace: Path) -> str:
    """One failure of each kind comes before the repeats of any."""
    lines = [_annotation(f"{error.path}: {error.cause}", title="killtrace: not judged") for error in result.errors[:3]]
    found = blocks(result.inputs)
    in_turn = [
        (block, block.rulings[turn]) for turn in range(_MOST_ANNOTATIONS) for block in found if block.rulings[turn:]
    ]
    for block, ruling in in_turn[: _MOST_ANNOTATIONS - len(lines)]:
        evidence = ruling.finding.evidence[0]
        lines.append(
            _annotation(
                ruling.sentence,
                *remedy(ruling.finding),
                file=in_workspace(result.path_of(evidence), workspace).as_posix(),
                line=evidence.line,
                title=f"killtrace: {block.title}",
            )
        )
    return "".join(lines)


def as_summary(result: CheckResult) -> str:
    lines, found = [f"## killtrace {plain(result.headline)}"], blocks(result.inputs)
    for block in found[:_MOST_BLOCKS]:
        lines += _block(result, block)
    lines += section("Further failures", [f"{len(block.rulings):,} × {block.title}" for block in found[_MOST_BLOCKS:]])
    lines += section("Not judged", [f"{error.path}: {error.cause}" for error in result.errors])
    lines += section("Remarks", [f"{word}: {text}" for word, text in remarks(result)])
    return "\n".join(lines) + "\n\n"


def _annotation(*lines: str, **properties: str | int | None) -> str:
    named = ",".join(
        f"{name}={inert(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items() if value
    )
    message = "\n".join(map(inert, lines))
    return f"::error {named}::{message.translate(_IN_MESSAGE)}\n"


def _block(result: CheckResult, block: Block) -> Iterator[str]:
    """One failure in full, and a row for each."""
    findings = sorted((ruling.finding for ruling in block.rulings), key=lambda finding: finding.time or "")
    yield from problem_section(Problem.of([finding.model_copy(update={"home": ""}) for finding in findings]))
    yield from ("", "| Where | When | What |", "|---|---|---|")
    for ruling in block.rulings[:_MOST_ROWS]:
        cells = (result.place_of(ruling.finding.evidence[0]), spoken(ruling.finding.time), ruling.sentence)
        yield f"| {' | '.join(map(plain, cells))} |"
    if more := len(block.rulings[_MOST_ROWS:]):
        yield f"| and {more:,} more | | |"
