"""How long a turn can wait on a provider that sends nothing at all, retries included."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from killtrace.model import Model
from killtrace.timeouts.request import ANTHROPIC, CHAT, CLIENT_TIMERS, RESPONSES, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolver

Ending = Literal["fallback", "breaker", "supervisor", "failure", "never", "crash"]
_MOST = 1000  # calls or attempts to follow; a config may ask for any number


class WorstCase(Model):
    """Approximate: Hermes adds jitter to its back-off, and how a kill surfaces decides some retries."""

    first_retry_s: float | None
    attempts: int
    total_s: float | None
    ended_by: Ending
    ending: str


def worst_case(resolver: Resolver, request: Request) -> WorstCase:
    request = resolver.complete(request)
    first = resolver.resolve(request)
    supervisor = next((name for name in first.limits if name in SUPERVISORS), None)
    deadline = first.limits[supervisor] if supervisor else float("inf")
    breaker = first.layers["breaker"].seconds
    fallback = resolver.routes.fallback_after(request)
    chain = {(route.request.provider, route.request.model) for route in resolver.routes.chain_of(request)}
    is_fallback = (request.provider, request.model) in chain
    clock, attempts, streak, first_retry = 0.0, 0, 0, None

    def ended(by: Ending, ending: str, total: float | None) -> WorstCase:
        return WorstCase.model_construct(
            first_retry_s=first_retry, attempts=attempts, total_s=total, ended_by=by, ending=ending
        )

    if first.crash:
        return ended("crash", "every call crashes before it is sent", 0)
    tripped = False
    for pause in islice(_pauses(resolver, request, bool(fallback), is_fallback), _MOST):
        if tripped := breaker is not None and streak >= breaker:
            break
        clock += pause
        now = resolver.resolve(request._replace(elapsed_s=(request.elapsed_s or 0) + clock))
        if now.winner is None:
            return ended("never", "no timer ends the wait", None)
        limit, tries = max(now.limits[now.winner], 0), _tries(resolver, request, now.streams, now.winner)
        first_retry = first_retry or (None if now.winner in SUPERVISORS else limit)
        if clock + limit * tries >= deadline:
            attempts += 1 + int(max(deadline - clock - 1, 0) // max(limit, 1))
            return ended("supervisor", f"{supervisor} ends the run", deadline)
        clock, attempts = clock + limit * tries, attempts + tries
        streak += tries if now.winner == now.stale_layer else 0
    if fallback:
        return ended("fallback", f"Hermes falls back to {fallback.model} on {fallback.provider}", clock)
    if tripped:
        return ended("breaker", "the breaker refuses further calls", clock)
    return ended("failure", "the turn fails", clock)


def _pauses(resolver: Resolver, request: Request, has_fallback: bool, is_fallback: bool) -> Iterator[float]:
    """The wait before each call of one step."""
    rules = resolver.rules
    calls = max(1, _count(resolver, request, "agent.api_max_retries", rules.calls_per_step))
    one_set = [0, *_repeating(rules.backoff_s, calls - 1)]
    if has_fallback and rules.calls_before_fallback and calls >= rules.calls_before_fallback:
        yield from one_set[: rules.calls_before_fallback]
        return
    yield from one_set
    if not is_fallback and request.provider not in rules.no_client_rebuild:
        yield from one_set
    if not has_fallback:
        cycles = _count(resolver, request, "agent.auto_recovery_cycles", rules.recovery_cycles)
        for wait in _repeating(rules.recovery_waits_s, cycles):
            yield from (wait, *one_set[1:])


def _tries(resolver: Resolver, request: Request, streams: bool, killer: str) -> int:
    """The attempts inside one call."""
    if streams and request.api_mode in (None, CHAT, ANTHROPIC):
        return 1 + _count(resolver, request, "HERMES_STREAM_RETRIES", resolver.rules.stream_retries)
    return 2 if request.api_mode == RESPONSES and killer in CLIENT_TIMERS else 1


def _count(resolver: Resolver, request: Request, name: str, default: int) -> int:
    return int(min(max(resolver.reader_for(request).number(name, default) or 0, 0), _MOST))


def _repeating(waits: Sequence[float], length: int) -> list[float]:
    return [waits[min(position, len(waits) - 1)] for position in range(length)]
