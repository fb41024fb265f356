"""A model call as the resolver sees it, and the names of the layers."""

from __future__ import annotations

from typing import NamedTuple

CHAT, RESPONSES, ANTHROPIC, BEDROCK = "chat_completions", "codex_responses", "anthropic_messages", "bedrock_converse"
API_MODES = (CHAT, RESPONSES, ANTHROPIC, BEDROCK)
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
HIGH_EFFORTS = EFFORTS[EFFORTS.index("high") :]

DETECTORS = ("stream-stale", "nonstream-stale", "first-event", "event-idle", "first-progress")
CLIENT_TIMERS = ("socket-read", "request-timeout")
SUPERVISORS = ("cron-inactivity", "gateway-inactivity", "subagent-timeout", "turn-liveness")
TIMERS = (*DETECTORS, *CLIENT_TIMERS, *SUPERVISORS)
LAYERS = (*DETECTORS, *CLIENT_TIMERS, "breaker", *SUPERVISORS)

LOCAL_PLATFORMS = ("cli", "tui", "acp", "desktop")
_OUTSIDE_GATEWAY = (None, *LOCAL_PLATFORMS, "subagent")


class Request(NamedTuple):
    """None is unknown. Provider and model are runtime names, as Hermes logs them."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    api_mode: str | None = None
    platform: str | None = None
    context_tokens: int | None = None
    effort: str | None = None
    run_budget_s: float | None = None
    elapsed_s: float | None = None
    streaming: bool | None = None
    pinned: bool = False  # a cron job or subagent that names a provider, model or endpoint of its own

    def __repr__(self) -> str:
        """Without the URL, which may hold credentials."""
        shown = (f"{name}={value!r}" for name, value in self._asdict().items() if name != "base_url")
        return f"Request({', '.join(shown)})"

    @property
    def in_gateway(self) -> bool:
        """The gateway's process runs every chat platform, and cron."""
        return self.platform not in _OUTSIDE_GATEWAY

    def killed_by(self, killer: str) -> Request:
        """This request, with what it must have been for that layer to end it."""
        match killer:
            case "stream-stale":
                return self._replace(streaming=True)
            case "nonstream-stale":
                return self._replace(streaming=False)
            case "first-event" | "event-idle" | "first-progress":
                return self._replace(api_mode=RESPONSES)
            case "cron-inactivity":
                return self._replace(platform="cron")
            case "subagent-timeout":
                return self._replace(platform="subagent")
            case "gateway-inactivity" if not self.in_gateway or self.platform == "cron":
                return self._replace(platform="gateway")
        return self
