"""The settings that might move a layer, best first. Only the resolver can say which one does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from killtrace.timeouts import client_timers, detectors, supervisors
from killtrace.timeouts.call import stale_paths, timeout_paths
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.ladder import Layer
from killtrace.timeouts.request import Request
from killtrace.timeouts.settings import VARIABLE, split_key

Change = Mapping[KeyPath, float | None]
"""New values by path, where a variable's path is just its name; None removes the setting."""

NAMED_LEVERS = {
    "stream-stale": (detectors.STREAM_STALE, detectors.LOCAL_STALE_KEY, detectors.LOCAL_STALE),
    "nonstream-stale": (detectors.NONSTREAM_STALE, detectors.HARD_CAP),
    "first-event": (detectors.FIRST_EVENT,),
    "event-idle": (detectors.EVENT_IDLE,),
    "socket-read": (client_timers.READ_TIMEOUT,),
    "request-timeout": (client_timers.API_TIMEOUT,),
    "breaker": (detectors.GIVE_UP,),
    "cron-inactivity": (supervisors.CRON_TIMEOUT,),
    "gateway-inactivity": (supervisors.GATEWAY_TIMEOUT_KEY, supervisors.GATEWAY_TIMEOUT),
    "subagent-timeout": (supervisors.SUBAGENT_TIMEOUT_KEY,),
    "turn-liveness": (supervisors.LIVENESS_KEY,),
}
# Limits that must move too, once the value passes them.
_COMPANIONS = {
    "nonstream-stale": ((detectors.HARD_CAP,),),
    "first-event": ((detectors.FIRST_EVENT_CEILING,),),
}


def changes(layer: Layer, request: Request, seconds: float) -> Iterator[Change]:
    """The setting already in force comes first, so that the user is left with one and not two."""
    keys = {
        "stream-stale": stale_paths,
        "nonstream-stale": stale_paths,
        "socket-read": timeout_paths,
        "request-timeout": timeout_paths,
    }.get(layer.name, lambda _: ())(request)[::-1]
    named = [split_key(name) for name in NAMED_LEVERS.get(layer.name, ())]
    # The provider's key would also cut the non-streamed call's much longer timeout.
    paths = [*named, *keys] if layer.name == "socket-read" else [*keys, *named]
    if layer.setting and layer.setting.path in paths:
        paths.insert(0, layer.setting.path)
    for path in dict.fromkeys(paths):
        yield {path: seconds}
        for companion in _COMPANIONS.get(layer.name, ()):
            yield {path: seconds, companion: seconds}


def as_patches(change: Change) -> tuple[dict[str, Any], dict[str, str | None]]:
    config: dict[str, Any] = {}
    env: dict[str, str | None] = {}
    for path, seconds in change.items():
        value = int(seconds) if seconds is not None and seconds == int(seconds) else seconds
        if len(path) == 1 and VARIABLE.fullmatch(path[0]):
            env[path[0]] = None if value is None else str(value)
            continue
        parent = config
        for key in path[:-1]:
            parent = parent.setdefault(key, {})
        parent[path[-1]] = value
    return config, env
