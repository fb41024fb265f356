"""The log calls of Hermes's that the recorder knows, read from the template and its arguments before any formatting."""

from __future__ import annotations

import re
from typing import Any

from . import allowed

# The methods to tap, by logger.
SOURCES = {
    "agent.chat_completion_helpers": ("warning",),
    "agent.codex_runtime": ("debug",),
    "agent.conversation_loop": ("info", "warning", "error"),
    "agent.stream_diag": ("warning",),
    "agent.turn_context": ("info",),
    "agent.turn_liveness": ("error",),
    "cron.scheduler": ("error",),
    "gateway.run": ("error",),
    "tools.delegate_tool": ("warning",),
}

SUPERVISORS = {
    "cron-inactivity": r"Job '%s' idle for %",
    "gateway-inactivity": r"Agent idle for %",
    "subagent-timeout": r"Subagent %d %s after %",
    "turn-liveness": r"Turn liveness watchdog fired",
}
KILLERS = {
    "stream-stale": r"(Bedrock s|S)tream stale for %",
    "nonstream-stale": r"(%s|N)on-streaming API call stale for %",
    "first-event": r"Codex stream produced no [a-z ]+ within TTFB cutoff",
    "event-idle": r"Codex stream produced no SSE events for %",
    "first-progress": r"Codex stream produced lifecycle events but no",
    **SUPERVISORS,
}
_KINDS = {
    **KILLERS,
    "turn-start": r"conversation turn: ",
    "turn-end": r"Turn ended",
    "gave-up": r"%sAPI call failed after %s retries|(%s|\[[^\]]*\] ?)?Non-retryable client error: ",
    "drop": r"Stream %s on attempt %",
    "broken-stream": r"Streaming failed after partial delivery|Stream died after deltas",
    "early-end": r"Stream ended with no finish_reason|Clean EOF, no finish_reason",
    "reconnect": r"Codex Responses stream (connect|transport) failed",
}
_KIND = re.compile("|".join(f"(?P<{kind.replace('-', '_')}>{start})" for kind, start in _KINDS.items()))
_PLACEHOLDER = re.compile(r"(?:(\w+)=~?)?%[.\d]*([sdfr])")


def kind_of(template: object) -> str | None:
    match = _KIND.match(template) if isinstance(template, str) else None
    return match.lastgroup.replace("_", "-") if match and match.lastgroup else None


def labelled(template: str, args: tuple[Any, ...]) -> dict[str, Any]:
    """The arguments that the template prints as `label=value`."""
    return {label: arg for (label, _), arg in zip(_PLACEHOLDER.findall(template), args, strict=False) if label}


def kill(killer: str, template: str, args: tuple[Any, ...]) -> dict[str, Any] | None:
    """Every watchdog prints the wait and then its limit as the only fractional numbers."""
    if killer == "subagent-timeout" and "timed out" not in args:
        return None
    seconds = [arg for (_, style), arg in zip(_PLACEHOLDER.findall(template), args, strict=False) if style == "f"]
    waited, threshold, *_ = [*seconds, None, None]
    return {
        "killer": killer,
        "waited_s": allowed.number(waited),
        "threshold_s": allowed.number(threshold),
        "context_tokens": allowed.integer(labelled(template, args).get("context")),
    }
