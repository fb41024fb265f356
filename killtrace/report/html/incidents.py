"""Which incidents the page draws, so that its size does not grow with the log's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from killtrace.diagnose.drawing.results import IllustratedReport, Waterfall
from killtrace.diagnose.problems import Problem, grouped
from killtrace.diagnose.results import Finding

_MOST_PROBLEMS, _MOST_INCIDENTS, _MOST_OF_ONE_PROBLEM, _MOST_OPEN = 30, 60, 10, 6


@dataclass(frozen=True)
class Section:
    anchor: str
    problem: Problem
    open: bool
    run: Waterfall | None
    """That of the problem's example."""
    drawn_in: Section | None
    """An earlier section with the same waterfall."""
    fixed_in: Section | None
    others: list[tuple[Finding, Waterfall]]
    """Latest first."""

    @property
    def left_out(self) -> int:
        return self.problem.incidents - 1 - len(self.others)


def to_draw(findings: Sequence[Finding]) -> list[Finding]:
    """Each problem's example, then the latest other incident of each, and so on."""
    queues = []
    for group in grouped(findings)[:_MOST_PROBLEMS]:
        example = Problem.of(group).example
        latest = [one for one in group[: -_MOST_OF_ONE_PROBLEM - 1 : -1] if one is not example]
        queues.append([example, *latest][:_MOST_OF_ONE_PROBLEM])
    return [one for one in chain.from_iterable(zip_longest(*queues)) if one][:_MOST_INCIDENTS]


def sections(
    found: Sequence[Problem], groups: Sequence[list[Finding]], illustrated: IllustratedReport
) -> list[Section]:
    """`groups` has the findings of each problem."""
    runs = {id(illustrated.report.findings[index]): run for index, run in illustrated.waterfalls.items()}
    made: list[Section] = []
    for number, (problem, group) in enumerate(zip(found[:_MOST_PROBLEMS], groups, strict=False), 1):
        example = problem.example
        run, diff = runs.get(id(example)), example.fix and example.fix.diff
        in_view = [one for one in made if one.open]
        made.append(
            Section(
                f"problem-{number}",
                problem,
                open=number == 1 or (number <= _MOST_OPEN and example.severity != "note"),
                run=run,
                drawn_in=next((one for one in in_view if run and one.run == run), None),
                fixed_in=next((one for one in in_view if (fix := one.problem.example.fix) and fix.diff == diff), None),
                others=[(one, runs[id(one)]) for one in reversed(group) if id(one) in runs and one is not example],
            )
        )
    return made
