"""The one resolver: settings, a release and a request in; every layer with its steps out."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from killtrace.timeouts import client_timers, detectors, supervisors
from killtrace.timeouts.behaviour import Behaviour, Release, loose_name
from killtrace.timeouts.call import Call
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.ladder import Crash, Ladder, Layer
from killtrace.timeouts.levers import Change, as_patches
from killtrace.timeouts.reader import Reader
from killtrace.timeouts.request import CHAT, EFFORTS, Request
from killtrace.timeouts.routes import Routes
from killtrace.timeouts.settings import Settings, split_key

_CLIMBS: Mapping[str, Callable[[Call, Ladder], None]] = {
    "stream-stale": detectors.stream_stale,
    "nonstream-stale": detectors.nonstream_stale,
    "first-event": detectors.first_event,
    "event-idle": detectors.event_idle,
    "first-progress": detectors.first_progress,
    "socket-read": client_timers.socket_read,
    "request-timeout": client_timers.request_timeout,
    "breaker": detectors.breaker,
    "cron-inactivity": supervisors.cron_inactivity,
    "gateway-inactivity": supervisors.gateway_inactivity,
    "subagent-timeout": supervisors.subagent_timeout,
    "turn-liveness": supervisors.turn_liveness,
}
_IN_GATEWAY = ("cron-inactivity", "gateway-inactivity")
_EVENT_WATCHDOGS = ("first-event", "event-idle", "first-progress")


class Resolution(NamedTuple):
    """`nonstream-stale` and `request-timeout` are those of the call with streaming off, even where it streams."""

    request: Request  # completed
    layers: Mapping[str, Layer]
    limits: Mapping[str, float]  # of the layers that can end the default call, soonest first
    streams: bool  # watched as a stream, which a Responses call never is
    inline: bool
    local: bool
    stale_layer: str | None
    request_timeout_configured: bool
    connect_timeout_s: float | None

    @property
    def winner(self) -> str | None:
        """The layer that ends the call if the provider sends nothing at all."""
        return next((name for name in self.limits if name not in ("event-idle", "first-progress")), None)

    @property
    def crash(self) -> Layer | None:
        """The layer whose malformed variable fails the default call before it is sent."""
        return next((self.layers[name] for name in _own_timers(self.streams) if self.layers[name].crash), None)


class Resolver:
    def __init__(self, settings: Settings, release: Release, behaviour: Behaviour) -> None:
        self.settings, self.release, self.behaviour = settings, release, behaviour
        self.rules = behaviour.rules(release)
        self.reader = Reader(settings, release, behaviour)
        self.gateway_reader = Reader(settings, release, behaviour, gateway=True)
        # A file that Hermes rejects still tells which models the user means.
        self.routes = Routes(self.reader if self.reader.configs else Reader(_accepted(settings), release, behaviour))
        self._route = lru_cache(maxsize=1024)(self._complete_route)
        self._changed: dict[frozenset[tuple[KeyPath, float | None]], Resolver] = {}
        self._resolve = lru_cache(maxsize=4096)(self._climb_all)
        self._layer = lru_cache(maxsize=4096)(self._climb_one)
        self._other_releases: dict[Release, Resolver] = {}

    def under(self, settings: Settings | None = None, release: Release | None = None) -> Resolver:
        release = release or self.release
        if settings:
            return Resolver(settings, release, self.behaviour)
        if release not in self._other_releases:
            self._other_releases[release] = Resolver(self.settings, release, self.behaviour)
        return self._other_releases[release]

    def changed(self, change: Change) -> Resolver:
        """Under other timeout settings, which leave the routes as they are."""
        if not change:
            return self
        if (key := frozenset(change.items())) not in self._changed:
            other = self._changed[key] = self.under(self.settings.merged(*as_patches(change)))
            other.routes = self.routes
            if split_key(detectors.RUN_BUDGET_KEY) not in change:
                other._route = self._route
        return self._changed[key]

    def reader_for(self, request: Request) -> Reader:
        return self.gateway_reader if request.in_gateway else self.reader

    @cached_property
    def context_bounds(self) -> tuple[int, ...]:
        """The first token count of each tier above the lowest, with any that the user's variables add."""
        large = self.gateway_reader.number(detectors.FIRST_EVENT_LARGE) or 0
        return tuple(sorted({*self.behaviour.context_bounds, *([math.ceil(large)] if 0 < large < math.inf else [])}))

    def context_tier(self, tokens: int) -> int:
        """The smallest token count that resolves as this one does."""
        return (0, *self.context_bounds)[bisect_right(self.context_bounds, tokens)]

    def complete(self, request: Request) -> Request:
        """Fills what is unknown from the config and the built-in providers. What neither tells stays None."""
        route = self._route(request.provider, request.model, request.base_url, request.api_mode, request.platform)
        return route._replace(
            context_tokens=request.context_tokens,
            effort=request.effort.lower() if request.effort else route.effort,
            run_budget_s=request.run_budget_s or route.run_budget_s,
            elapsed_s=request.elapsed_s,
            streaming=route.streaming if request.streaming is None else request.streaming,
            pinned=request.pinned or route.pinned,
        )

    def resolve(self, request: Request) -> Resolution:
        request = self.complete(request)
        return self._resolve(self._shared(request))._replace(request=request)

    def layer(self, request: Request, killer: str) -> Layer:
        """The layer of that name, on the path that the request must have taken for it to fire."""
        return self._layer(self._shared(self.complete(request.killed_by(killer))), killer)

    def _shared(self, request: Request) -> Request:
        """One request for all those that resolve alike."""
        tier = self.context_tier(request.context_tokens or 0)
        elapsed = request.elapsed_s if request.run_budget_s else None
        is_shared = (tier, elapsed) == (request.context_tokens, request.elapsed_s)
        return request if is_shared else request._replace(context_tokens=tier, elapsed_s=elapsed)

    def _complete_route(
        self, provider: str | None, model: str | None, base_url: str | None, api_mode: str | None, platform: str | None
    ) -> Request:
        request = self.routes.complete(Request(provider, model, base_url, api_mode, platform))
        streaming = self.reader.setting("model.streaming")
        switched_off = streaming and str(streaming.value).strip().lower() in ("false", "0", "no", "off")
        return request._replace(
            effort=self._effort(request),
            run_budget_s=self.reader.run_budget(),
            streaming=self.behaviour.provider(request.provider).streams and not switched_off,
        )

    def _effort(self, request: Request) -> str | None:
        overrides = self.reader.setting("agent.reasoning_overrides")
        models = overrides.value if overrides and isinstance(overrides.value, Mapping) else {}
        paths = [
            *([("delegation", "reasoning_effort")] if request.platform == "subagent" else []),
            *(("agent", "reasoning_overrides", m) for m in models if loose_name(str(m)) == loose_name(request.model)),
            ("agent", "reasoning_effort"),
        ]
        return next(filter(None, (_effort_level(self.reader.value(*path)) for path in paths)), None)

    def _call(self, request: Request) -> Call:
        return Call(request if request.api_mode else request._replace(api_mode=CHAT), self.reader_for(request))

    def _climb_one(self, request: Request, name: str) -> Layer:
        return self._climb(name, self._call(request))

    def _climb(self, name: str, call: Call) -> Layer:
        ladder = Ladder(name, self.gateway_reader if name in _IN_GATEWAY else call.reader)
        try:
            _CLIMBS[name](call, ladder)
        except Crash as crash:
            ladder.off(f"{crash.setting.key} is not a number, so the call crashes", crash.setting)
            return ladder.layer(crash.setting)
        return ladder.layer()

    def _climb_all(self, request: Request) -> Resolution:
        call = self._call(request)
        layers = {name: self._climb(name, call) for name in _CLIMBS}
        streams = call.why_not_streamed is None
        stale, client = _own_timers(streams)
        # On a tie the detector is named, so it goes first.
        armed = (stale, *_EVENT_WATCHDOGS, client, *supervisors.ending_a_wait(call))
        limits = {name: seconds for name in armed if (seconds := layers[name].seconds) is not None}
        configured = next(filter(None, (key.seconds() for key in reversed(call.timeout_keys))), None)
        return Resolution(
            request=request,
            layers=layers,
            limits=dict(sorted(limits.items(), key=lambda limit: limit[1])),
            streams=streams,
            inline=call.inline,
            local=call.local,
            stale_layer=stale if stale in limits else None,
            request_timeout_configured=configured is not None,
            connect_timeout_s=client_timers.connect_timeout(call, configured),
        )


def _own_timers(streams: bool) -> tuple[str, str]:
    return ("stream-stale", "socket-read") if streams else ("nonstream-stale", "request-timeout")


def _accepted(settings: Settings) -> Settings:
    return replace(settings, config=replace(settings.config, duplicates=()))


def _effort_level(value: object) -> str | None:
    """An effort is a word, `false`, or a mapping of `enabled` and `effort`."""
    if isinstance(value, dict):
        value = value.get("enabled", True) and value.get("effort")
    level = "none" if value is False else str(value or "").strip().lower()
    return level if level in EFFORTS else None
