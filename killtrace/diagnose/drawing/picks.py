"""Chooses the runs to draw, and rebuilds them whole: a study keeps a run's tools only around its trouble."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest
from itertools import pairwise

import polars as pl

from killtrace.clock import to_datetime
from killtrace.diagnose.drawing.results import Waterfall
from killtrace.diagnose.drawing.waterfall import Drawing
from killtrace.diagnose.findings import Match
from killtrace.diagnose.study import Study
from killtrace.diagnose.subjects import Subject
from killtrace.events import Event, rows, within
from killtrace.timeline.endings import ECHO_S
from killtrace.timeline.model import Outcome, Run

_SAME_TURN_S, _SAME_UNNAMED_TURN_S = 3600.0, 120.0
_POSITION = {"source": pl.Int64(), "line": pl.Int64(), "order": pl.Float64()}


@dataclass(eq=False)
class Pick:
    study: Study
    run: Run
    """For a run that the study did not rebuild, only its name and its first and last lines."""
    matches: list[Match] = field(default_factory=list)
    part: bool = False
    """The run is an episode, or a lone side call: there is no more of it to rebuild."""

    @property
    def rank(self) -> tuple[int, float]:
        trouble = max((1 if match.severity == "note" else 2 for match in self.matches), default=0)
        return trouble, self.run.last.order


class Picks:
    """The runs of one study. A side call outside any known run is a run of its own."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._picks: list[Pick] = []
        self._of_session: dict[str | None, list[Pick]] = {}
        owners: dict[object, Pick] = {}
        for run in (run for run in study.runs if run.calls or run.supervisor or run.started or run.budget_notice):
            for episode in _episodes(run):
                self._picks.append(pick := Pick(study, episode, part=episode is not run))
                self._of_session.setdefault(run.session, []).append(pick)
                owners |= dict.fromkeys((run, *episode.calls), pick)
        ends = [(line.source, line.line, line.order) for run in study.runs for line in (run.first, run.last)]
        rebuilt = study.outline.join(
            pl.DataFrame(ends, schema=_POSITION, orient="row"), on=list(_POSITION), how="semi", nulls_equal=True
        )
        self._bulk = study.every_run.join(rebuilt, on="run", how="anti")
        self.of_match: dict[Match, Pick] = {}
        for match in study.matches:
            subject = match.subjects[-1]
            pick = owners.get(subject.call or subject.run or subject) or self._around(subject)
            self.of_match[match] = owners[subject] = pick
            pick.matches.append(match)

    def __len__(self) -> int:
        return len(self._picks) + self._bulk.height

    @property
    def troubled(self) -> int:
        return sum(bool(pick.matches) for pick in self._picks)

    def first(self, most: int) -> list[Pick]:
        """The troubled ones first, each kind latest first."""
        picks = [*reversed(self._picks), *self._outlined(self._bulk.top_k(most, by="last"))]
        return nlargest(most, picks, key=lambda pick: pick.rank)

    def _outlined(self, runs: pl.DataFrame) -> Iterator[Pick]:
        outlined = self._study.outline.join(runs, on="run", how="semi", maintain_order="left")
        lines = self._study.input.events.detailed(outlined).partition_by("run", as_dict=True)
        for number, job, job_name in runs.select("run", "job", "job_name").iter_rows():
            first, last = rows(lines[number,][[0, -1]])
            yield Pick(self._study, Run(first.session, first, last, first.t, job=job, job_name=job_name))

    def _around(self, side_call: Subject) -> Pick:
        line = side_call.lines[0]
        picks = self._of_session.get(line.session, []) if line.session else []
        begun = bisect_right(picks, line.order, key=lambda pick: pick.run.first.order)
        if begun and line.order <= picks[begun - 1].run.last.order:
            return picks[begun - 1]
        start = line.t and line.t - (side_call.facts.age_s or 0)
        self._picks.append(Pick(self._study, Run(line.session, line, line, start, outcome=Outcome.UNKNOWN), part=True))
        return self._picks[-1]


def _episodes(run: Run) -> list[Run]:
    """Where only failures are shown, as in errors.log, one run gathers those of many turns. Time tells them apart."""
    if run.started or run.budget_notice or run.answers or not all(one.attempts[-1].lines for one in run.calls):
        return [run]
    apart = _SAME_TURN_S if run.session else _SAME_UNNAMED_TURN_S
    groups = [run.calls[:1]]
    for earlier, call in pairwise(run.calls):
        end, start = earlier.attempts[-1].end, call.attempts[0].start or call.attempts[0].end
        if end is not None and start is not None and not -ECHO_S <= start - end <= apart:
            groups.append([])
        groups[-1].append(call)
    if not groups[1:]:
        return [run]
    firsts = [calls[0].attempts[0] for calls in groups]
    runs = [
        replace(run, calls=calls, tools=[], first=first.lines[0], start=first.start or first.end)
        for calls, first in zip(groups, firsts, strict=True)
    ]
    for earlier_run in runs[:-1]:
        earlier_run.last, earlier_run.outcome = earlier_run.calls[-1].attempts[-1].lines[0], Outcome.UNKNOWN
        earlier_run.supervisor = None
    return runs


def draw(wanted: Sequence[tuple[Pick, Match | None]], most: int | None) -> list[Waterfall]:
    """A waterfall for each run, which keeps the call of the given finding in view."""
    drawings: dict[Pick, Drawing] = {}
    for study in {pick.study for pick, _ in wanted}:
        picks = {pick for pick, _ in wanted if pick.study is study}
        whole = _in_full(study, [pick.run for pick in picks if not pick.part])
        runs = {line: run for run in whole.runs for line in _landmarks(run)}
        for pick in picks:
            run = None if pick.part else runs.get(pick.run.first) or runs.get(pick.run.last)
            sides = list(dict.fromkeys(one for match in pick.matches for one in match.subjects if one.run is None))
            drawings[pick] = Drawing(whole, run, sides) if run else Drawing(study, pick.run, sides)
    return [drawings[pick].waterfall(most, _calls_of(match, drawings[pick].run)) for pick, match in wanted]


def _in_full(study: Study, runs: Sequence[Run]) -> Study:
    """A run's session may be renamed on the way, so it can be several rows of `every_run`."""
    sessions = {line.session for run in runs for line in _landmarks(run) if line.session}
    windows = pl.DataFrame([(run.first.order, run.last.order) for run in runs], schema=["start", "end"], orient="row")
    chosen = pl.col("session").is_in(list(sessions)) & within(windows, pl.col("first"), pl.col("last"))
    if study.every_run.filter(chosen).is_empty():
        return study
    # The present moves on, and both studies must judge a silence at one moment.
    options = replace(study.options, now=to_datetime(study.now)) if study.live and study.now else study.options
    return Study(study.input, study.verdicts, options, chosen)


def _calls_of(match: Match | None, run: Run) -> set[object]:
    """The finding's call, in a run that was rebuilt since."""
    lines = {subject.lines[0] for subject in (match.subjects if match else ())}
    return {call for call in run.calls for one in call.attempts if one.lines and one.lines[0] in lines}


def _landmarks(run: Run) -> Iterator[Event]:
    yield from (call.answer for call in run.calls if call.answer)
    yield from (run.first, run.last)
