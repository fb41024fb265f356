"""Warnings about a config: what does nothing, and what does something other than it seems to."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from killtrace.text import seconds
from killtrace.timeouts import detectors
from killtrace.timeouts.call import Call, stale_paths, timeout_paths
from killtrace.timeouts.ladder import Layer, figure
from killtrace.timeouts.levers import NAMED_LEVERS
from killtrace.timeouts.lint_names import NameLint
from killtrace.timeouts.reader import Setting
from killtrace.timeouts.request import CLIENT_TIMERS, DETECTORS, HIGH_EFFORTS, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolution, Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.schema import SettingRule
from killtrace.timeouts.settings import dotted
from killtrace.timeouts.warning import ConfigWarning, Kind, warn

_CALL_VARIABLES = {
    name for layer in (*DETECTORS, *CLIENT_TIMERS) for name in NAMED_LEVERS.get(layer, ()) if name.isupper()
}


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
            found += _unused(resolver, names.written, routes)
    first = {warning.key: warning for warning in reversed(found)}
    return sorted(first.values(), key=lambda w: (get_args(Kind).index(w.kind), w.file or "", w.line or 0, w.key))


def out_of_reach(resolver: Resolver, more_routes: Iterable[Route] = ()) -> Iterator[str]:
    """Sentences on valid settings that the configured routes miss. They are no fault: `/model` may bring them in."""
    routes = (*resolver.routes.all, *more_routes)
    reached = {path for route in routes for path in (*stale_paths(route.request), *timeout_paths(route.request))}
    names, idle = NameLint(resolver, routes), []
    for setting in names.written:
        if setting.path[0] == "providers" and setting.path not in reached and names.is_working_key(setting):
            idle.append(dotted(setting.path[:-1]))
        elif setting.key in _CALL_VARIABLES and not resolver.reader.variable(setting.key):
            yield f"{setting.key} at {setting.place} reaches only the gateway and cron. For the CLI, put it in .env."
    if idle and not any(route.guessed for route in routes):
        yield f"No configured route uses the limits under {' or '.join(dict.fromkeys(idle))}."


def _on_route(resolver: Resolver, route: Route, *, in_use: bool) -> Iterator[ConfigWarning]:
    resolution = resolver.resolve(route.request)
    call = Call(resolution.request, resolver.reader_for(route.request))
    yield from _instant_kills(resolution)
    yield from _undercuts(resolution, route, in_use=in_use)
    if in_use:
        yield from _stale_surprises(resolution, call)
        if call.unwatched and (key := _stale_key(call)):
            message = f"does not reach {route.label}: Hermes {call.release} has no stale detector on that path."
            yield warn(key, "overridden", message)


def _stale_key(call: Call) -> Setting | None:
    return next((key for key in reversed(call.stale_keys) if key.seconds()), None)


def _instant_kills(resolution: Resolution) -> Iterator[ConfigWarning]:
    for layer in resolution.layers.values():
        if layer.setting and layer.seconds is not None and layer.seconds <= 0:
            message = f"is {layer.seconds:g}, which does not switch {layer.name} off: it ends calls at once."
            yield warn(layer.setting, "fatal", f"{message} To wait longer, write a large number.")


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
        remedy = "Raise it" if layers[name].setting else f"Raise {NAMED_LEVERS[name][0]}"
        yield warn(setting, "undercut", f"{message} {remedy} above {limit:g}.")


def _stale_surprises(resolution: Resolution, call: Call) -> Iterator[ConfigWarning]:
    if resolution.stale_layer is None:
        return
    layer, request = resolution.layers[resolution.stale_layer], resolution.request
    limit, model = resolution.limits[layer.name], request.model or "this model"
    floor = call.floor(as_sent=resolution.streams)
    written = _stale_key(call) or call.reader.setting(
        detectors.STREAM_STALE if resolution.streams else detectors.NONSTREAM_STALE
    )
    budget = request.run_budget_s
    if written and (value := written.number()) is not None and value != limit and not layer.capped:
        if resolution.local and resolution.streams and value == call.rules.stream_stale_s:
            why = f"exactly {value:g} counts as unset on a local endpoint; write {value + 1:g}"
        else:
            why = _decisive(layer) if call.rules.stream_reads_key or written.is_variable else "streams ignore this key"
        yield warn(written, "overridden", f"is {value:g}, but {model} gets {seconds(limit)} in {call.release}: {why}.")
    elif layer.setting and floor and limit < floor[1] and not resolution.local:
        yield warn(
            layer.setting,
            "undercut",
            f"cuts {model} to {seconds(limit)}, below its reasoning floor of {seconds(floor[1])}.",
        )
    elif layer.setting and layer.capped:
        message = f"caps {layer.name} at {seconds(limit)} from a turn's first call, and lower as the turn goes on."
        yield warn(layer.setting, "undercut", message)
    elif layer.setting and budget and limit > budget:
        message = f"lets one silent call take {seconds(limit)}, more than the whole run budget of {seconds(budget)}."
        yield warn(layer.setting, "undercut", message)
    elif not floor and not layer.setting and not resolution.local and request.provider:
        yield from _no_floor(call, limit, layer.name)


def _decisive(layer: Layer) -> str:
    """The step that gave the value."""
    ending = f" {figure(layer.seconds or 0)}"
    return next((step for step in reversed(layer.steps) if step.text.endswith(ending)), layer.steps[-1]).text


def _no_floor(call: Call, limit: float, layer: str) -> Iterator[ConfigWarning]:
    request = call.request
    # A floor that it has elsewhere, or under another spelling, may be no higher than the default.
    worth_more = limit < (call.behaviour.floor_in_any_release(request.model) or math.inf)
    asked_to_think = request.effort in HIGH_EFFORTS and call.behaviour.is_hybrid_model(request.model)
    thinks = (
        call.behaviour.is_reasoning_model(request.model)
        or asked_to_think
        or "thinking" in (request.model or "").lower()
    )
    if thinks and worth_more and limit <= call.rules.stream_stale_s:
        reads_key = call.rules.stream_reads_key or layer != "stream-stale"
        message = (
            f"is not set, and Hermes {call.release} has no floor for the reasoning model {request.model}: "
            f"{layer} cuts it after {seconds(limit)} at a small context. Set it if the model thinks for longer."
        )
        key = dotted(stale_paths(request)[-1]) if reads_key else detectors.STREAM_STALE
        yield ConfigWarning.model_construct(key=key, kind="no-floor", message=message)


def _unused(resolver: Resolver, written: Iterable[Setting], routes: Sequence[Route]) -> Iterator[ConfigWarning]:
    """Valid settings that change no layer on any route, at any context size, when they are removed or doubled."""
    rules = resolver.behaviour.data.settings
    for setting in written:
        rule = rules.get(setting.key)
        # Hermes writes this key's default into new configs.
        is_default = setting.key == detectors.LOCAL_STALE_KEY and setting.value == resolver.rules.local_stream_stale_s
        if not (rule and rule.layer) or is_default or not (value := setting.seconds()) or value > 1e9:
            continue
        others = [resolver.changed({setting.path: other}) for other in (value * 2, None)]
        probes = (r.request._replace(context_tokens=tokens) for tokens in (0, *resolver.context_bounds) for r in routes)
        if all(_values(resolver, probe) == _values(other, probe) for probe in probes for other in others):
            yield _why_unused(resolver, setting, rule, routes[0].request)


def _why_unused(resolver: Resolver, setting: Setting, rule: SettingRule, main: Request) -> ConfigWarning:
    name = rule.layer or ""
    layer = resolver.resolve(main).layers[name]
    met = any(step.key == setting.key for step in layer.steps)
    if layer.setting and layer.setting.key != setting.key and (met or not rule.only):
        return warn(setting, "unused", f"changes nothing: {layer.setting.key} ({layer.setting.place}) outranks it.")
    if met or not rule.only:
        return warn(setting, "unused", f"changes nothing: {name} ends up at {_decisive(layer)}.")
    paths = timeout_paths(main) if name in CLIENT_TIMERS else stale_paths(main) if name == "stream-stale" else ()
    message = f"changes nothing on any configured route: it reaches only {rule.only}."
    return warn(setting, "unused", message, dotted(paths[0]) if paths else None)


def _values(resolver: Resolver, request: Request) -> list[float | None]:
    return [layer.seconds for layer in resolver.resolve(request).layers.values()]
