"""`killtrace.check`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from killtrace.api.studies import PathLike, Paths, Progress, as_paths, as_rule_dirs, read_inputs
from killtrace.clock import Moment
from killtrace.diagnose.gate.baseline import BASELINE_FILE, baseline_of, read_baseline, write_baseline
from killtrace.diagnose.gate.coverage import Coverage
from killtrace.diagnose.gate.examination import LEFT_OPEN, Examination, verdicts_for
from killtrace.diagnose.gate.judging import Judge, calls_in
from killtrace.diagnose.gate.margins import MEANINGS
from killtrace.diagnose.gate.policy import Policy, find_policy, overridden, policy_of_options, read_policy
from killtrace.diagnose.gate.results import BaselineUse, CheckedInput, CheckResult, Unjudged
from killtrace.diagnose.results import Confidence
from killtrace.diagnose.study import Options
from killtrace.diagnose.tuning.replay import Candidate
from killtrace.diagnose.verdicts import load_verdicts
from killtrace.errors import InputError, NothingRecognised
from killtrace.privacy import scrubbed

_MOST_ERRORS = 10


def check(
    paths: Paths,
    *,
    policy: PathLike | None = None,
    isolated: bool = False,
    fail_on: str | Sequence[str] | None = None,
    min_confidence: Confidence | None = None,
    max_kills: int | None = None,
    max_time_lost: float | str | None = None,
    headroom: float | None = None,
    exceptions: Mapping[str, str] | None = None,
    baseline: PathLike | None = None,
    update_baseline: bool = False,
    config: PathLike | None = None,
    overrides: Iterable[str] = (),
    hermes_version: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    rules: Iterable[PathLike] = (),
    progress: Progress | None = None,
) -> CheckResult:
    """Judges each home, recording or log by the policy. In a test:

        result = killtrace.check(hermes_home)
        result.assert_passed()

    The options are those of `killtrace check`, and override the nearest `killtrace.toml` or `[tool.killtrace]`;
    `exceptions` maps a model to its reason. Raises `NothingRecognised` if no input shows a provider call, and
    `InputError` for a bad option, policy or baseline, or if nothing can be read. What cannot be judged beside inputs
    that can is listed in `errors`, and the result has then not passed.
    """
    coverage = Coverage(given := as_paths(paths))
    policy_file = Path(policy) if policy is not None else None if isolated else find_policy()
    from_options = {
        "fail_on": fail_on,
        "min_confidence": min_confidence,
        "max_kills": max_kills,
        "max_time_lost": max_time_lost,
        "headroom": headroom,
        "exceptions": [{"model": model, "reason": reason} for model, reason in (exceptions or {}).items()],
        "baseline": None if baseline is None else os.fspath(baseline),
        "rules": list(map(str, as_rule_dirs(rules))),
    }
    applied = _policy(policy_file, policy_of_options(from_options))
    baseline_file = _baseline_file(applied, policy_file, update_baseline, isolated)
    is_new = update_baseline and not os.path.lexists(baseline_file or "")
    allowance = read_baseline(baseline_file).allowance if baseline_file and not is_new else {}
    candidate, rule_dirs = Candidate.read(config, overrides, hermes_version), as_rule_dirs(applied.rules)
    # Even the user's own home is judged at its last line, or the result would depend on the hour.
    verdicts, options = verdicts_for(applied, rule_dirs), Options(hermes_version, run_budget, now, at_present=False)

    inputs = read_inputs(given, replace(options, hermes_version=None), rule_dirs, progress, separately=True)
    judge, checked = Judge(applied, None if update_baseline else allowance), []
    for found in sorted(inputs.found, key=coverage.name):
        examined = Examination(found, verdicts, options, candidate, applied.headroom)
        shows_calls = bool(calls_in(examined.study) or examined.charges)
        coverage.add(found, shows_calls)
        if shows_calls:
            checked.append(judge.judge(coverage.name(found), examined.study, examined.charges, examined.notes))
    errors, skipped = coverage.gaps(inputs.skipped)
    if not checked or (errors and update_baseline):
        raise _refusal(
            errors, "the baseline was left as it was, since not everything could be judged" if checked else ""
        )

    meanings = MEANINGS | {verdict.id: verdict.meaning for verdict in verdicts.values()}
    found_verdicts = {ruling.finding.verdict for one in checked for ruling in one.rulings}
    result = CheckResult(
        passed=not errors and all(one.passed for one in checked),
        root=coverage.root,
        inputs=checked,
        errors=errors,
        policy=applied,
        policy_file=str(policy_file) if policy_file else None,
        baseline=None,
        verdicts={verdict: meanings[verdict] for verdict in sorted(found_verdicts)},
        notes=list(_idle_exceptions(applied, checked)),
        skipped=skipped,
    )
    result = scrubbed(result, inputs.secrets | candidate.secrets)
    if baseline_file is None:
        return result
    return result.model_copy(update={"baseline": _settle(baseline_file, allowance, result.inputs, update_baseline)})


def _policy(file: Path | None, options: Policy) -> Policy:
    stored = read_policy(file) if file else Policy()
    policy = overridden(stored, options)
    known = {*load_verdicts(as_rule_dirs(policy.rules)), *MEANINGS, LEFT_OPEN}
    stored.require_known(known, f"{file}: ")
    options.require_known(known, "--")
    return policy


def _baseline_file(policy: Policy, policy_file: Path | None, update: bool, isolated: bool) -> Path | None:
    if policy.baseline:
        if not (update or os.path.lexists(policy.baseline)):
            raise InputError(f"{policy.baseline}: no such baseline; --update-baseline writes it")
        return Path(policy.baseline)
    usual = (policy_file.parent if policy_file else Path()) / BASELINE_FILE
    return usual if update or (not isolated and os.path.lexists(usual)) else None


def _settle(file: Path, before: Mapping[str, int], checked: Sequence[CheckedInput], update: bool) -> BaselineUse:
    accepted = baseline_of([ruling for ruling in one.rulings if ruling.status == "accepted"] for one in checked)
    if update:
        write_baseline(file, accepted)
    matched = accepted.allowance.keys()
    return BaselineUse(
        file=str(file),
        updated=update,
        entries=len(matched if update else before),
        added=len(matched - before.keys()),
        gone=len(before.keys() - matched),
    )


def _idle_exceptions(policy: Policy, checked: Sequence[CheckedInput]) -> Iterator[str]:
    for exemption in policy.exceptions:
        if not any(exemption.covers(ruling.finding) for one in checked for ruling in one.rulings):
            yield f"The exception for {exemption.model} matched no finding."


def _refusal(errors: Sequence[Unjudged], because: str) -> InputError | NothingRecognised:
    lines = [because or "there is no provider call to judge, and the gate never passes on nothing"]
    lines += [f"{error.path}: {error.cause}" for error in errors[:_MOST_ERRORS]]
    if more := len(errors[_MOST_ERRORS:]):
        lines.append(f"and {more:,} more")
    if any(error.kind == "unreadable" for error in errors):
        return InputError("\n".join(lines))
    hint = "Calls are in logs/agent.log. `hermes -z` logs none, but the flight recorder sees them."
    return NothingRecognised("\n".join([*lines, hint]))
