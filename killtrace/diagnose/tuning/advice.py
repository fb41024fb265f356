"""What to change on each route. It starts from the fixes that the diagnosis gives, and tries each on the history."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from killtrace.diagnose.findings import Match
from killtrace.diagnose.tables import COMPLETED
from killtrace.diagnose.tuning.clocks import WAS_CUT
from killtrace.diagnose.tuning.measures import ENOUGH_CALLS, Key, RouteKeys, Usage, clocks_by_route, on_route
from killtrace.diagnose.tuning.replay import Candidate, Replay
from killtrace.diagnose.tuning.results import Action, Tightest
from killtrace.text import count, duration, seconds
from killtrace.timeouts import LAYERS, SUPERVISORS, Fix, combine, give_up_sooner, wait_longer

_TIGHT_HEADROOM = 0.1
# A shorter limit leaves this much over the slowest answer, as a longer one does, and must cut the wait by a fifth.
_MARGIN, _STEP_S, _WORTH_CHANGING = 1.25, 30, 0.8
# A fix doubles or halves a limit. One that has moved this far since the kill has had its fix.
_ALREADY_MOVED = 1.9


@dataclass(frozen=True)
class Advice:
    action: Action
    reason: str
    fixes: tuple[Fix, ...] = ()


class Adviser:
    def __init__(self, today: Replay) -> None:
        self._today, self._study = today, today.tables.study
        self._resolver = self._study.limits.today
        self.incidents: dict[Key, list[Match]] = {}
        """By route, the findings that come with a fix."""
        self._unfixable: dict[Key, str] = {}
        keys = RouteKeys(today)
        for match in self._study.matches:
            facts = match.subjects[-1].facts
            key = keys.of(facts)
            if match.fix:
                self.incidents.setdefault(key, []).append(match)
            elif facts.hung or facts.killer in LAYERS:
                self._unfixable[key] = f"{match.finding.summary} {match.finding.advice}"

    def advise(self, key: Key, usage: Usage, tightest: Tightest | None) -> Advice:
        incidents = self.incidents.get(key, [])
        pending = [match for match in incidents if not _already_fixed(match)]
        longer = [match for match in pending if _waits_longer(_fix(match))]
        if longer:
            return self._longer(longer, stalls=_calls(pending) - _calls(longer))
        near = tightest and tightest.measured and tightest.headroom is not None and tightest.headroom < _TIGHT_HEADROOM
        if tightest and near and (advice := self._more_room(key, usage, tightest)):
            return advice
        if pending:
            return self._sooner(key, pending, usage)
        if incidents:
            limit = _fix(incidents[-1]).limits[0]
            now = "has no limit" if limit.before_s is None else f"is {seconds(limit.before_s)}"
            return Advice("leave-it", f"The limit has been changed since the last kill: {limit.layer} {now} today.")
        if usage.kills or usage.hangs:
            reason = (self._unfixable.get(key), "The input shows no better limit.")
            return Advice("leave-it", " ".join(filter(None, reason)))
        return _untroubled(usage, tightest)

    def together(self, advice: Mapping[Key, Advice]) -> tuple[dict[Key, Advice], Fix | None]:
        """One edit for all. Where two routes pull one setting apart, waiting longer wins: it loses no answer."""
        ranked = sorted(advice.items(), key=lambda item: item[1].action != "wait-longer")
        fixes = [fix for _, one in ranked for fix in one.fixes]
        if whole := self._combined(fixes):
            return dict(advice), whole
        settled, taken = dict(advice), list[Fix]()
        for key, one in ranked:
            if one.fixes and (both := self._combined([*taken, *one.fixes])):
                taken, whole = [*taken, *one.fixes], both
            elif one.fixes:
                reason = (
                    f"{one.reason} That cannot go in one edit with the change for another model, so it is left out."
                )
                settled[key] = Advice("leave-it", reason)
        return settled, whole

    def _combined(self, fixes: Sequence[Fix]) -> Fix | None:
        return fixes[0] if len(fixes) == 1 else combine(self._resolver, fixes)

    def _longer(self, incidents: list[Match], stalls: int) -> Advice:
        cut = _calls(incidents)
        retries = [retry for match in incidents if (retry := _retry_s(match))]
        reason = [f"A timer cut {count(cut, 'call')} while the model may have been working."]
        if all(match.killer in SUPERVISORS for match in incidents):
            reason = [incidents[-1].finding.summary]
        if retries:
            reason.append(f"The {'slowest ' if retries[1:] else ''}retry answered in {duration(max(retries))}.")
        if stalls:
            reason.append(f"{count(stalls, 'other call')} probably stalled, and a fallback is the remedy for that.")
        return Advice("wait-longer", " ".join(reason), self._furthest(incidents, longest=True))

    def _furthest(self, incidents: list[Match], *, longest: bool) -> tuple[Fix, ...]:
        """One fix for each layer, as many as go together. Of shorter limits it too takes the highest."""
        by_layer: dict[str, Fix] = {}
        # Without its provider a fix can only set a variable, which reaches every model.
        narrow = [match for match in incidents if match.provider] or incidents
        for fix in sorted(map(_fix, narrow), key=lambda fix: fix.limit_s, reverse=True):
            by_layer.setdefault(fix.limits[0].layer, fix)
        fixes = tuple(by_layer.values())
        return fixes if longest and self._combined(fixes) else fixes[:1]

    def _more_room(self, key: Key, usage: Usage, tightest: Tightest) -> Advice | None:
        """Nothing was killed, but an answer came close to today's limit, or past it."""
        clocks = clocks_by_route(self._today).filter(on_route(key), "completed", "measured", layer=tightest.layer)
        worst = clocks.top_k(1, by=pl.col("most_s") / pl.col("limit_s")).row(0, named=True)
        if not worst["fires"] and (usage.calls < ENOUGH_CALLS or worst["most_s"] > worst["limit_s"]):
            return None
        basis = self._today.tables.bases[worst["basis"]]
        request = self._today.trial.request(basis.resolver, basis.request)
        fix = wait_longer(self._resolver, request, tightest.layer, worst["most_s"])
        reason = (
            f"A call that completed needed {duration(worst['most_s'])},"
            f" and {tightest.layer} {'would now cut it' if worst['fires'] else 'fires'} at {seconds(tightest.limit_s)}."
        )
        return Advice("wait-longer", reason, (fix,)) if fix else None

    def _sooner(self, key: Key, incidents: list[Match], usage: Usage) -> Advice:
        (fix,) = self._furthest(incidents, longest=False)
        lost = f"{duration(usage.time_lost_s)} went to " if usage.time_lost_s else "Hermes waited for "
        wasted = f"{lost}{count(_calls(incidents), 'call')} on which the provider had probably stalled."
        needed, certain = self._needed_under(fix)
        if needed is None:
            return Advice("give-up-sooner", f"{wasted} {_support(usage, fix.limit_s)}", (fix,))
        risk = (
            f"{seconds(fix.limit_s)} {'would' if certain else 'might'} kill a call that completed in {duration(needed)}"
        )
        match = next(match for match in incidents if _fix(match) is fix)
        basis, limit = match.subjects[-1].basis, fix.limits[0]
        target = _STEP_S * math.ceil(_MARGIN * needed / _STEP_S)
        if basis and target <= _WORTH_CHANGING * (limit.before_s or math.inf):
            safer = give_up_sooner(self._resolver, basis.request._replace(elapsed_s=None), limit.layer, target)
            if safer and self._needed_under(safer)[0] is None:
                return Advice(
                    "give-up-sooner", f"{wasted} A limit of {risk}; {seconds(safer.limit_s)} kills none.", (safer,)
                )
        remedy = "" if fix.fallback_configured else " Add a fallback under fallback_providers instead."
        return Advice("leave-it", f"{wasted} But the shorter limit of {risk}.{remedy}")

    def _needed_under(self, fix: Fix) -> tuple[float | None, bool]:
        """The most that any answer endangered by the fix may have needed, on whichever route, and whether it did."""
        today = self._today
        lowest = min(limit.after_s or math.inf for limit in fix.limits)
        at_risk = COMPLETED & ((pl.col("seconds") > lowest) | (pl.col("platform") == "subagent"))
        replay = Replay(today.tables, Candidate(fix=fix), today.past.filter(at_risk | WAS_CUT))
        already = today.clocks.filter("may_fire")
        endangered = replay.clocks.filter("may_fire").join(already, on=["row", "layer", "limit_s"], how="anti")
        endangered = endangered.join(today.past.filter(at_risk).select("row", "seconds"), on="row")
        if endangered.is_empty():
            return None, False
        worst = endangered.top_k(1, by=["most_s", "seconds"]).row(0, named=True)
        return worst["most_s"] if worst["measured"] else worst["seconds"], worst["fires"]


def _fix(match: Match) -> Fix:
    assert match.fix
    return match.fix


def _waits_longer(fix: Fix) -> bool:
    return fix.limit_s > (fix.limits[0].before_s or math.inf)


def _calls(incidents: list[Match]) -> int:
    """Several verdicts can be about one call; one about a run is about its last."""
    subjects = (match.subjects[-1] for match in incidents)
    return len({one.call or (one.run.calls[-1] if one.run and one.run.calls else one) for one in subjects})


def _retry_s(match: Match) -> float | None:
    facts = match.subjects[-1].facts
    return None if facts.fallback_model else facts.retry_s


def _already_fixed(match: Match) -> bool:
    subject, fix = match.subjects[-1], _fix(match)
    facts, today = subject.facts, fix.limits[0].before_s
    if facts.killer == "breaker":
        then = subject.background[-1].threshold if subject.background else None
    else:
        then = match.logged_threshold_s or (facts.waited_s if facts.killer == fix.limits[0].layer else None)
    if not (facts.config_known and then and today):
        return False
    if _waits_longer(fix):
        return today >= max(_ALREADY_MOVED * then, _MARGIN * (_retry_s(match) or 0))
    return today * _ALREADY_MOVED <= then


def _support(usage: Usage, limit: float) -> str:
    if usage.calls >= ENOUGH_CALLS:
        return f"None of the {usage.calls:,} completed calls would be killed at {seconds(limit)}."
    seen = f"{count(usage.calls, 'completed call')} cannot" if usage.calls else "No call completed, so nothing can"
    return f"{seen} show that {seconds(limit)} is long enough: check again after {ENOUGH_CALLS}."


def _untroubled(usage: Usage, tightest: Tightest | None) -> Advice:
    if usage.calls < ENOUGH_CALLS:
        return Advice(
            "too-few-calls", f"No timer killed a call, but it takes {ENOUGH_CALLS} completed calls to say more."
        )
    if tightest is None:
        return Advice("leave-it", "No timer killed a call, and none is armed.")
    if tightest.headroom is None:
        return Advice("leave-it", "No timer killed a call. The input does not show how close the longest came.")
    room = f"{'' if tightest.measured else 'at least '}{math.floor(100 * tightest.headroom)}%"
    return Advice("leave-it", f"No timer killed a call, and the closest left {room} of its limit unused.")
