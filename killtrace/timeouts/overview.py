"""What `explain` says about one route, and about the difference that other settings or another release make.

The results are built without validation, whose first use would cost `explain` a tenth of its time.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby

from pydantic import Field

from killtrace.model import Model
from killtrace.timeouts.ladder import Layer, Step
from killtrace.timeouts.request import LAYERS, Request
from killtrace.timeouts.resolver import Resolution, Resolver
from killtrace.timeouts.urls import Url
from killtrace.timeouts.worst import WorstCase, worst_case


class LayerOverview(Model):
    seconds: float | None = Field(description="Null if the layer cannot fire; a count for the breaker.")
    steps: list[str]
    settings: list[Step] = Field(description="The steps that involve a setting, with its key, file and line.")

    @classmethod
    def of(cls, layer: Layer) -> LayerOverview:
        settings = [step for step in layer.steps if step.key]
        return cls.model_construct(seconds=layer.seconds, steps=list(map(str, layer.steps)), settings=settings)


class ContextTier(Model):
    from_tokens: int
    limits: dict[str, float] = Field(description="The armed layers, soonest first.")


class RouteOverview(Model):
    labels: list[str] = Field(description="Everything in the home that calls a model in this way.")
    provider: str | None
    model: str | None
    endpoint: str | None = Field(description="Host and port; null if unknown, or if it comes from .env.")
    api_mode: str | None
    platform: str | None
    effort: str | None
    run_budget_s: float | None
    local: bool
    streams: bool
    inline: bool
    armed: list[str] = Field(description="The layers that can end the call, soonest first.")
    winner: str | None = Field(description="The layer that ends a call on which nothing arrives.")
    layers: dict[str, LayerOverview]
    by_context: list[ContextTier] = Field(description="Empty if a context size was given.")
    worst_case: WorstCase


class Change(Model):
    route: str
    layer: str
    from_tokens: int
    below_tokens: int | None
    before_s: float | None
    after_s: float | None
    only_if_not_streamed: bool
    steps: list[str] = Field(description="How the new value comes about.")


def overview(resolver: Resolver, request: Request, label: str) -> RouteOverview:
    resolution = resolver.resolve(request)
    request = resolution.request
    tiers = groupby(_by_context(resolver, request), key=lambda tier: tier[1].limits)
    by_context = [ContextTier.model_construct(from_tokens=next(same)[0], limits=dict(limits)) for limits, same in tiers]
    return RouteOverview.model_construct(
        labels=[label],
        provider=request.provider,
        model=request.model,
        endpoint=_endpoint(resolver, request),
        api_mode=request.api_mode,
        platform=request.platform,
        effort=request.effort,
        run_budget_s=request.run_budget_s,
        local=resolution.local,
        streams=resolution.streams,
        inline=resolution.inline,
        armed=list(resolution.limits),
        winner=resolution.winner,
        layers={name: LayerOverview.of(layer) for name, layer in resolution.layers.items()},
        by_context=by_context,
        worst_case=worst_case(resolver, request),
    )


def _endpoint(resolver: Resolver, request: Request) -> str | None:
    text, url = request.base_url or "", Url.parse(request.base_url)
    # With no scheme, or a `/` in its password, what parses as the host may be a credential.
    if not re.fullmatch(r"\w+://([^/?#]*@)?[^@]+", text):
        return None
    if text == resolver.behaviour.provider(request.provider).base_url:
        return url.address
    private = any(url.host in str(value).lower() for env in resolver.reader.envs for value in env.values.values())
    return None if private else url.address


def differences(label: str, before: tuple[Resolver, Request], after: tuple[Resolver, Request]) -> Iterator[Change]:
    """Each layer that moves, once for each range of context sizes over which it moves alike."""
    size = after[1].context_tokens
    sizes = sorted({0, *before[0].context_bounds, *after[0].context_bounds}) if size is None else [size]
    old, new = ([r.resolve(request._replace(context_tokens=n)) for n in sizes] for r, request in (before, after))
    streams = old[0].streams, new[0].streams
    for name in LAYERS:
        # Where nothing streams, it is request-timeout under another name.
        if name == "socket-read" and not any(streams):
            continue
        values = [(o.layers[name].seconds, n.layers[name].seconds) for o, n in zip(old, new, strict=True)]
        starts = [i for i, pair in enumerate(values) if i == 0 or pair != values[i - 1]]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            if values[start][0] != values[start][1]:
                yield Change(
                    route=label,
                    layer=name,
                    from_tokens=sizes[start] if size is None else 0,
                    below_tokens=None if end is None else sizes[end],
                    before_s=values[start][0],
                    after_s=values[start][1],
                    only_if_not_streamed=name in ("nonstream-stale", "request-timeout") and all(streams),
                    steps=list(map(str, new[start].layers[name].steps)),
                )


def _by_context(resolver: Resolver, request: Request) -> Iterator[tuple[int, Resolution]]:
    for tokens in (0, *resolver.context_bounds) if request.context_tokens is None else ():
        yield tokens, resolver.resolve(request._replace(context_tokens=tokens))
