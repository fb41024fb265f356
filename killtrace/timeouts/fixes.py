"""Finds the settings that give a layer a new limit, for that provider, path and release."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

from killtrace.text import seconds as spell
from killtrace.timeouts import levers
from killtrace.timeouts.behaviour import Behaviour
from killtrace.timeouts.call import stale_paths
from killtrace.timeouts.ladder import amount
from killtrace.timeouts.levers import Change
from killtrace.timeouts.lint_names import NameLint
from killtrace.timeouts.proof import Fix, Goal, Limit, as_change, prove
from killtrace.timeouts.request import CLIENT_TIMERS, DETECTORS, LAYERS, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolver
from killtrace.timeouts.settings import Settings, dotted

# Hermes's own limit at its largest context, which an explicit value replaces and so should not undercut.
LEAST_PATIENT_S = 300
LEAST_IMPATIENT_S = 60
_MOST_MEANT_S = 7200  # more is likelier to be milliseconds
# These watch one activity clock, so that raising one alone leaves the next to fire.
_SHARED_CLOCK = ("cron-inactivity", "gateway-inactivity", "turn-liveness")


def set_limit(resolver: Resolver, request: Request, killer: str, seconds: float) -> Fix | None:
    """The limit is `seconds`, or the nearest to it that Hermes allows. None if no setting moves it that way."""
    if killer not in LAYERS or not 0 < seconds < math.inf:
        return None
    goal = Goal(_on_path(resolver, request, killer), killer)
    change = _move(resolver, {}, goal, seconds)
    return _finish(resolver, change, goal) if change else None


def wait_longer(
    resolver: Resolver, request: Request, killer: str, needed_s: float | None = None, *, logged_s: float | None = None
) -> Fix | None:
    """Twice the limit (or the logged one, if higher), and a quarter more than the model was seen to need."""
    if killer not in LAYERS or killer == "breaker":
        return None
    goal = Goal(_on_path(resolver, request, killer), killer)
    layer = resolver.layer(*goal)
    if layer.seconds is None:
        return None
    wanted = max(2 * layer.seconds, 2 * (logged_s or 0), 1.25 * (needed_s or 0), LEAST_IMPATIENT_S)
    newest = _newest_defaults(resolver.behaviour)
    by_default = newest.layer(goal.request._replace(run_budget_s=None), killer).seconds if killer in DETECTORS else None
    rounded = 60 * math.ceil(max(wanted, by_default or 0, LEAST_PATIENT_S) / 60)
    # Removing the user's own low value is simplest, unless a budget would then cap the limit later in the turn.
    if layer.setting and not goal.request.run_budget_s:
        removal = {layer.setting.path: None}
        restored = resolver.changed(removal).layer(*goal).seconds
        # A client timer's default is a distant backstop, which the detectors should not follow.
        enough = rounded if killer in CLIENT_TIMERS else math.inf
        if restored and restored >= wanted and (fix := _finish(resolver, removal, goal, enough)):
            return fix
    meant = _meant_stale_limit(resolver, goal.request) if killer in ("stream-stale", "nonstream-stale") else 0
    return set_limit(resolver, request, killer, max(rounded, meant))


def give_up_sooner(
    resolver: Resolver, request: Request, killer: str | None, target_s: float | None = None
) -> Fix | None:
    """Half the limit by default, from 60 to 300 s. With no killer, shortens the call's own first timer."""
    if killer is None or killer not in LAYERS:
        resolution = resolver.resolve(request)
        killer = resolution.stale_layer or CLIENT_TIMERS[not resolution.streams]
    current = _limit(resolver, Goal(request, killer))
    target = target_s or max(LEAST_IMPATIENT_S, 30 * (min(current, 2 * LEAST_PATIENT_S) // 60))
    if target >= current or not (fix := set_limit(resolver, request, killer, target)):
        return None
    request = resolver.complete(request)
    if fallback := resolver.routes.fallback_after(request):
        note = f"Hermes then falls back to {fallback.model} on {fallback.provider}."
    elif resolver.routes.is_unbacked(request):
        remedy = "unpin the job" if request.platform == "cron" else "add one under delegation.fallback_providers"
        note = f"A {request.platform} call with a model of its own takes no fallback in {resolver.release}: {remedy}."
    elif resolver.settings.known:
        note = "No fallback is left to try, so Hermes only asks this provider again: add one under fallback_providers."
    else:
        note = "Make sure that fallback_providers names another provider, or Hermes only asks this one again."
    limits_total = killer == "nonstream-stale" or (killer == "request-timeout" and resolver.resolve(request).inline)
    cost = ["A healthy call that takes longer than that is cut too."] if limits_total else []
    return fix.model_copy(update={"notes": [note, *cost, *fix.notes]})


def combine(resolver: Resolver, fixes: Sequence[Fix]) -> Fix | None:
    """One proven edit that does what each fix does. None if they contradict each other."""
    change = as_change(sorted(fixes, key=lambda fix: fix.limit_s))
    goals = [goal for fix in fixes for goal in fix._goals]
    if not (fixes and (proof := prove(resolver, change, goals))):
        return None
    limits = _limits(resolver, proof.resolver, goals)
    for promised, proven in zip((limit for fix in fixes for limit in fix.limits), limits, strict=True):
        before, after, now = (_or_inf(s) for s in (promised.before_s, promised.after_s, proven.after_s))
        if now < after if after > before else now > after:
            return None
    return (
        fixes[0]
        .model_copy(
            update={
                "summary": _summary(limits),
                "config": proof.config,
                "env": proof.env,
                "diff": proof.diff,
                "limit_s": limits[0].after_s,
                "limits": limits,
                "notes": list(dict.fromkeys(note for fix in fixes for note in fix.notes)),
            }
        )
        .aimed_at(goals)
    )


@lru_cache(maxsize=8)
def _newest_defaults(behaviour: Behaviour) -> Resolver:
    return Resolver(Settings(), behaviour.releases[-1], behaviour)


def _meant_stale_limit(resolver: Resolver, request: Request) -> float:
    """What the user already asked for, under a key that Hermes ignores."""
    tries = NameLint(resolver, resolver.routes.all).meant_for([dotted(path) for path in stale_paths(request)])
    return max((value for one in tries if (value := one.seconds() or 0) <= _MOST_MEANT_S), default=0)


def _on_path(resolver: Resolver, request: Request, killer: str) -> Request:
    return resolver.complete(request.killed_by(killer))


def _move(resolver: Resolver, done: Change, goal: Goal, seconds: float) -> Change | None:
    """`done` with the best change that takes the layer towards `seconds`."""
    now = resolver.changed(done)
    if goal.layer == "first-progress":
        # It has no setting, but setting event-idle's variable switches it off and leaves that limit in its place.
        armed = now.layer(*goal).seconds is not None
        return {**done, (levers.NAMED_LEVERS["event-idle"][0],): seconds} if armed else None
    layer, before = now.layer(*goal), _limit(now, goal)
    # The stall monitor has no setting, and still fires when a longer limit is configured.
    if goal.layer == "subagent-timeout" and resolver.rules.subagent_stall_s and not layer.setting and seconds > before:
        return None
    reached = []
    for candidate in levers.changes(layer, goal.request, seconds):
        change = {**done, **candidate}
        after = _limit(resolver.changed(change), goal)
        if after != before and after < math.inf and (after > before) == (seconds > before) and seconds != before:
            if after == seconds and prove(resolver, change, [goal]):
                return change
            reached.append((abs(after - seconds), change))
    ranked = (change for _, change in sorted(reached, key=lambda pair: pair[0]))
    return next((change for change in ranked if prove(resolver, change, [goal])), None)


def _finish(resolver: Resolver, change: Change, goal: Goal, enough: float = math.inf) -> Fix | None:
    """Raises whatever would now fire first, up to `enough`, and proves the whole."""
    before = _limit(resolver, goal)
    notes = []
    if goal.layer == "first-progress":
        goal = Goal(goal.request, "event-idle")
        notes.append("first-progress has no setting of its own; setting event-idle's limit switches it off.")
    limit = _limit(resolver.changed(change), goal)
    goals, wait = [goal], min(limit, enough)
    for name in _rivals(resolver, goal) if limit > before else ():
        rival = Goal(goal.request, name)
        if (current := _limit(resolver.changed(change), rival)) >= wait:
            continue
        # A client timer stays behind the detector, whose kill is logged; a supervisor leaves room for a retry.
        room = wait if name in SUPERVISORS and goal.layer not in SUPERVISORS else 60 * (name in CLIENT_TIMERS)
        if raised := _move(resolver, change, rival, wait + room):
            change, current = raised, _limit(resolver.changed(raised), rival)
            goals.append(rival)
        if current < wait:
            notes.append(f"{name} still fires at {spell(current)}; no setting lifts it further.")
    if not (proof := prove(resolver, change, goals)):
        return None
    limits = _limits(resolver, proof.resolver, goals)
    after = proof.resolver.resolve(goal.request)
    if wait < limit and after.winner and after.limits[after.winner] < limit:
        notes.append(f"A silent call is then ended by {after.winner}, after {spell(after.limits[after.winner])}.")
    if (budget := goal.request.run_budget_s) and wait > budget:
        notes.append(f"One call can then outlast the run budget of {spell(budget)}.")
    if proof.env:
        notes.append("Restart Hermes, so that it reads .env again.")
    return Fix(
        summary=_summary(limits),
        config=proof.config,
        env=proof.env,
        limit_s=limit,
        limits=limits,
        diff=proof.diff,
        notes=notes,
        fallback_configured=bool(resolver.routes.chain_of(goal.request)),
    ).aimed_at(goals)


def _rivals(resolver: Resolver, goal: Goal) -> Iterable[str]:
    resolution = resolver.resolve(goal.request)
    armed = resolution.limits
    if goal.layer in SUPERVISORS:
        shared = _SHARED_CLOCK if goal.layer in _SHARED_CLOCK and goal.request.platform else ()
        names = [name for name in shared if resolution.layers[name].seconds is not None]
        # With no detector on the call, the supervisor stands in for one.
        names += armed if goal.layer in armed and resolution.stale_layer is None else ()
    else:
        names = [] if goal.layer == "breaker" else list(armed)
    # A client timer is the same timer under either name, and follows the detectors, so it goes after them.
    own = CLIENT_TIMERS if goal.layer in CLIENT_TIMERS else (goal.layer,)
    return [name for name in LAYERS if name in names and name not in own]


def _limit(resolver: Resolver, goal: Goal) -> float:
    return _or_inf(resolver.layer(*goal).seconds)


def _or_inf(seconds: float | None) -> float:
    return math.inf if seconds is None else seconds


def _limits(before: Resolver, after: Resolver, goals: Iterable[Goal]) -> list[Limit]:
    return [
        Limit(
            layer=goal.layer,
            model=goal.request.model,
            before_s=before.layer(*goal).seconds,
            after_s=after.layer(*goal).seconds,
        )
        for goal in goals
    ]


def _summary(limits: list[Limit]) -> str:
    several_models = len({limit.model for limit in limits}) > 1
    moves = dict.fromkeys(
        f"{limit.layer}{f' for {limit.model}' if several_models else ''}"
        f" from {amount(limit.layer, limit.before_s)} to {amount(limit.layer, limit.after_s)}"
        for limit in limits
    )
    *first, last = moves
    return f"This takes {', '.join(first)}{' and ' if first else ''}{last}."
