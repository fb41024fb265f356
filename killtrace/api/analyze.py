"""`killtrace.analyze`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from killtrace.api.studies import PathLike, Paths, Progress, read_studies
from killtrace.clock import Moment
from killtrace.diagnose.problems import Digest
from killtrace.diagnose.results import Report
from killtrace.diagnose.study import Options
from killtrace.diagnose.summary import build_digest, build_report
from killtrace.privacy import scrubbed


def analyze(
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
) -> Report:
    """Says what killed each call in these homes, logs, pastes, traces or archives; with no path, in your own home.

    The options are those of `killtrace analyze`. Raises `InputError` if nothing can be read, and `NothingRecognised`
    if nothing is Hermes's. A file that cannot be read beside others that can is listed in `Report.skipped`.
    """
    options = Options(hermes_version, run_budget, now, since, until, session, job, raw, every_call=False)
    inputs, studies = read_studies(paths, options, rules, progress)
    report = build_report(studies, inputs.skipped)
    return report if raw else scrubbed(report, inputs.secrets)


def digest(paths: Paths, *, rules: Iterable[PathLike] = (), progress: Progress | None = None, **choices: Any) -> Digest:
    """What the terminal and Markdown show of `analyze`, whose options it takes."""
    options = Options(**choices, every_call=False)
    inputs, studies = read_studies(paths, options, rules, progress)
    result = build_digest(studies, inputs.skipped)
    return result if options.raw else scrubbed(result, inputs.secrets)
