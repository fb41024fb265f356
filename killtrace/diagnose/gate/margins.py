"""Findings about calls that completed: those that came near a limit, and those that a proposal would kill."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from killtrace.clock import stamp
from killtrace.diagnose.gate.baseline import fingerprint
from killtrace.diagnose.gate.judging import Charge
from killtrace.diagnose.results import Confidence, Evidence, Finding
from killtrace.diagnose.study import Study
from killtrace.diagnose.tables import COMPLETED, Tables
from killtrace.diagnose.tuning.replay import Candidate, Replay
from killtrace.errors import InputError
from killtrace.text import count, duration, seconds
from killtrace.timeouts import Fix, wait_longer

LOW_HEADROOM, WOULD_BE_KILLED = "low-headroom", "would-be-killed"
MEANINGS = {
    LOW_HEADROOM: "A call completed, but came within the policy's headroom of a limit.",
    WOULD_BE_KILLED: "A call that completed would be killed under the proposed config or release.",
}

Row = dict[str, Any]
Wording = tuple[Confidence, str]

_PRIORITY = 90
_MEASURE = "The flight recorder measures a stream's silences (`killtrace recorder install`)."
_limit, _least, _most = pl.col("limit_s"), pl.col("least_s"), pl.col("most_s")


class Margins:
    def __init__(self, history: Study, candidate: Candidate) -> None:
        self._study, self._replay = history, Replay(Tables(history), candidate)
        self._candidate = candidate
        self.notes: list[str] = []

    def would_be_killed(self, *, only_certain: bool) -> Iterator[Charge]:
        lost = self._replay.lost_answers
        # With no config from the time of the call, a limit that is no lower than the default is no sign of harm.
        suspect = pl.col("certain") | (pl.lit(not only_certain) & (_limit < pl.col("was_s")))
        if not only_certain and (unknown := lost.filter(~suspect).height):
            self.notes.append(
                f"{count(unknown, 'call')} ran longer than a proposed limit that is not known to be shorter than "
                f"before. That does not fail the gate. {_MEASURE}"
            )
        return self._charges(WOULD_BE_KILLED, lost.filter(suspect).with_columns(needed_s="seconds"), _killed)

    def vet_proposal(self) -> None:
        """A mistyped timeout shortens nothing, so it is named. Mistakes that were there before are left out."""
        for warning in self._replay.new_warnings():
            place = f"{warning.file}:{warning.line}" if warning.line else "the proposal"
            said = f"{place}: {warning.sentence}"
            if warning.kind == "fatal":
                raise InputError(said)
            if warning.kind in ("ignored", "overridden"):
                self.notes.append(said)

    def low_headroom(self, percent: float) -> Iterator[Charge]:
        """Of the proposed limit if there is one, else of the limit that the call had."""
        share, replay = 1 - percent / 100, self._replay
        completed = replay.attempts.filter(COMPLETED)
        if self._candidate.given:
            completed = completed.join(replay.lost_answers, on="row", how="anti")
        tightest = (
            replay.clocks.with_columns(limit_s=_limit if self._candidate.given else "was_s")
            .filter(_most >= share * _limit)
            .with_columns(certain=_least.is_between(share * _limit, _limit))
            .sort("certain", _most / _limit, descending=True, maintain_order=True)
            .unique("row", keep="first")
            .select("row", "layer", "limit_s", "least_s", "most_s", "certain")
        )
        near = completed.drop("layer", "limit_s", "certain").join(tightest, on="row").sort("row")
        telling = pl.col("certain") | (_most < _limit)
        if unknown := near.filter(~telling).height:
            self.notes.append(
                f"The headroom of {count(unknown, 'call')} is unknown: each completed after more than its limit, "
                f"as a stream does while output arrives. {_MEASURE}"
            )
        return self._charges(LOW_HEADROOM, near.filter(telling).with_columns(needed_s=_most / share), self._near)

    def _near(self, call: Row) -> Wording:
        limit = f"{call['layer']} limit of {seconds(call['limit_s'])}"
        trusted = call["known"] or self._candidate.config is not None
        source = "" if trusted else " That limit is Hermes's default, as no config was given."
        if call["certain"]:
            said = f"The call completed, but used at least {duration(call['least_s'])} of its {limit}."
            return "high" if trusted else "medium", said + source
        if call["least_s"] or call["most_s"] < call["seconds"]:
            return "medium", f"The call completed, but used up to {duration(call['most_s'])} of its {limit}.{source}"
        return "low", (
            f"The call took {duration(call['seconds'])} against its {limit}. That is the most it can have used: "
            f"the input does not show how long it was silent.{source}"
        )

    def _charges(self, verdict: str, calls: pl.DataFrame, word: Callable[[Row], Wording]) -> Iterator[Charge]:
        route = ("provider", "model", "layer")
        neediest = calls.sort("needed_s").unique(route, keep="last")
        fixes = {tuple(call[name] for name in route): self._fix(call) for call in neediest.iter_rows(named=True)}
        for call in calls.iter_rows(named=True):
            finding = self._finding(verdict, call, word(call), fixes[tuple(call[name] for name in route)])
            yield Charge(finding, fingerprint(verdict, call["end"], call["session"], call["model"]), asked_for=True)

    def _fix(self, call: Row) -> Fix | None:
        trial, basis = self._replay.trial, self._replay.tables.bases[call["basis"]]
        return wait_longer(
            trial.resolver, trial.request(basis.resolver, basis.request), call["layer"], call["needed_s"]
        )

    def _finding(self, verdict: str, call: Row, wording: Wording, fix: Fix | None) -> Finding:
        confidence, summary = wording
        found, time = self._study.input, stamp(call["end"])
        answer = f"call {call['call']} completed after {duration(call['seconds'])}"
        advice = "Raise the limit." if fix else "No setting raises this limit."
        return Finding(
            **{name: call[name] for name in ("session", "job", "platform", "provider", "model", "call")},
            verdict=verdict,
            severity="error" if verdict == WOULD_BE_KILLED and call["certain"] else "warning",
            priority=_PRIORITY,
            confidence=confidence,
            summary=summary,
            home=found.name,
            job_name=None,
            time=time,
            killer=call["layer"],
            cause=None,
            recovered=True,
            hermes_version=str(self._replay.trial.resolver.release),
            logged_threshold_s=None,
            recomputed_threshold_s=round(call["limit_s"], 1),
            steps=[],
            mismatch=None,
            time_lost_s=None,
            attempts=[],
            evidence=[Evidence(file=found.sources[call["source"]].name, line=call["line"], time=time, text=answer)],
            advice=f"{advice} {_MEASURE}" if confidence == "low" else advice,
            fix=fix,
        )


def _killed(call: Row) -> Wording:
    was = call["was_s"]
    before = f" (it was {seconds(was)})" if call["known"] and call["limit_s"] < was < math.inf else ""
    took, limit = duration(call["seconds"]), f"{seconds(call['limit_s'])}{before}"
    if call["certain"]:
        return "high", f"The call completed in {took}, and {call['layer']} would now end it at {limit}."
    return "low", (
        f"The call completed in {took}, and {call['layer']} would now fire at {limit}. It may be killed: "
        "the input does not show whether it was silent for that long."
    )
