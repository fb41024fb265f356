"""`killtrace.illustrate`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from killtrace.api.studies import PathLike, Paths, Progress, read_studies
from killtrace.clock import Moment
from killtrace.diagnose.drawing.charts import durations, kill_history
from killtrace.diagnose.drawing.picks import Picks, draw
from killtrace.diagnose.drawing.results import IllustratedReport
from killtrace.diagnose.results import Finding
from killtrace.diagnose.study import Options
from killtrace.diagnose.summary import build_report
from killtrace.privacy import scrubbed

_MOST_BARS, _MOST_MODELS, _LATEST = 14, 12, 50


def illustrate(
    paths: Paths = (),
    *,
    hermes_version: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    session: str | None = None,
    job: str | None = None,
    rules: Iterable[PathLike] = (),
    raw: bool = False,
    progress: Progress | None = None,
    choose: Callable[[Sequence[Finding]], Iterable[Finding]] = lambda findings: findings[-_LATEST:],
) -> IllustratedReport:
    """The report of `killtrace.analyze`, with waterfalls and charts, from one reading of the input.

    `choose` is given the findings, and returns those that get a waterfall: by default the latest 50.
    """
    options = Options(hermes_version, run_budget, now, since, until, session, job, raw)
    inputs, studies = read_studies(paths, options, rules, progress)
    report = build_report(studies, inputs.skipped)
    homes = [Picks(study) for study in studies]
    drawable = {id(match.finding): (pick, match) for home in homes for match, pick in home.of_match.items()}
    chosen = set(map(id, choose(report.findings)))
    wanted = {index: drawable[id(one)] for index, one in enumerate(report.findings) if id(one) in chosen}
    waterfalls = draw(list(wanted.values()), _MOST_BARS)
    latest = None if wanted else max((p for home in homes for p in home.first(1)), key=lambda p: p.rank, default=None)
    charts, other_models = durations(studies, _MOST_MODELS)
    result = IllustratedReport(
        report=report,
        raw=raw,
        waterfalls=dict(zip(wanted, waterfalls, strict=True)),
        latest_run=draw([(latest, None)], _MOST_BARS)[0] if latest else None,
        durations=charts,
        other_models=other_models,
        kills=kill_history(report),
    )
    return result if raw else scrubbed(result, inputs.secrets)
