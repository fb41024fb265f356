"""Holds the findings of one input against the policy and the baseline."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from killtrace.diagnose.gate.baseline import fingerprint
from killtrace.diagnose.gate.policy import Policy
from killtrace.diagnose.gate.results import CheckedInput, Ruling, Status
from killtrace.diagnose.notes import notes
from killtrace.diagnose.results import Finding
from killtrace.diagnose.study import Study
from killtrace.diagnose.subjects import Subject
from killtrace.diagnose.summary import time_lost
from killtrace.text import count, duration
from killtrace.timeouts import SUPERVISORS


@dataclass(eq=False)
class Charge:
    """A finding on its way to a ruling."""

    finding: Finding
    fingerprint: str
    killed: Sequence[Subject] = ()
    """The attempts behind it that something ended, or the turn that a supervisor did."""
    asked_for: bool = False
    """The option that looks for it also makes it fail, whatever `fail-on` says."""
    status: Status = "fails"
    reason: str | None = None

    def rule(self, status: Status, reason: str) -> None:
        self.status, self.reason = status, reason


def charges_of(study: Study) -> Iterator[Charge]:
    for match in study.matches:
        # Rotation takes an incident's first lines first.
        line = match.subjects[-1].lines[0]
        killed = [subject for subject in match.subjects if subject.facts.killer]
        yield Charge(match.finding, fingerprint(match.verdict, line.t, line.session, line.model), killed)


def calls_in(study: Study) -> int:
    unanswered = sum(call.answer is None for run in study.runs for call in run.calls)
    answered = int(study.is_answer.sum())
    return answered + unanswered + sum(subject.facts.subject == "side-call" for subject in study.subjects)


class Judge:
    def __init__(self, policy: Policy, allowance: Mapping[str, int] | None) -> None:
        """`allowance` is the baseline's count of each fingerprint; None accepts every finding."""
        self._policy, self._allowance = policy, allowance
        self._has_maximum = policy.max_kills is not None or policy.max_time_lost is not None

    def judge(self, name: str, study: Study, charges: Sequence[Charge], further_notes: Iterable[str]) -> CheckedInput:
        seen: Counter[str] = Counter()
        counted = [charge for charge in charges if self._stands(charge, seen)]
        killed = {subject for charge in counted for subject in charge.killed}
        # A supervisor's kill shows in the turn and in the call that was out.
        kills = len({subject.run if subject.facts.killer in SUPERVISORS else subject for subject in killed})
        lost = time_lost(killed)
        if self._has_maximum:
            self._apply_maximums(counted, kills, lost)
        return CheckedInput(
            name=name,
            passed=all(charge.status != "fails" for charge in charges),
            calls=calls_in(study),
            kills=kills,
            time_lost_s=lost,
            rulings=[
                Ruling(status=one.status, reason=one.reason, fingerprint=one.fingerprint, finding=one.finding)
                for one in sorted(charges, key=lambda charge: charge.finding.time or "")
            ],
            in_flight=[call for call in study.in_flight() if not call.hung],
            notes=[*notes(study), *further_notes],
        )

    def _stands(self, charge: Charge, seen: Counter[str]) -> bool:
        """Whether it counts towards the maximums. Any other finding has its ruling after this."""
        policy, finding = self._policy, charge.finding
        if not (charge.asked_for or policy.selects(finding)):
            charge.rule("ignored", "outside fail-on")
            # A narrow fail-on does not hide a timer's kill from max-kills.
            if not (self._has_maximum and finding.severity == "error" and charge.killed):
                return False
        if not policy.trusts(finding):
            charge.rule("ignored", f"confidence under {policy.min_confidence}")
        elif exemption := next((one for one in policy.exceptions if one.covers(finding)), None):
            charge.rule("excepted", exemption.reason)
        elif self._allowance is None or seen[charge.fingerprint] < self._allowance.get(charge.fingerprint, 0):
            seen[charge.fingerprint] += 1
            charge.rule("accepted", "in the baseline")
        else:
            return True
        return False

    def _apply_maximums(self, counted: Sequence[Charge], kills: int, lost: float) -> None:
        """They allow kills only: a hang or an overrun has no kill to count, and fails as it would without them."""
        most_kills, most_time = self._policy.max_kills, self._policy.max_time_lost
        over = []
        if most_kills is not None and kills > most_kills:
            over.append(f"This input has {count(kills, 'kill')}, and max-kills is {most_kills}.")
        if most_time is not None and lost > most_time:
            over.append(f"This input lost {duration(lost)}, and max-time-lost is {duration(most_time)}.")
        for charge in (charge for charge in counted if charge.killed):
            if over:
                charge.rule("fails", " ".join(over))
            elif charge.status == "fails" and most_kills is None and charge.finding.time_lost_s is None:
                charge.rule("fails", "The input does not show how long this took, so max-time-lost cannot allow it.")
            elif charge.status == "fails":
                charge.rule("tolerated", f"within {'max-time-lost' if most_kills is None else 'max-kills'}")
