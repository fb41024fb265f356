"""`killtrace.draw_run`."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import nlargest

from killtrace.api.studies import PathLike, Paths, Progress, read_studies
from killtrace.clock import Moment
from killtrace.diagnose.drawing.picks import Pick, Picks, draw
from killtrace.diagnose.drawing.results import OtherRun, RunTimeline
from killtrace.diagnose.drawing.waterfall import name_of
from killtrace.diagnose.notes import notes
from killtrace.diagnose.study import Options
from killtrace.errors import InputError
from killtrace.privacy import scrubbed
from killtrace.text import count

_MOST_BARS, _NEXT_RUNS = 30, 3


def draw_run(
    paths: Paths = (),
    *,
    hermes_version: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    session: str | None = None,
    job: str | None = None,
    run: int = 1,
    fold: bool = True,
    rules: Iterable[PathLike] = (),
    progress: Progress | None = None,
) -> RunTimeline:
    """One run as a waterfall: of those that pass the filters, the latest troubled one, or else the latest.

    `run` counts on from there. The other options and the errors are those of `killtrace.analyze`.
    """
    options = Options(hermes_version, run_budget, now, since, until, session, job)
    inputs, studies = read_studies(paths, options, rules, progress)
    homes = [Picks(study) for study in studies]
    total = sum(map(len, homes))
    if not 1 <= run <= max(total, 1):
        raise InputError(f"--run {run}: there {'is' if total == 1 else 'are'} {count(total, 'run')} to choose from")
    reach = run + _NEXT_RUNS
    ranked = nlargest(reach, (pick for home in homes for pick in home.first(reach)), key=lambda pick: pick.rank)
    pick = ranked[run - 1] if ranked else None
    result = RunTimeline(
        run=draw([(pick, None)], _MOST_BARS if fold else None)[0] if pick else None,
        number=run,
        runs=total,
        troubled_runs=sum(home.troubled for home in homes),
        findings=[match.finding for match in pick.matches] if pick else [],
        next_runs=[_named(other, number) for number, other in enumerate(ranked[run:], run + 1)],
        notes=list(dict.fromkeys(note for study in ([pick.study] if pick else studies) for note in notes(study))),
        skipped=inputs.skipped,
    )
    return scrubbed(result, inputs.secrets)


def _named(pick: Pick, number: int) -> OtherRun:
    verdicts = dict.fromkeys(match.verdict for match in pick.matches)
    return OtherRun(**name_of(pick.study, pick.run), number=number, verdicts=list(verdicts))
