"""Warnings about a config: what does nothing, and what does something other than it seems to."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import get_args

from killtrace.text import seconds
from killtrace.timeouts import detectors
from killtrace.timeouts.call import Call, stale_paths
from killtrace.timeouts.levers import as_patches
from killtrace.timeouts.lint_names import NameLint
from killtrace.timeouts.reader import Setting
from killtrace.timeouts.request import CLIENT_TIMERS, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolution, Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.settings import dotted
from killtrace.timeouts.warning import ConfigWarning, Kind, warn


def lint(resolver: Resolver, more_routes: Iterable[Route] = ()) -> list[ConfigWarning]:
    """At most one warning a key, the gravest first. `more_routes` are those outside the config, such as cron jobs'."""
    more_routes = tuple(more_routes)
    routes = (*resolver.routes.all, *more_routes)
    # Every home has a cron and a subagent route, but a limit there matters only to one that uses it.
    in_use = (resolver.routes.main, *resolver.routes.fallbacks, *more_routes)
    names = NameLint(resolver, routes)
    found = list(names.warnings())
    if resolver.settings.known and not resolver.reader.rejects_config:
        for route in routes:
            found += _on_route(
                resolver, route, in_use=route in in_use or route.request.model != in_use[0].request.model
            )
        if not any(route.guessed for route in routes):
            found += _unused(resolver, names.written(), routes)
    first = {warning.key: warning for warning in reversed(found)}
    return sorted(first.values(), key=lambda w: (get_args(Kind).index(w.kind), w.file or "", w.line or 0, w.key))


def _on_route(resolver: Resolver, route: Route, *, in_use: bool) -> Iterator[ConfigWarning]:
    resolution = resolver.resolve(route.request)
    call = Call(resolution.request, resolver.reader_for(route.request))
    yield from _instant_kills(resolution)
    yield from _undercuts(resolution, route, in_use=in_use)
    if in_use:
        yield from _stale_surprises(resolution, call)


def _instant_kills(resolution: Resolution) -> Iterator[ConfigWarning]:
    for layer in resolution.layers.values():
        if layer.setting and layer.seconds is not None and layer.seconds <= 0:
            message = f"is {layer.seconds:g}, which does not switch {layer.name} off: it ends each call at once."
            yield warn(layer.setting, "fatal", message)


def _undercuts(resolution: Resolution, route: Route, *, in_use: bool) -> Iterator[ConfigWarning]:
    limits, layers = resolution.limits, resolution.layers
    own = resolution.stale_layer or next((name for name in limits if name in CLIENT_TIMERS), None)
    if own is None:
        return
    limit, chosen = limits[own], layers[own].setting
    for name, sooner in limits.items():
        if sooner >= limit or name not in (*CLIENT_TIMERS, *SUPERVISORS):
            continue
        # A race between two of Hermes's defaults is no fault of the config.
        if (setting := layers[name].setting or (chosen if in_use else None)) is None:
            continue
        ends = "a silent call" if name in CLIENT_TIMERS else "the run, with no retry or fallback,"
        message = f"lets {name} end {ends} at {seconds(sooner)}, before {own} at {seconds(limit)} ({route.label})."
        yield warn(setting, "undercut", message)


def _stale_surprises(resolution: Resolution, call: Call) -> Iterator[ConfigWarning]:
    if resolution.stale_layer is None:
        return
    layer, request = resolution.layers[resolution.stale_layer], resolution.request
    limit, model = resolution.limits[layer.name], request.model or "this model"
    floor = call.floor(as_sent=resolution.streams)
    key = next((key for key in reversed(call.stale_keys) if key.seconds()), None)
    written = key or call.reader.setting(detectors.STREAM_STALE if resolution.streams else detectors.NONSTREAM_STALE)
    budget = request.run_budget_s
    if written and (value := written.number()) is not None and value != limit and not layer.capped:
        if resolution.local and resolution.streams and value == call.rules.stream_stale_s:
            why = f"exactly {value:g} counts as unset on a local endpoint; write {value + 1:g}"
        else:
            why = layer.steps[-1].text if floor or call.rules.stream_reads_key else "streams ignore this key"
        yield warn(written, "overridden", f"is {value:g}, but {model} gets {seconds(limit)} in {call.release}: {why}.")
    elif layer.setting and floor and limit < floor[1] and not resolution.local:
        yield warn(
            layer.setting,
            "undercut",
            f"cuts {model} to {seconds(limit)}, below its reasoning floor of {seconds(floor[1])}.",
        )
    elif layer.setting and budget and limit > budget:
        message = f"lets one silent call take {seconds(limit)}, more than the whole run budget of {seconds(budget)}."
        yield warn(layer.setting, "undercut", message)
    elif not floor and not layer.setting and not resolution.local and request.provider:
        yield from _no_floor(call, limit, layer.name)


def _no_floor(call: Call, limit: float, layer: str) -> Iterator[ConfigWarning]:
    request = call.request
    # A floor that it has elsewhere, or under another spelling, may be no higher than the default.
    worth_more = limit < (call.behaviour.floor_in_any_release(request.model) or math.inf)
    if call.behaviour.is_reasoning_model(request.model) and worth_more and limit <= call.rules.stream_stale_s:
        reads_key = call.rules.stream_reads_key or layer != "stream-stale"
        message = (
            f"is not set, and Hermes {call.release} has no floor for the reasoning model {request.model}: "
            f"{layer} cuts it after {seconds(limit)} at a small context."
        )
        key = dotted(stale_paths(request)[-1]) if reads_key else detectors.STREAM_STALE
        yield ConfigWarning(key=key, kind="no-floor", message=message)


def _unused(resolver: Resolver, written: Iterable[Setting], routes: Sequence[Route]) -> Iterator[ConfigWarning]:
    """Valid settings that change no layer on any route, at any context size, when they are removed or doubled."""
    rules = resolver.behaviour.data.settings
    probes = [replace(r.request, context_tokens=tokens) for r in routes for tokens in (0, *resolver.context_bounds)]
    for setting in written:
        layer = rules[setting.key].layer if setting.key in rules else None
        # Hermes writes this key's default into new configs.
        is_default = setting.key == detectors.LOCAL_STALE_KEY and setting.value == resolver.rules.local_stream_stale_s
        if layer is None or is_default or not (value := setting.seconds()) or value > 1e9:
            continue
        patches = (as_patches({setting.path: other}) for other in (None, value * 2))
        others = [resolver.under(resolver.settings.merged(*patch)) for patch in patches]
        if all(_values(resolver, probe) == _values(other, probe) for other in others for probe in probes):
            steps = resolver.resolve(routes[0].request).layers[layer].steps
            yield warn(setting, "unused", f"changes nothing on any configured route ({layer}: {steps[-1].text}).")


def _values(resolver: Resolver, request: Request) -> list[float | None]:
    return [layer.seconds for layer in resolver.resolve(request).layers.values()]
