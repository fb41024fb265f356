"""The limits of Hermes's own silence detectors, and of the breaker that counts their kills."""

from __future__ import annotations

import math

from killtrace.timeouts.behaviour import bare_name
from killtrace.timeouts.call import Call
from killtrace.timeouts.ladder import Ladder, figure
from killtrace.timeouts.request import BEDROCK

STREAM_STALE = "HERMES_STREAM_STALE_TIMEOUT"
LOCAL_STALE = "HERMES_LOCAL_STREAM_STALE_TIMEOUT"
LOCAL_STALE_KEY = "agent.local_stream_stale_timeout"
NONSTREAM_STALE = "HERMES_API_CALL_STALE_TIMEOUT"
HARD_CAP = "HERMES_CODEX_HARD_TIMEOUT_SECONDS"
FIRST_EVENT = "HERMES_CODEX_TTFB_TIMEOUT_SECONDS"
FIRST_EVENT_CEILING = "HERMES_CODEX_TTFB_MAX_SECONDS"
FIRST_EVENT_LARGE = "HERMES_CODEX_TTFB_DISABLE_ABOVE_TOKENS"
EVENT_IDLE = "HERMES_CODEX_EVENT_STALE_TIMEOUT_SECONDS"
GIVE_UP = "HERMES_STREAM_STALE_GIVEUP"
RUN_BUDGET_KEY = "agent.run_budget_seconds"


def stream_stale(call: Call, ladder: Ladder) -> None:
    rules, bedrock = call.rules, call.request.api_mode == BEDROCK
    if call.why_not_streamed or (bedrock and not rules.bedrock_stream_stale):
        return ladder.off(call.why_not_streamed or f"Bedrock streams are not watched in {call.release}")
    ladder.default(rules.stream_stale_s)
    if call.stale_keys and not rules.stream_reads_key:
        ladder.note(f"streams ignore stale_timeout_seconds in {call.release}", call.stale_keys[-1])
    keyed = rules.stream_reads_key and ladder.take_keys(call.stale_keys, STREAM_STALE)
    if not keyed:
        ladder.take(STREAM_STALE)
    # Hermes tests the value, not whether it was set, so an explicit 180 counts as the default.
    if call.local and not bedrock and ladder.value == rules.stream_stale_s:
        return _local_limit(call, ladder)
    floor = call.floor(as_sent=True)
    if keyed and rules.stream_key_is_final:
        if floor and floor[1] > ladder.value:
            ladder.note(f"explicit, so the {floor[0]} floor of {figure(floor[1])} does not apply")
        return None
    ladder.raise_for_context(rules.stream_tiers, call.tokens)
    if floor and floor[1] > ladder.value:
        ladder.set(floor[1], f"{floor[0]} floor")
    elif floor:
        ladder.note(f"the {floor[0]} floor of {figure(floor[1])} is no higher")
    else:
        _note_no_floor(call, ladder)
    if rules.stream_budget_cap and not call.reader.setting(STREAM_STALE):
        _cap_to_budget(call, ladder)
    return None


def nonstream_stale(call: Call, ladder: Ladder) -> None:
    rules = call.rules
    if call.unwatched:
        return ladder.off(f"a {call.request.platform} call has no stale detector in {call.release}")
    ladder.default(rules.nonstream_stale_s)
    explicit = ladder.take_keys(call.stale_keys, NONSTREAM_STALE) or ladder.take(NONSTREAM_STALE)
    floor = call.floor(as_sent=False)
    if explicit:
        if floor and floor[1] > ladder.value:
            ladder.note(f"explicit, so the {floor[0]} floor of {figure(floor[1])} does not apply")
        ladder.raise_for_context(rules.nonstream_tiers, call.tokens)
    elif call.local and not floor:
        ladder.off("local endpoint: no limit")
    else:
        _implicit_nonstream(call, ladder, floor)
    if call.hosted:
        ladder.raise_for_context(rules.responses_floor_tiers, call.tokens, " Codex floor")
        if rules.responses_hard_cap_s is not None:
            ladder.lower_to_ceiling(HARD_CAP, rules.responses_hard_cap_s, "Codex hard cap")
    if call.inline:
        ladder.off_unless_positive()
    return None


def _implicit_nonstream(call: Call, ladder: Ladder, floor: tuple[str, float] | None) -> None:
    rules, request = call.rules, call.request
    if floor:
        ladder.set(floor[1], f"{floor[0]} floor")
    else:
        _note_no_floor(call, ladder)
    ladder.raise_for_context(rules.nonstream_tiers, call.tokens)
    ladder.raise_to(call.effort_floor, f"{request.effort} effort")
    factor = rules.long_decode_factors.get(request.effort or "")
    native = request.provider == "gemini" and call.url.is_native_gemini
    if factor and native and bare_name(request.model).startswith(tuple(rules.long_decode_models)):
        ladder.set(ladder.value * factor, f"{request.effort} effort, ×{figure(factor)}:")
    _cap_to_budget(call, ladder)


def first_event(call: Call, ladder: Ladder) -> None:
    rules = call.rules
    if why := _why_no_event_watch(call):
        return ladder.off(why)
    ladder.default(rules.first_event_s or 0)
    explicit = ladder.take(FIRST_EVENT)
    if ladder.off_unless_positive():
        return None
    if call.hosted:
        if _is_large(call):
            if rules.first_event_large_disarms:
                return ladder.off(f"off for a large request in {call.release}")
            ladder.raise_to(_default_event_idle(call, Ladder("", call.reader)), "large request:")
        ladder.lower_to_ceiling(FIRST_EVENT_CEILING, rules.first_event_ceiling_s, "ceiling")
    elif call.local and rules.first_event_local_allowance and not explicit:
        allowance = Ladder("", call.reader)
        _local_limit(call, allowance)
        if allowance.value > ladder.value:
            ladder.set(allowance.value, "local endpoint", allowance.setting)
    if not explicit:
        ladder.raise_to(call.effort_floor, f"{call.request.effort} effort")
    return None


def event_idle(call: Call, ladder: Ladder) -> None:
    if why := _why_no_event_watch(call):
        ladder.off(why)
    else:
        _default_event_idle(call, ladder)
        ladder.take(EVENT_IDLE)
        ladder.off_unless_positive()


def first_progress(call: Call, ladder: Ladder) -> None:
    rules = call.rules
    if why := _why_no_event_watch(call):
        ladder.off(why)
    elif rules.first_progress_s is None:
        ladder.off(f"not in {call.release}")
    elif not (call.hosted and call.codex_backend and call.tokens > rules.first_progress_above_tokens):
        ladder.off(f"only on the Codex backend, over {figure(rules.first_progress_above_tokens / 1000)}k tokens")
    elif call.reader.number(EVENT_IDLE, -1) != -1:
        ladder.off(f"off when {EVENT_IDLE} is set", call.reader.setting(EVENT_IDLE))
    else:
        ladder.set(rules.first_progress_s, "fixed at")


def breaker(call: Call, ladder: Ladder) -> None:
    if call.rules.breaker is None:
        ladder.off(f"not in {call.release}")
    else:
        ladder.default(call.rules.breaker)
        ladder.take(GIVE_UP)
        ladder.off_unless_positive()


def _why_no_event_watch(call: Call) -> str | None:
    if not call.responses:
        return "only on Responses calls"
    if call.rules.first_event_s is None:
        return f"not in {call.release}"
    return f"not armed on a {call.request.platform} call in {call.release}" if call.inline else None


def _is_large(call: Call) -> bool:
    strict = call.reader.setting("HERMES_CODEX_TTFB_STRICT")
    if strict and str(strict.value).strip().lower() in ("1", "true", "yes", "on"):
        return False
    return 0 < (call.reader.number(FIRST_EVENT_LARGE, call.rules.first_event_large_tokens) or 0) <= call.tokens


def _default_event_idle(call: Call, ladder: Ladder) -> float:
    ladder.default(call.rules.event_idle_s)
    ladder.raise_for_context(call.rules.event_idle_tiers, call.tokens)
    ladder.raise_to(call.effort_floor, f"{call.request.effort} effort")
    return ladder.value


def _local_limit(call: Call, ladder: Ladder) -> None:
    if call.rules.local_stream_stale_s is None:
        ladder.off(f"local endpoint: no limit in {call.release}")
    else:
        ladder.set(call.rules.local_stream_stale_s, "local endpoint")
        ladder.take(LOCAL_STALE_KEY)
        ladder.take(LOCAL_STALE)


def _note_no_floor(call: Call, ladder: Ladder) -> None:
    if call.request.model:
        ladder.note(f"no floor for this model in {call.release}")


def _cap_to_budget(call: Call, ladder: Ladder) -> None:
    budget, rules = call.request.run_budget_s, call.rules
    if not budget or not math.isfinite(budget) or not call.behaviour.reads(RUN_BUDGET_KEY, call.release):
        return
    left = budget - (call.request.elapsed_s or 0)
    cap = max(rules.budget_cap_least_s, left * rules.budget_cap_share)
    if cap < ladder.value:
        setting = call.reader.setting(RUN_BUDGET_KEY) if budget == call.reader.run_budget() else None
        ladder.set(cap, f"{max(left, 0):.0f} s of run budget left: cap", setting)
        ladder.capped = True
