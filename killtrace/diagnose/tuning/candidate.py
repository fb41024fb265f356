"""Settings or a release to try, and the limits that they give a call that was made under others."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from killtrace.diagnose.limits import Basis
from killtrace.diagnose.study import Study
from killtrace.errors import InputError
from killtrace.home import read_settings, secrets_of
from killtrace.home.config import is_hermes_config
from killtrace.timeouts import DETECTORS, SUPERVISORS, Fix, Release, Request, Resolver, Settings
from killtrace.timeouts.documents import Document
from killtrace.timeouts.request import RESPONSES


@dataclass(frozen=True)
class Candidate:
    """What it leaves out stays as it is today, so `Candidate()` is today's settings and release."""

    config: Document | None = None
    """In place of config.yaml. The variables of .env stay."""
    overrides: tuple[str, ...] = ()
    release: Release | None = None
    fix: Fix | None = None

    @classmethod
    def read(
        cls,
        config: str | os.PathLike[str] | None = None,
        overrides: Iterable[str] = (),
        hermes_version: str | None = None,
    ) -> Candidate:
        """From `--config`, `--set` and `--hermes-version`. Raises InputError if one cannot be used."""
        document = None if config is None else read_settings(Path(config), None).config
        if document and document.values and not (is_hermes_config(document) or "model" in document.values):
            raise InputError(f"{config}: not a Hermes config")
        candidate = cls(document, tuple(overrides), Release.parse(hermes_version) if hermes_version else None)
        candidate.over(Settings())
        return candidate

    @property
    def given(self) -> bool:
        return bool(self.config or self.overrides or self.release or self.fix)

    @property
    def secrets(self) -> frozenset[str]:
        """To mask in a result, beside those of the inputs."""
        return secrets_of(self.over(Settings()))

    def over(self, settings: Settings) -> Settings:
        if self.config:
            settings = replace(settings, config=self.config, known=True)
        settings = settings.overridden(self.overrides)
        return settings.merged(self.fix.config, self.fix.env) if self.fix else settings


class Timer(NamedTuple):
    """One layer that the candidate arms on a call. No limit is infinity."""

    layer: str
    limit_s: float
    """At the start of a turn."""
    spent_limit_s: float
    """Once the run budget is spent."""
    next_tier_limit_s: float
    top_tier_limit_s: float
    next_tier: float
    budget_s: float | None
    chosen: bool
    """A setting of the user's gives the limit."""
    in_one_piece: bool
    """The answer does not stream, so nothing arrives before the end."""
    was_s: float
    """What the settings of the call's own time give this layer."""
    was_spent_s: float
    was_budget_s: float | None


TIMERS = pl.Schema(
    dict.fromkeys(Timer._fields, pl.Float64())
    | {"layer": pl.String(), "chosen": pl.Boolean(), "in_one_piece": pl.Boolean()}
)


class Trial:
    """A candidate applied to one input."""

    def __init__(self, study: Study, candidate: Candidate) -> None:
        today = study.limits.today
        self.resolver: Resolver = study.limits.resolver(
            candidate.over(today.settings), candidate.release or today.release
        )
        self.candidate = candidate
        self._resolver_of, self._possible_releases = study.limits.resolver, study.releases.fitting(math.inf)
        self._budget_given = bool(study.options.run_budget)
        self._timers = cache(lambda before, request, supervisor: tuple(self._armed(before, request, supervisor)))

    def timers(self, basis: Basis, killer: str | None) -> tuple[Timer, ...]:
        request = basis.request.killed_by(killer) if killer in DETECTORS else basis.request
        return self._timers(basis.resolver, request._replace(elapsed_s=None), killer if killer in SUPERVISORS else None)

    def request(self, before: Resolver, request: Request) -> Request:
        """The same call to the same endpoint, less what only followed from the settings and release of its time."""
        was = before.resolve(request)
        # Some releases never stream a cron call, and the input may leave open which one made this.
        suspects = self._possible_releases if self.resolver.release != before.release else ()
        makers = (before, *(self._resolver_of(before.settings, release) for release in suspects))
        as_configured = any(one.resolve(request._replace(streaming=None)).streams == was.streams for one in makers)
        budget_configured = not self._budget_given and request.run_budget_s == before.reader.run_budget()
        return (was.request if before.settings.known else request)._replace(
            effort=request.effort,
            streaming=None if as_configured else request.streaming,
            run_budget_s=None if budget_configured else request.run_budget_s,
            elapsed_s=None,
        )

    def _armed(self, before: Resolver, old: Request, supervisor: str | None) -> Iterator[Timer]:
        def limits(resolver: Resolver, request: Request) -> dict[str, float]:
            """With the supervisor that ended the call, even if it seldom ends one."""
            armed = dict(resolver.resolve(request).limits)
            if supervisor and (limit := resolver.layer(request, supervisor).seconds) is not None:
                armed[supervisor] = limit
            return armed

        resolver, request = self.resolver, self.request(before, old)
        now = resolver.resolve(request)
        budget, was_budget = now.request.run_budget_s, before.complete(old).run_budget_s
        bounds = resolver.context_bounds
        next_tier = next((bound for bound in bounds if bound > (request.context_tokens or 0)), bounds[-1])
        variants = (
            limits(resolver, request._replace(elapsed_s=budget)),
            limits(resolver, request._replace(context_tokens=next_tier)),
            limits(resolver, request._replace(context_tokens=bounds[-1])),
            limits(before, old),
            limits(before, old._replace(elapsed_s=was_budget)),
        )
        for layer, limit in limits(resolver, request).items():
            spent, above, top, was, was_spent = (variant.get(layer, math.inf) for variant in variants)
            yield Timer(
                *(layer, limit, spent, above, top, next_tier, budget),
                chosen=now.layers[layer].setting is not None,
                in_one_piece=not now.streams and now.request.api_mode != RESPONSES,
                was_s=was,
                was_spent_s=was_spent,
                was_budget_s=was_budget,
            )
