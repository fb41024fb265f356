"""From the providers and models that a config names to the ones that Hermes runs and logs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from killtrace.timeouts.behaviour import loose_name
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.reader import Reader
from killtrace.timeouts.request import API_MODES, CHAT, RESPONSES, Request
from killtrace.timeouts.urls import Url


class Route(NamedTuple):
    """One way in which this home calls a model."""

    label: str
    request: Request
    path: KeyPath = ("model",)  # where the config sets it
    written_provider: str | None = None
    written_model: str | None = None
    guessed: bool = False  # the provider is `auto`, which Hermes settles from its credentials


class Routes:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.rules, self.behaviour = reader, reader.rules, reader.behaviour

    @cached_property
    def main(self) -> Route:
        text = self.reader.text
        names = [("model",), *(("model", key, *inner) for key in _MODEL_KEYS for inner in ((), ("model",)))]
        model = next(filter(None, (text(*path) for path in names)), None)
        provider = text("model", "provider") or text("model", "default", "provider") or text("provider")
        base_url = text("model", "base_url") or text("model", "api_base") or text("base_url")
        provider = provider or self._variable("HERMES_INFERENCE_PROVIDER") or "auto"
        api_mode = self._api_mode(text("model", "api_mode"))
        # A plain custom endpoint is only spoken to as Responses where its URL says so.
        if provider == "custom" and api_mode == RESPONSES and self.rules.custom_responses_needs_url:
            api_mode = None
        return self._route("main model", ("model",), provider, model, base_url, api_mode)

    @cached_property
    def fallbacks(self) -> tuple[Route, ...]:
        return self._chain("fallback", [*self._entries("fallback_providers"), *self._entries("fallback_model")])

    @cached_property
    def subagent_fallbacks(self) -> tuple[Route, ...]:
        entries = [] if self.rules.pinned_routes_fall_back else self._entries("delegation", "fallback_providers")
        return self._chain("subagents' fallback", entries, "subagent")

    def is_unbacked(self, request: Request) -> bool:
        """Whether Hermes keeps `fallback_providers` from this call."""
        declined = request.platform == "subagent" and self.reader.value("delegation", "fallback_providers") == []
        return not self.rules.pinned_routes_fall_back and (request.pinned or declined)

    def chain_of(self, request: Request) -> tuple[Route, ...]:
        """The fallbacks open to this call, in order."""
        own = self.subagent_fallbacks if request.platform == "subagent" else ()
        return own or (() if self.is_unbacked(request) else self.fallbacks)

    def fallback_after(self, request: Request) -> Request | None:
        chain = [route.request for route in self.chain_of(request)]
        tried = next((i for i, r in enumerate(chain) if (r.provider, r.model) == (request.provider, request.model)), -1)
        return next(iter(chain[tried + 1 :]), None)

    def _chain(self, label: str, entries: list[KeyPath], platform: str | None = None) -> tuple[Route, ...]:
        """Hermes runs a fallback under the provider name that was written, even an alias or a named endpoint."""
        routes: list[Route] = []
        for path in entries:
            provider, model, base_url, api_mode = (self.reader.text(*path, key) for key in _ROUTE_KEYS)
            if provider and model:
                route = self._route(f"{label} {len(routes) + 1}", path, provider, model, base_url, api_mode)
                route = route._replace(request=route.request._replace(provider=provider.lower(), platform=platform))
                if all(route.request != other.request for other in routes):
                    routes.append(route)
        return tuple(routes)

    @cached_property
    def subagent(self) -> Route:
        path = ("delegation",)
        provider, model, base_url, api_mode = (self.reader.text(*path, key) for key in _ROUTE_KEYS)
        if base_url and provider not in ("bedrock", "vertex"):
            url = Url.parse(base_url)
            provider = "openai-codex" if url.is_codex else "anthropic" if url.host == "api.anthropic.com" else "custom"
        route = self._variant("subagents", path, "subagent", provider, model, base_url, api_mode)
        route = route._replace(request=route.request._replace(pinned=any((provider, model, base_url))))
        if provider and route.request.provider == "custom" and self.rules.delegation_keeps_name:
            return route._replace(request=route.request._replace(provider=provider))
        return route

    def cron(self, label: str, provider: str | None, model: str | None, base_url: str | None) -> Route:
        """A job's route; what the job leaves out comes from the config."""
        pinned = any((provider, model, base_url))
        if self.rules.cron_model_keys:
            provider = provider or self.reader.text("cron", "model_provider")
            model = model or self.reader.text("cron", "model")
        route = self._variant(label, ("cron",), "cron", provider, model, base_url, None)
        return route._replace(request=route.request._replace(pinned=True)) if pinned else route

    @cached_property
    def all(self) -> tuple[Route, ...]:
        cron = self.cron("cron jobs", None, None, None)
        return (self.main, *self.fallbacks, self.subagent, *self.subagent_fallbacks, cron)

    @property
    def unknown_providers(self) -> list[str]:
        """Slips, or providers that come from a plugin or a newer release."""
        written = dict.fromkeys(route.written_provider or "" for route in self.all if not route.guessed)
        return [name for name in written if self.runtime_provider(name) not in self.behaviour.data.providers]

    def complete(self, request: Request) -> Request:
        """Fills the provider, model, base URL and API mode from the route that fits."""
        route = self._match(request)
        known = route.request if route else Request()
        provider, model = request.provider or known.provider, request.model or known.model
        base_url = known.base_url if request.base_url is None else request.base_url
        if base_url is None:
            endpoint = self.endpoint(provider or "")
            base_url = self._endpoint_url(endpoint) if endpoint else self._default_url(provider)
        same_route = (
            loose_name(model) == loose_name(known.model) or not self.behaviour.provider(provider).model_api_modes
        )
        api_mode = known.api_mode if same_route and Url.parse(base_url) == Url.parse(known.base_url) else None
        api_mode = request.api_mode or api_mode or self._implied_api_mode(provider, model, base_url)
        pinned = request.platform == "subagent" and self.subagent.request.pinned
        return request._replace(provider=provider, model=model, base_url=base_url, api_mode=api_mode, pinned=pinned)

    def _match(self, request: Request) -> Route | None:
        url = Url.parse(request.base_url)
        routes = [
            route
            for route in sorted(self.all, key=lambda route: route.request.platform != request.platform)
            if request.provider in (None, route.request.provider)
        ]
        at_url = [route for route in routes if not url.host or Url.parse(route.request.base_url)[:2] == url[:2]]
        exact = [route for route in at_url or routes if request.model in (None, route.request.model)]
        loose = [route for route in at_url or routes if loose_name(request.model) == loose_name(route.request.model)]
        # Another model on a provider in use goes to that provider's endpoint, if there is only one.
        one_endpoint = request.provider and len({route.request.base_url for route in at_url}) == 1
        return next(iter(exact or loose or (at_url if one_endpoint else [])), None)

    def endpoint(self, name: str) -> KeyPath | None:
        """Where the config defines the custom endpoint of this name. A built-in id cannot be redefined."""
        name = _slug(name)
        if name != "custom" and name in self.behaviour.data.providers:
            return None
        providers = self.reader.value("providers")
        paths = [("providers", key) for key in providers] if isinstance(providers, Mapping) else []
        for path in (*paths, *self._entries("custom_providers")):
            names = (_slug(str(path[-1])), _slug(self.reader.text(*path, "name") or ""))
            if name and name.removeprefix("custom:") in names and self._endpoint_url(path):
                return path
        return None

    def runtime_provider(self, name: str) -> str:
        """The id under which the main model would run, given this `model.provider`."""
        name = name.strip().lower()
        if name.startswith("custom:") or name in self.rules.custom_aliases or self.endpoint(name):
            return "custom"
        return self.behaviour.aliases.get(name, name)

    def runtime_model(self, provider: str | None, model: str) -> str:
        for rename in self.behaviour.provider(provider).renames:
            prefix, slash, rest = model.partition("/")
            own_prefix = self.behaviour.aliases.get(prefix.lower(), prefix.lower()) == provider
            if slash and (rename == "any-prefix" or (rename == "own-prefix" and own_prefix)):
                model = rest
            elif rename == "lower":
                model = model.lower()
            elif rename == "dashes" and not slash:
                model = model.replace(".", "-")
            elif rename == "nvidia" and not slash and self.rules.nvidia_adds_prefix and "nemotron" in model:
                model = f"nvidia/{model}"
            elif rename == "deepseek" and not slash:
                renamed = (
                    m.expand(new) for old, new in self.rules.deepseek_names.items() if (m := re.fullmatch(old, model))
                )
                model = next(renamed, model)
        return model

    def _variant(
        self,
        label: str,
        path: KeyPath,
        platform: str,
        provider: str | None,
        model: str | None,
        base_url: str | None,
        api_mode: str | None,
    ) -> Route:
        main = self.main
        if provider:
            route = self._route(label, path, provider, model or main.written_model, base_url, api_mode)
        elif model or base_url:
            base_url = base_url or main.request.base_url
            by_model = self.behaviour.provider(main.request.provider).model_api_modes
            api_mode = api_mode or (None if by_model else main.request.api_mode)
            route = self._route(
                label, path, main.written_provider or "auto", model or main.written_model, base_url, api_mode
            )
        else:
            route = main._replace(label=label)
        return route._replace(request=route.request._replace(platform=platform))

    def _route(
        self, label: str, path: KeyPath, written: str, model: str | None, base_url: str | None, api_mode: str | None
    ) -> Route:
        guessed = written.lower() == "auto"
        provider = self._guess_provider(base_url) if guessed else self.runtime_provider(written)
        if endpoint := self.endpoint(written):
            # The main model's own base_url is often left over from an earlier provider.
            base_url = (None if path == ("model",) else base_url) or self._endpoint_url(endpoint)
            api_mode = self.reader.text(*endpoint, "api_mode") or self.reader.text(*endpoint, "transport") or api_mode
            model = model or self.reader.text(*endpoint, "default_model") or self.reader.text(*endpoint, "model")
        base_url = base_url or self._default_url("openai-api" if written.lower() == "openai" else provider)
        runtime_model = self.runtime_model(provider, model) if model else None
        fixed_mode = provider in ("openai-codex", "anthropic", "xai", "xai-oauth")
        api_mode = (None if fixed_mode else self._api_mode(api_mode)) or self._implied_api_mode(
            provider, runtime_model, base_url
        )
        return Route(label, Request(provider, runtime_model, base_url, api_mode), path, written, model, guessed)

    def _guess_provider(self, base_url: str | None) -> str | None:
        if host := Url.parse(base_url).host:
            providers = self.behaviour.data.providers.items()
            hosted = (name for name, p in providers if Url.parse(p.base_url).host == host and name != "lmstudio")
            return next(hosted, None)
        return "openrouter" if self._variable("OPENROUTER_API_KEY") else None

    def _default_url(self, provider: str | None) -> str | None:
        known = self.behaviour.provider(provider)
        return (known.base_url_variable and self._variable(known.base_url_variable)) or known.base_url

    def _implied_api_mode(self, provider: str | None, model: str | None, base_url: str | None) -> str | None:
        if not (provider or base_url):
            return None
        known, url = self.behaviour.provider(provider), Url.parse(base_url)
        by_model = (mode for pattern, mode in known.model_api_modes.items() if re.match(pattern, (model or "").lower()))
        url_modes = self.behaviour.data.url_api_modes.items()
        by_url = (mode for pattern, mode in url_modes if re.fullmatch(pattern, url.host + url.path))
        by_backend = RESPONSES if url.is_codex and not provider else CHAT
        return next(by_model, None) or known.api_mode or next(by_url, by_backend)

    def _api_mode(self, written: str | None) -> str | None:
        name = (written or "").lower().replace("-", "_")
        return name if name in API_MODES else self.behaviour.data.api_mode_aliases.get(name)

    def _endpoint_url(self, path: KeyPath) -> str | None:
        return next(filter(None, (self.reader.text(*path, key) for key in ("api", "url", "base_url"))), None)

    def _entries(self, *path: str) -> list[KeyPath]:
        value = self.reader.value(*path)
        if isinstance(value, list):
            return [(*path, position) for position in range(len(value))]
        return [path] if isinstance(value, Mapping) else []

    def _variable(self, name: str) -> str | None:
        return (str(found.value).strip() or None) if (found := self.reader.variable(name)) else None


_MODEL_KEYS = ("default", "model", "name")
_ROUTE_KEYS = ("provider", "model", "base_url", "api_mode")


def _slug(name: str) -> str:
    return name.strip().lower().replace(" ", "-")
