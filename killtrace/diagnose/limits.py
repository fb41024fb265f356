"""Asks the resolver about an attempt, under the release and settings of its moment."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from killtrace.diagnose.releases import Releases
from killtrace.events import Channel
from killtrace.ingest.reading import Input
from killtrace.ingest.recording import Snapshot
from killtrace.timeline.model import CLIENT_TIMER, TRANSPORT, Attempt, Run
from killtrace.timeouts import (
    LAYERS,
    Layer,
    Release,
    Request,
    Resolution,
    Resolver,
    Settings,
    matches,
    releases_fitting,
)

# A bare "Connection error." later than this came from a connection that had been open.
_NEVER_CONNECTED_S = 60.0


@dataclass(frozen=True, eq=False)
class Basis:
    """What an attempt's limits follow from. Attempts on one route and context tier share one."""

    resolver: Resolver
    request: Request
    resolution: Resolution
    _layers: dict[str, Layer] = field(default_factory=dict)

    @property
    def known(self) -> bool:
        """False where no config was seen, so that the limits are only Hermes's defaults."""
        return self.resolver.settings.known

    def layer(self, killer: str | None) -> Layer | None:
        if killer is None or killer not in LAYERS or killer == "breaker":
            return None
        if killer not in self._layers:
            self._layers[killer] = self.resolver.layer(self.request, killer)
        return self._layers[killer]

    def recomputed(self, killer: str | None) -> float | None:
        layer = self.layer(killer)
        return layer.seconds if layer and self.known else None


class Limits:
    def __init__(self, found: Input, releases: Releases, run_budget: float | None) -> None:
        self._found, self._releases, self._run_budget = found, releases, run_budget
        self._snapshots: dict[str | None, list[Snapshot]] = {}
        for snapshot in found.snapshots:
            self._snapshots.setdefault(snapshot.process, []).append(snapshot)
        self.resolver = cache(lambda settings, release: Resolver(settings, release, found.home.behaviour))
        self.basis_of = cache(lambda resolver, request: Basis(resolver, request, resolver.resolve(request)))
        # Asked for every attempt, and the answers are few.
        self._configured_budget = cache(lambda settings, release: self.resolver(settings, release).reader.run_budget())

    @property
    def settings(self) -> Settings:
        """Today's: the home's, else the last that were recorded."""
        home, snapshots = self._found.home, self._found.snapshots
        return home.settings if home.settings.known or not snapshots else snapshots[-1].settings

    @property
    def today(self) -> Resolver:
        return self.resolver(self.settings, self._releases.at(float("inf")))

    @property
    def smallest_budget(self) -> float | None:
        releases = {self._releases.at(order) for order in (*self._releases.changes, float("-inf"))}
        recorded = {(snapshot.settings, snapshot.release, snapshot.run_budget_s) for snapshot in self._found.snapshots}
        budgets = [
            self._run_budget,
            *(self.settings.run_budget(release) for release in releases),
            *(budget or settings.run_budget(release or max(releases)) for settings, release, budget in recorded),
        ]
        return min(filter(None, budgets), default=None)

    def in_force(self, process: str | None, order: float) -> tuple[Settings, Release, float | None]:
        """The settings, the release and the budget given on the command line."""
        release = self._releases.at(order)
        for snapshot in reversed(self._snapshots.get(process, ())):
            if snapshot.t <= order + 1:
                recorded = None if self._releases.overridden else snapshot.release
                return snapshot.settings, recorded or release, self._run_budget or snapshot.run_budget_s
        return self.settings, release, self._run_budget

    def budget(self, run: Run) -> float | None:
        if run.budget_notice:
            return run.budget_notice.threshold
        if run.review or run.platform == "subagent":
            return None
        settings, release, given = self.in_force(run.process, run.last.order)
        return given or self._configured_budget(settings, release)

    def basis(self, run: Run, attempt: Attempt | None = None) -> Basis:
        """For the run's last route, if there is no attempt."""
        route = attempt or run
        line = attempt.lines[0] if attempt and attempt.lines else run.last
        settings, release, _ = self.in_force(run.process, line.order)
        resolver, stored = self.resolver(settings, release), self._found.sessions.get(run.session or "")
        budget = self.budget(run)
        elapsed = run.elapsed(attempt.armed) if attempt and budget else None
        tokens = route.tokens if route.tokens is not None else run.tokens
        request = Request(
            provider=route.provider,
            model=route.model,
            base_url=route.base_url or (stored.base_url if stored and route.provider == run.provider else None),
            api_mode=route.api_mode,
            platform=run.platform,
            context_tokens=None if tokens is None else resolver.context_tier(tokens),
            effort=run.effort or (stored.effort if stored else None),
            run_budget_s=budget,
            elapsed_s=elapsed and round(elapsed),
            streaming=route.streaming,
        )
        return self.basis_of(resolver, request)

    def narrow_release(self, runs: Iterable[Run]) -> None:
        """Where nothing names the release, but the settings are known, the timers that fired rule some out."""
        if self._releases.named or not self.settings.known:
            return
        logged: set[tuple[Request, str, float]] = set()
        unlogged: dict[tuple[Request, str], float] = {}
        ended = [(run, one) for run in runs for call in run.calls for one in call.attempts if one.killer]
        for run, attempt in ended:
            if attempt.threshold and attempt.killer:
                logged.add((self.basis(run, attempt).request, attempt.killer, attempt.threshold))
            elif attempt.killer == CLIENT_TIMER and attempt.age and not attempt.start_inferred:
                basis = self.basis(run, attempt)
                timer = basis.request, settled_killer(attempt, basis, attempt.age) or ""
                unlogged[timer] = min(attempt.age, unlogged.get(timer, attempt.age))
        if not (logged or unlogged):
            return

        def in_time(release: Release) -> bool:
            resolver = self.resolver(self.settings, release)
            limits = ((resolver.layer(*timer).seconds, age) for timer, age in unlogged.items() if timer[1] in LAYERS)
            return all(limit is not None and limit <= age + 1 for limit, age in limits)

        self._releases.prefer(filter(in_time, releases_fitting(self.settings, self._found.home.behaviour, logged)))

    def is_guessed(self, order: float) -> bool:
        return len(self._releases.fitting(order)) > 1

    def set_today(self, basis: Basis, killer: str | None) -> float | None:
        """The killer's limit under today's settings, if one of them sets it."""
        layer = self.basis_of(self.today, basis.request).layer(killer) if self._found.home.settings.known else None
        return layer.seconds if layer and layer.setting else None

    def likeliest(self, resolver: Resolver, request: Request, killer: str, logged: float) -> Resolver:
        """Where the release is a guess, the newest possible one that gives the logged threshold."""
        guessed = not self._releases.named and killer in LAYERS
        possible = reversed(self._releases.fitting(float("inf"))) if guessed else ()
        others = (self.resolver(resolver.settings, release) for release in possible)
        return next((other for other in others if matches(other, request, killer, logged)), resolver)

    def under_newest(self, basis: Basis) -> Basis:
        """The call as the newest release would stream it."""
        resolver = self.resolver(basis.resolver.settings, basis.resolver.behaviour.releases[-1])
        return self.basis_of(resolver, basis.resolution.request._replace(api_mode="chat_completions", streaming=True))


def settled_killer(attempt: Attempt, basis: Basis, age: float | None) -> str | None:
    """Several killers share one error text; the attempt's age and limits tell them apart."""
    if attempt.killer == TRANSPORT:
        return "upstream" if (age or 0) > _NEVER_CONNECTED_S else "network"
    if attempt.killer != CLIENT_TIMER:
        return attempt.killer
    resolution = basis.resolution
    streamed = resolution.streams or bool(attempt.streaming)
    before_headers = attempt.cause == "request-timed-out"
    killer = (
        "socket-read"
        if streamed and not (before_headers and resolution.request_timeout_configured)
        else "request-timeout"
    )
    layer = basis.layer(killer)
    if before_headers and fits(age, resolution.connect_timeout_s) and not fits(age, layer.seconds if layer else None):
        return "network"
    return killer


def fits(age: float | None, limit: float | None) -> bool:
    """An age includes building the request, so it runs a little over."""
    return age is not None and limit is not None and limit - 1 <= age <= limit * 1.03 + 5


def is_trace(attempt: Attempt) -> bool:
    return bool(attempt.lines) and attempt.lines[0].channel == Channel.TRACE
