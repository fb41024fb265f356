"""`killtrace.tune`."""

from __future__ import annotations

from collections.abc import Iterable

from killtrace.api.studies import PathLike, Paths, Progress, as_rule_dirs, read_inputs, study_all
from killtrace.clock import Moment
from killtrace.diagnose.study import Options
from killtrace.diagnose.tuning.replay import Candidate
from killtrace.diagnose.tuning.results import Tuning
from killtrace.diagnose.tuning.summary import assume_release, build_tuning
from killtrace.privacy import scrubbed


def tune(
    paths: Paths = (),
    *,
    overrides: Iterable[str] = (),
    config: PathLike | None = None,
    hermes_version: str | None = None,
    ran_on: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    session: str | None = None,
    job: str | None = None,
    rules: Iterable[PathLike] = (),
    progress: Progress | None = None,
) -> Tuning:
    """Says what the timeouts should be, from the calls in these homes or logs; with no path, in your own home.

    `overrides` (`KEY=VALUE`), `config` and `hermes_version` make a candidate to replay the calls under. `ran_on` names
    the release that made them, in place of the one found in the input. The other options and the errors are those of
    `analyze`.
    """
    candidate = Candidate.read(config, overrides, hermes_version)
    options = Options(ran_on, run_budget, now, since, until, session, job)
    rule_dirs = as_rule_dirs(rules)
    inputs = read_inputs(paths, options, rule_dirs, progress)
    for found in inputs.found:
        if candidate.release:
            assume_release(found, candidate.release)
    tuning = build_tuning(study_all(inputs, options, rule_dirs), candidate, inputs.skipped)
    return scrubbed(tuning, inputs.secrets | candidate.secrets)
