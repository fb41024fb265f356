"""Tries other releases and inputs through the resolver: to explain a logged threshold, or to find an upgrade."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from killtrace.text import seconds
from killtrace.timeouts.behaviour import Behaviour, Release
from killtrace.timeouts.levers import NAMED_LEVERS, changes
from killtrace.timeouts.request import CLIENT_TIMERS, DETECTORS, LAYERS, RESPONSES, Request
from killtrace.timeouts.resolver import Resolver
from killtrace.timeouts.settings import VARIABLE, Settings, dotted

# Hermes logs whole seconds; a budget cap also depends on a moment that the log shows only roughly.
ROUNDING_S, BUDGET_SLACK_S = 1.0, 10.0


def matches(resolver: Resolver, request: Request, killer: str, logged_s: float) -> bool:
    layer = resolver.layer(request, killer)
    slack = BUDGET_SLACK_S if layer.capped else ROUNDING_S
    return layer.seconds is not None and abs(layer.seconds - logged_s) <= slack


def releases_fitting(
    settings: Settings, behaviour: Behaviour, kills: Iterable[tuple[Request, str, float]]
) -> list[Release]:
    """The known releases that give every logged threshold. A context size that is unknown may be any."""
    distinct = dict.fromkeys(kill for kill in kills if kill[1] in LAYERS)
    resolvers = (Resolver(settings, release, behaviour) for release in behaviour.releases)
    return [
        resolver.release
        for resolver in resolvers
        if all(
            matches(resolver, request, killer, logged_s)
            or any(matches(resolver, sized, killer, logged_s) for sized in _sizes(resolver, request))
            for request, killer, logged_s in distinct
        )
    ]


def describe_releases(releases: list[Release], behaviour: Behaviour) -> str:
    """Such as `0.15.0 to 0.18.2 or 0.22.2`."""
    runs: list[list[Release]] = []
    for previous, release in zip((None, *behaviour.releases), behaviour.releases, strict=False):
        if release in releases and previous in releases:
            runs[-1].append(release)
        elif release in releases:
            runs.append([release])
    return " or ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)


def explain_mismatch(resolver: Resolver, request: Request, killer: str, logged_s: float) -> str | None:
    """The likeliest cause, and the next. None if the threshold matches, or nothing that was tried gives it."""
    if killer not in LAYERS or matches(resolver, request, killer, logged_s):
        return None
    causes = _causes(resolver, request.killed_by(killer), killer, logged_s)
    if (first := next(causes, None)) is None:
        return None
    second = next(causes, None)
    return f"{seconds(logged_s)} would follow if {first}{f', or if {second}' if second else ''}."


def _causes(resolver: Resolver, request: Request, killer: str, logged_s: float) -> Iterator[str]:
    def fits(other: Resolver, variant: Request = request) -> bool:
        return matches(other, variant, killer, logged_s)

    yield from (cause for cause, variant in _unknown_inputs(resolver, request, killer) if fits(resolver, variant))
    layer = resolver.layer(request, killer)
    if layer.setting and fits(resolver.changed({layer.setting.path: None})):
        where = f"{layer.setting.key} ({layer.setting.place})"
        yield f"{where} was set after this call, or had not reached the running Hermes"
    if releases := [release for release in resolver.behaviour.releases if fits(resolver.under(release=release))]:
        yield f"Hermes was {describe_releases(releases, resolver.behaviour)} at the time"
    budget = logged_s / resolver.rules.budget_cap_share + (request.elapsed_s or 0)
    at_most = "at most " if logged_s <= resolver.rules.budget_cap_least_s else "about "
    by_budget = [f"Hermes was started with a --run-budget of {at_most}{seconds(round(budget))}"]
    by_budget = by_budget if fits(resolver, request._replace(run_budget_s=budget)) else []
    # People set round numbers; half of what is left of a budget seldom is one.
    if logged_s % 5:
        yield from by_budget
    yield from _unseen_settings(resolver, request, killer, logged_s)
    if not logged_s % 5:
        yield from by_budget


def _unknown_inputs(resolver: Resolver, request: Request, killer: str) -> Iterator[tuple[str, Request]]:
    """What the log does not say about the call."""
    known, limit = resolver.complete(request), resolver.layer(request, killer).seconds
    for sized in _sizes(resolver, request):
        if limit != (limit := resolver.layer(sized, killer).seconds):
            yield f"the context held {sized.context_tokens:,} tokens or more", sized
    if request.effort is None:
        yield "the session ran at high reasoning effort", request._replace(effort="high")
    if known.base_url is None:
        yield "the endpoint is local", request._replace(base_url="http://localhost")
    if known.provider is None:
        yield "the call went to the Codex backend", request._replace(provider="openai-codex", api_mode=RESPONSES)


def _unseen_settings(resolver: Resolver, request: Request, killer: str, logged_s: float) -> Iterator[str]:
    layer, settings = resolver.layer(request, killer), resolver.settings
    working = [
        next(iter(change))
        for change in changes(layer, resolver.complete(request), logged_s)
        if len(change) == 1 and matches(resolver.changed(change), request, killer, logged_s)
    ]
    value = f"{logged_s:g}"
    if layer.setting and layer.setting.path in working:
        yield f"{layer.setting.key} was {value} then and has been edited since"
        return
    variable = next((name for name in NAMED_LEVERS.get(killer, ()) if (name,) in working), None)
    key = next((dotted(path) for path in working if not VARIABLE.fullmatch(dotted(path))), None)
    if variable:
        yield f"{variable}={value} was in the environment of the service or shell that ran Hermes"
    if key:
        yield f"{key.rpartition('.')[2]} was {value} in the config{' at the time' if settings.known else ''}"


def _sizes(resolver: Resolver, request: Request) -> list[Request]:
    bounds = resolver.context_bounds if request.context_tokens is None else ()
    return [request._replace(context_tokens=tokens) for tokens in bounds]


def upgrade_that_helps(resolver: Resolver, request: Request, killer: str | None) -> tuple[Release, float] | None:
    """The first release from which the layer waits longer, with its limit there.

    Where the call has no silence detector at all, the first release from which it has one.
    """
    now = resolver.resolve(request)
    unwatched = now.stale_layer is None and killer not in DETECTORS and (now.inline or killer not in CLIENT_TIMERS)

    def limit_under(other: Resolver) -> float | None:
        name = other.resolve(request).stale_layer if unwatched else killer
        return other.layer(request, name).seconds if name and name in LAYERS else None

    current = 0 if unwatched else limit_under(resolver)
    found = None
    for release in reversed([release for release in resolver.behaviour.releases if release > resolver.release]):
        limit = limit_under(resolver.under(release=release))
        # Only a gain that every later release keeps counts, since an upgrade goes to the newest.
        if limit is None or current is None or limit <= current:
            break
        found = release, limit
    return found
