"""One input to everything that the gate holds against it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from killtrace.diagnose.gate.judging import Charge, charges_of
from killtrace.diagnose.gate.margins import Margins
from killtrace.diagnose.gate.policy import Policy
from killtrace.diagnose.study import Options, Study
from killtrace.diagnose.tuning.replay import Candidate
from killtrace.diagnose.verdicts import Verdict, load_verdicts, read_verdicts
from killtrace.ingest.reading import Input
from killtrace.timeouts import Release

LEFT_OPEN = "left-open"


def verdicts_for(policy: Policy, rules: tuple[Path, ...]) -> dict[str, Verdict]:
    verdicts = dict(load_verdicts(rules))
    if LEFT_OPEN in policy.fail_on and LEFT_OPEN not in verdicts:
        verdicts[LEFT_OPEN] = next(rule for _, rule in read_verdicts() if rule.id == LEFT_OPEN)
    return verdicts


class Examination:
    def __init__(
        self,
        found: Input,
        verdicts: Mapping[str, Verdict],
        options: Options,
        candidate: Candidate,
        headroom: float | None,
    ) -> None:
        """`found` was read without `--hermes-version`, so that it still tells which release wrote it."""
        told = replace(found, home=found.home.told_release(candidate.release)) if candidate.release else found
        self.study = Study(told, verdicts, options)
        self.charges: list[Charge] = list(charges_of(self.study))
        self.notes: list[str] = []
        if (candidate.given or headroom) and self.study.is_answer.any():
            recorded = (
                Study(found, verdicts, replace(options, hermes_version=None)) if candidate.release else self.study
            )
            self._replay(recorded, candidate, headroom)

    def _replay(self, recorded: Study, candidate: Candidate, headroom: float | None) -> None:
        """`--hermes-version` proposes a release only if the input rules it out; else it says which one this is."""
        release, margins = candidate.release, None
        if release and not _may_have_written(recorded, release):
            margins = Margins(recorded, candidate)
        elif candidate.config or candidate.overrides:
            margins = Margins(self.study, candidate)
        if margins:
            margins.vet_proposal()
            self.charges += margins.would_be_killed(only_certain=False)
        elif release and recorded.releases.named != release:
            # A call that the release cannot have let through shows that it was a proposal after all.
            self.charges += Margins(recorded, candidate).would_be_killed(only_certain=True)
        if headroom:
            margins = margins or Margins(self.study, Candidate())
            self.charges += margins.low_headroom(headroom)
        self.notes = margins.notes if margins else []


def _may_have_written(history: Study, release: Release) -> bool:
    last = history.outline["order"][-1]
    known = history.input.home.behaviour.nearest_known
    return known(release) in map(known, history.releases.fitting(last))
