"""Events to runs, calls and attempts. Knows no file format.

Columns count the healthy bulk and pick the suspects (`suspects`); only those are rebuilt line by line (`builder`).
"""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from killtrace.events import POSITION, SCHEMA, Channel, Events, Kind, of_own_windows, rows, table
from killtrace.timeline.builder import Builder
from killtrace.timeline.console import with_details, without_repeats, without_supervisors_interrupts
from killtrace.timeline.endings import fold, with_probes
from killtrace.timeline.model import Run, SideCall
from killtrace.timeline.sidecalls import side_timeouts
from killtrace.timeline.streaks import shortened
from killtrace.timeline.suspects import number_runs, select_suspects, summarise_runs


class Timeline(NamedTuple):
    outline: pl.DataFrame
    """The outline's events, each with its `run` where it is tagged."""
    every_run: pl.DataFrame
    suspects: list[Run]
    side_calls: list[SideCall]


def build_timeline(events: Events, budget_s: float | None, in_full: pl.Expr, *, every_call: bool) -> Timeline:
    """Runs longer than the budget, and those of `every_run` that `in_full` selects, are rebuilt whole.

    Without `every_call`, the rebuilt runs lack the healthy calls and tools that no verdict depends on.
    """
    outline = number_runs(events.outline)
    starts = events.detailed(outline.filter(pl.col("kind") == Kind.JOB_START), "job", "job_name")
    names = dict(starts.select("job", "job_name").unique(maintain_order=True).rows())
    every_run = summarise_runs(outline, names)
    whole = pl.col("budgeted") | (pl.col("span") > budget_s if budget_s else False)
    chosen, windows = select_suspects(outline, every_run, whole | in_full)
    # A request of a run that is not being rebuilt would open a run that nothing closes.
    routine = of_own_windows(events.routine(windows), windows)
    chosen = table([events.detailed(chosen)[SCHEMA.names()], routine]).sort(POSITION, maintain_order=True)
    lines, kinds = rows(chosen if every_call else shortened(chosen)), set(chosen["kind"].unique())
    # Most logs need only the folding, and each further step is a pass over every line.
    has_console = Kind.ERROR_DETAIL in kinds or Channel.STATUS in chosen["channel"].unique()
    story = fold(with_details(without_supervisors_interrupts(lines)) if has_console else lines)
    story = with_probes(story) if Kind.PROBE in kinds else story
    runs = Builder(names).build(without_repeats(story) if has_console else story)
    return Timeline(outline, every_run, runs, side_timeouts(lines) if Kind.SIDE_ERROR in kinds else [])
