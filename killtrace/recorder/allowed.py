"""What may be written. Every value passes through one of these functions, and whatever they do not know is left out."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

_WORD = re.compile(r"[\w.:-]{1,100}", re.ASCII)
_SWITCHES = {"", "true", "false", "yes", "no", "on", "off"}
_PATH_SEGMENT = re.compile(r"api|v\d(beta)?|backend-api|codex|openai|anthropic")
_PHRASE = re.compile(
    "|".join(
        (
            r"Provider has been unresponsive \(no response received\) for \d+ consecutive stale attempts",
            r"Non-streaming API call timed out (after \d+s with no response|before request dispatch)"
            r" \(threshold: \d+s\)",
            r"Codex stream produced no (bytes|parsed stream event) within \d+s \(TTFB threshold: \d+s\)",
            r"Codex stream produced no SSE events for \d+s"
            r" after (first byte|the first parsed event|model progress began) \(threshold: \d+s\)",
            r"Codex stream produced no substantive model progress for \d+s \(progress threshold: \d+s\)",
            r"Bedrock stream produced no events for \d+s \(threshold \d+s\)",
            r"Connection error\.",
            r"Request timed out\.",
            r"The read operation timed out",
            r"peer closed connection",
            r"stream attempt \d+ was superseded",
            r"Server disconnected without sending a response",
            r"Connection (refused|reset by peer)",
            r"no (finish|stop)_reason",
        )
    )
)
# Most of Hermes's reasons are followed by free text in brackets; an interrupt's brackets name its issuer.
_REASON = re.compile(r"interrupted[a-z_]*\([a-z_]+\)$|[a-z_]{1,60}(?=\(|$)")

VARIABLES = (
    "DELEGATION_CHILD_TIMEOUT_SECONDS",
    "HERMES_AGENT_TIMEOUT",
    "HERMES_AGENT_TIMEOUT_WARNING",
    "HERMES_API_CALL_STALE_TIMEOUT",
    "HERMES_API_TIMEOUT",
    "HERMES_CODEX_EVENT_STALE_TIMEOUT_SECONDS",
    "HERMES_CODEX_HARD_TIMEOUT_SECONDS",
    "HERMES_CODEX_TTFB_DISABLE_ABOVE_TOKENS",
    "HERMES_CODEX_TTFB_MAX_SECONDS",
    "HERMES_CODEX_TTFB_STRICT",
    "HERMES_CODEX_TTFB_TIMEOUT_SECONDS",
    "HERMES_CRON_TIMEOUT",
    "HERMES_LOCAL_STREAM_STALE_TIMEOUT",
    "HERMES_STREAM_READ_TIMEOUT",
    "HERMES_STREAM_RETRIES",
    "HERMES_STREAM_STALE_GIVEUP",
    "HERMES_STREAM_STALE_TIMEOUT",
)


def name(value: object) -> str | None:
    """An identifier that a user or a platform chose: a model, a provider, a session."""
    return value if isinstance(value, str) and 0 < len(value) <= 200 and value.isprintable() else None


def word(value: object) -> str | None:
    """An identifier from code: a tool, an exception class, an API mode."""
    return value if isinstance(value, str) and _WORD.fullmatch(value) else None


def number(value: object) -> float | None:
    return round(value, 3) if isinstance(value, int | float) and math.isfinite(value) else None


def integer(value: object) -> int | None:
    """Also from a log argument such as `52,000`."""
    digits = str(value).replace(",", "") if isinstance(value, int | str) else ""
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def url(value: object) -> str | None:
    # A bare word is as likely a key in the wrong field as a host.
    if not isinstance(value, str) or not re.search(r"[:/]", value):
        return None
    try:
        parts = urlsplit(value if "://" in value else f"http://{value}")
        port = f":{parts.port}" if parts.port else ""
    except ValueError:
        return None
    # An unescaped slash in a password ends the authority early, which would leave the user name as the host.
    if not word(parts.hostname) or "@" in parts.path + parts.query + parts.fragment:
        return None
    host = f"[{parts.hostname}]" if ":" in str(parts.hostname) else parts.hostname
    return "/".join([f"{parts.scheme}://{host}{port}", *filter(_PATH_SEGMENT.fullmatch, parts.path.split("/"))])


def phrase(error: object) -> str | None:
    """The fixed phrase in an error's text, if there is one."""
    match = _PHRASE.search(str(error)[:2000])
    return match[0] if match else None


def reason(value: object) -> str | None:
    match = _REASON.match(value) if isinstance(value, str) else None
    return match[0] if match else None


def scalar(value: object) -> object:
    """A number or a switch with its type intact, since Hermes treats `600` and `"600"` differently in places."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if not isinstance(value, str):
        return "invalid"
    try:
        float(value)
    except ValueError:
        return value if value.strip().lower() in _SWITCHES else "invalid"
    return value


def effort(value: object) -> object:
    known = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
    return value if value is False or (isinstance(value, str) and value.strip().lower() in known) else None


def variables(environment: Mapping[str, str]) -> dict[str, object]:
    return {variable: scalar(environment[variable]) for variable in VARIABLES if variable in environment}


# A shape is a function for a value, a dict of shapes ("*" stands for any key), or a list of one shape.
_ROUTE = {"provider": name, "model": name, "base_url": url, "api_mode": word}
_ENDPOINT = {
    **_ROUTE,
    "name": name,
    "api": url,
    "url": url,
    "transport": word,
    "stale_timeout_seconds": scalar,
    "request_timeout_seconds": scalar,
    "models": {"*": {"stale_timeout_seconds": scalar, "timeout_seconds": scalar}},
}
_CONFIG = {
    "model": {**_ROUTE, "default": name, "streaming": scalar},
    "providers": {"*": _ENDPOINT},
    "custom_providers": [_ENDPOINT],
    "fallback_providers": [_ROUTE],
    "fallback_model": _ROUTE,
    "agent": {
        "api_max_retries": scalar,
        "auto_recovery_cycles": scalar,
        "gateway_timeout": scalar,
        "gateway_timeout_warning": scalar,
        "local_stream_stale_timeout": scalar,
        "reasoning_effort": effort,
        "reasoning_overrides": {"*": effort},
        "run_budget_seconds": scalar,
        "stream_drain_timeout": scalar,
        "turn_liveness": {"timeout_s": scalar, "poll_s": scalar},
    },
    "delegation": {"child_timeout_seconds": scalar},
}


def config(loaded: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that decide a timeout, where they differ from Hermes's defaults."""
    if isinstance(loaded.get("model"), str):
        loaded = {**loaded, "model": {"default": loaded["model"]}}
    return _select(loaded, defaults, _CONFIG) or {}


def _select(value: Any, default: Any, shape: Any) -> Any:
    if value == default:
        return None
    if callable(shape):
        return shape(value)
    if isinstance(shape, list):
        entries = value if isinstance(value, list) else []
        return [kept for entry in entries if (kept := _select(entry, None, shape[0]))] or None
    if not isinstance(value, Mapping):
        return None
    defaults = default if isinstance(default, Mapping) else {}
    shapes = dict.fromkeys(filter(name, value), shape["*"]) if "*" in shape else shape
    selected = {key: _select(value[key], defaults.get(key), shapes[key]) for key in shapes if key in value}
    return {key: kept for key, kept in selected.items() if kept is not None} or None
