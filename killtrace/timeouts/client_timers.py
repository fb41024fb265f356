"""The timeouts that Hermes hands to its HTTP client. They limit each read, not the whole call."""

from __future__ import annotations

import math
from collections.abc import Callable

from killtrace.timeouts import detectors
from killtrace.timeouts.call import Call
from killtrace.timeouts.ladder import Ladder
from killtrace.timeouts.request import ANTHROPIC, BEDROCK, CHAT

API_TIMEOUT = "HERMES_API_TIMEOUT"
READ_TIMEOUT = "HERMES_STREAM_READ_TIMEOUT"


def request_timeout(call: Call, ladder: Ladder) -> None:
    rules, api_mode = call.rules, call.request.api_mode
    if api_mode == BEDROCK:
        ladder.off("left to the AWS SDK")
    elif api_mode == ANTHROPIC:
        ladder.default(rules.anthropic_timeout_s)
        ladder.take_keys(call.timeout_keys)
    elif call.responses and not rules.responses_reads_variable:
        ladder.default(rules.responses_sdk_timeout_s or math.inf)
        ladder.take_keys(call.timeout_keys)
    else:
        ladder.default(rules.request_timeout_s)
        if not ladder.take_keys(call.timeout_keys, API_TIMEOUT):
            ladder.take(API_TIMEOUT)
        if call.responses and not 0 < ladder.value < math.inf:
            _without_responses_timeout(call, ladder)


def _without_responses_timeout(call: Call, ladder: Ladder) -> None:
    if call.rules.responses_sdk_timeout_s is not None:
        ladder.set(call.rules.responses_sdk_timeout_s, "not passed on, so the SDK's")
    elif call.inline:
        ladder.set(_value_of(detectors.nonstream_stale, call), "not passed on, so nonstream-stale's")
    else:
        ladder.off("not passed on, so no limit")


def socket_read(call: Call, ladder: Ladder) -> None:
    rules = call.rules
    if call.request.api_mode != CHAT or call.why_not_streamed:
        return request_timeout(call, ladder)
    ladder.default(rules.socket_read_s)
    if ladder.take_keys(call.timeout_keys, READ_TIMEOUT):
        return None
    whole, setting = ladder.read(API_TIMEOUT) or (rules.request_timeout_s, None)
    ladder.take(READ_TIMEOUT)
    if ladder.value != rules.socket_read_s:
        return None
    if call.local:
        ladder.set(whole, f"local endpoint: {API_TIMEOUT}" if setting else "local endpoint", setting)
    elif rules.socket_read_follows_stale and (stale := _value_of(detectors.stream_stale, call)) < math.inf:
        ladder.raise_to(stale, "follows stream-stale")
    return None


def connect_timeout(call: Call, configured: float | None) -> float | None:
    """None where Hermes sets none apart from the request timeout."""
    api_mode, cap = call.request.api_mode or CHAT, call.rules.connect_key_cap_s
    if api_mode == CHAT and call.why_not_streamed:
        return None
    return min(configured, cap) if api_mode == CHAT and configured and cap else call.rules.connect_s.get(api_mode)


def _value_of(climb: Callable[[Call, Ladder], None], call: Call) -> float:
    ladder = Ladder("", call.reader)
    climb(call, ladder)
    return ladder.value
