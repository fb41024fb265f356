"""The facts about one call on which several layers depend."""

from __future__ import annotations

from functools import cached_property

from killtrace.timeouts.behaviour import bedrock_names
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.reader import Reader, Setting
from killtrace.timeouts.request import ANTHROPIC, BEDROCK, RESPONSES, Request
from killtrace.timeouts.urls import Url

_DOT_KEEPING_HOSTS = ("dashscope", "aliyuncs.com", "minimax", "opencode.ai", "bigmodel.cn", "xiaomimimo.com")


def stale_paths(request: Request) -> tuple[KeyPath, ...]:
    """Where the config can set this request's stale limit: the provider's key, then the stronger model's key."""
    return _paths(request, "stale_timeout_seconds", "stale_timeout_seconds")


def timeout_paths(request: Request) -> tuple[KeyPath, ...]:
    return _paths(request, "request_timeout_seconds", "timeout_seconds")


def _paths(request: Request, provider_key: str, model_key: str) -> tuple[KeyPath, ...]:
    block = ("providers", request.provider)
    paths = ((*block, provider_key), (*block, "models", request.model, model_key))
    return tuple(path for path in paths if None not in path)


class Call:
    def __init__(self, request: Request, reader: Reader) -> None:
        self.request, self.reader = request, reader
        self.rules, self.release, self.behaviour = reader.rules, reader.release, reader.behaviour
        self.url = Url.parse(request.base_url)
        self.local = self.url.is_local(self.rules)
        self.responses = request.api_mode == RESPONSES
        counted = self.rules.responses_context_counted or not self.responses
        self.tokens = (request.context_tokens or 0) if counted else 0
        self.inline = (
            request.api_mode in self.rules.inline.get(request.platform or "", ()) and request.provider != "moa"
        )
        self.unwatched = self.inline and not self.rules.inline_watched
        self.codex_backend = request.provider == "openai-codex" or self.url.is_codex
        hosted = self.codex_backend if self.rules.responses_hosted == "codex" else not self.local
        self.hosted = self.responses and hosted
        self.stale_keys = self._written(stale_paths(request))
        self.timeout_keys = self._written(timeout_paths(request))
        self.effort_floor = self.rules.effort_floors.get(request.effort or "", 0) if self.responses else 0

    @cached_property
    def why_not_streamed(self) -> str | None:
        if self.responses:
            return "a Responses call is watched as a non-streamed one"
        if self.inline and not self.rules.inline_streams:
            return f"a {self.request.platform} call is never streamed in {self.release}"
        return "the call is not streamed" if self.request.streaming is False else None

    def floor(self, *, as_sent: bool) -> tuple[str, float] | None:
        """Streams look a floor up by the name that goes on the wire, other calls by the runtime name."""
        model = self.request.model or ""
        names = [model]
        if as_sent and self.request.api_mode == BEDROCK:
            names = bedrock_names(model)
        elif as_sent and self.request.api_mode == ANTHROPIC and not self._sends_dots():
            bare = model.lower().removeprefix("anthropic/")
            names = [bare.replace(".", "-") if bare.startswith("claude-") else model]
        return next(filter(None, (self.behaviour.floor(name, self.release) for name in names)), None)

    def _sends_dots(self) -> bool:
        by_host = any(part in self.url.host for part in _DOT_KEEPING_HOSTS)
        return by_host or self.behaviour.provider(self.request.provider).sends_dots

    def _written(self, paths: tuple[KeyPath, ...]) -> tuple[Setting, ...]:
        return tuple(found for path in paths if (found := self.reader.key(*path)))
