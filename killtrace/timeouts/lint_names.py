"""Settings that Hermes never takes: a wrong name, place, release or value."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from killtrace.timeouts.behaviour import loose_name
from killtrace.timeouts.call import stale_paths, timeout_paths
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.reader import Setting, harmless
from killtrace.timeouts.request import Request
from killtrace.timeouts.resolver import Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.settings import VARIABLE, dotted, leaves
from killtrace.timeouts.warning import ConfigWarning, warn

_TIMEOUT_LIKE = re.compile(r"t[imeo]{3,4}u?t|time_out|stale", re.IGNORECASE)
# A call's timeout, under any of the names that people try for it.
_CALL_TIMEOUT = re.compile(
    r"((api|call|llm|model|non_?stream|stream(ing)?|stale|read|request|response)_?)*time_?out(_?(s|secs?|seconds))?",
    re.IGNORECASE,
)
_ROUTE_SECTIONS = ("model", "agent", "fallback_providers", "fallback_model", "delegation", "cron", "streaming")
_PASSED_THROUGH = ("extra_body", "extra_headers", "capabilities")
_EXPECTED = {"integer": "a whole number", "unquoted": "an unquoted number"}


class NameLint:
    def __init__(self, resolver: Resolver, routes: Sequence[Route]) -> None:
        self.resolver, self.routes = resolver, routes
        self.reader, self.data = resolver.reader, resolver.behaviour.data

    def warnings(self) -> Iterator[ConfigWarning]:
        yield from self._duplicates()
        for setting in self.written():
            if warning := self._judge(setting):
                yield warning

    def written(self) -> Iterator[Setting]:
        """Every variable and config value that might be about a timeout."""
        names = {name for env in self.reader.envs for name in env.values if name.startswith(("HERMES_", "DELEGATION_"))}
        yield from filter(None, map(self.reader.variable, sorted(names)))
        paths = dict.fromkeys(path for config in self.reader.configs for path, _ in leaves(config.values))
        paths |= dict.fromkeys(tuple(name.split(".")) for name in self.data.settings if "." in name)
        for path in paths:
            if len(path) == 1 or path[0] in ("providers", "custom_providers", "gateway", *_ROUTE_SECTIONS):
                yield from filter(None, [self.reader.key(*path)])

    def _duplicates(self) -> Iterator[ConfigWarning]:
        config, rejected = self.resolver.settings.config, self.reader.rejects_config
        for path, earlier, later in config.duplicates:
            effect = (
                f"Hermes {self.resolver.release} rejects the whole file and runs on its last good copy or its defaults"
                if rejected
                else f"everything under line {earlier} is dropped"
            )
            message = f"is written twice (lines {earlier} and {later}), so {effect}. Merge the two."
            yield warn(Setting(path, None, config.file, later), "fatal" if rejected else "overridden", message)

    def _judge(self, setting: Setting) -> ConfigWarning | None:
        path = setting.path
        if setting.key in self.data.settings:
            return self._known(setting)
        if setting.value is None or setting.key in self.data.unrelated:
            return None
        if path[0] in ("providers", "custom_providers") and path[1:]:
            about_timeouts = _TIMEOUT_LIKE.search(str(path[-1])) and not set(path) & set(_PASSED_THROUGH)
            return self._under_provider(setting) if about_timeouts else None
        if instead := self.data.misspellings.get(setting.key) or self._misplaced(path) or self._near_miss(setting.key):
            return warn(setting, "ignored", "is not a setting that Hermes reads.", instead)
        return None

    def _known(self, setting: Setting) -> ConfigWarning | None:
        rule, release = self.data.settings[setting.key], self.resolver.release
        if setting.value in (None, {}):
            return None
        if not self.resolver.behaviour.reads(setting.key, release):
            when = f"it arrived in {rule.since}" if rule.since else f"{rule.until} was the last release to read it"
            return warn(setting, "ignored", f"does nothing in Hermes {release}: {when}.")
        if (
            rule.type == "text"
            or setting.number(rule.type) is not None
            or (rule.type == "positive" and not setting.value)
        ):
            return None
        problem = _not_valid(
            setting,
            _EXPECTED.get(rule.type, "a number of seconds above zero" if rule.type == "positive" else "a number"),
        )
        if setting.key in self.resolver.rules.crashing_variables:
            return warn(setting, "fatal", f"{problem}: each call that reads it crashes. Mend it or remove the line.")
        return warn(setting, "ignored", f"{problem}, so Hermes uses the default.")

    def _misplaced(self, path: KeyPath) -> str | None:
        """The setting meant by a timeout key in a section that has none."""
        name = str(path[-1])
        depth = len([part for part in path if not isinstance(part, int)])
        if depth > 2 or path[0] == "gateway" or VARIABLE.fullmatch(dotted(path)):
            return None
        if name in self.data.settings:
            return f"{name} in .env"
        if elsewhere := next((key for key in self.data.settings if key.endswith(f".{name}") and "_" in name), None):
            return elsewhere
        if not _CALL_TIMEOUT.fullmatch(name):
            return None
        route = next((route for route in self.routes if route.path == path[:-1]), self.routes[0])
        return self._working_key(name, route.request.provider or "<provider>", None)

    def _near_miss(self, key: str) -> str | None:
        section = key.rpartition(".")[0]
        siblings = [name for name in self.data.settings if name.rpartition(".")[0] == section]
        stem = re.sub("_(seconds|secs?|s)$", "", key, flags=re.IGNORECASE)
        # Compared without the shared prefix, which would make any two names look alike.
        ends = {re.sub(r"^HERMES_|^.*\.", "", name): name for name in siblings}
        tries = (re.sub(r"^HERMES_|^.*\.", "", name) for name in (key, stem))
        return next((ends[match] for name in tries for match in get_close_matches(name, ends, 1, 0.86)), None)

    def _under_provider(self, setting: Setting) -> ConfigWarning | None:
        path = setting.path
        listed = path[0] == "custom_providers" or not isinstance(self.reader.value(path[0]), Mapping)
        name = (listed and self.reader.text(*path[:2], "name")) or str(path[1])
        key = dotted((path[0], name, *path[2:]))
        if len(path) == 2:
            instead = self._working_key(name, self.routes[0].request.provider or "<provider>", None)
            return warn(setting, "ignored", "is under no provider.", instead)
        provider, why = (
            ("custom", "Hermes reads no timeouts from a list of endpoints") if listed else self._provider(name)
        )
        model, why_model = self._model(path, provider)
        working = self._working_key(str(path[-1]), provider, model)
        if why := why or why_model or (None if working == setting.key else "Hermes reads no key of that name here"):
            return warn(setting, "ignored", f"is ignored: {why}.", working, key)
        if setting.seconds() is None:
            return warn(
                setting, "ignored", f"{_not_valid(setting, 'a number of seconds above zero')}, so Hermes skips it."
            )
        main = self.routes[0]
        if provider != main.request.provider and (main.written_provider or "").lower() == name:
            message = f"reaches only fallbacks and subagents: the main model runs as provider {main.request.provider}."
            return warn(setting, "overridden", message, self._working_key(str(path[-1]), main.request.provider, model))
        return None

    def _provider(self, name: str) -> tuple[str, str | None]:
        """The runtime id that a block under `providers` is meant for, and why the block misses it."""
        in_use = [route.request.provider for route in self.routes if route.request.provider]
        if name in in_use or name in self.data.providers:
            return name, None
        runtime = self.resolver.routes.runtime_provider(name)
        if runtime != name:
            return runtime, f"at run time that provider is called {runtime}"
        near = get_close_matches(name, [*in_use, *self.data.providers], 1, 0.8)
        return next(iter([*near, *in_use]), "custom"), f"no configured provider runs under the id {name}"

    def _model(self, path: KeyPath, provider: str) -> tuple[str | None, str | None]:
        """The runtime name that a block under `models` is meant for, and why the block misses it."""
        if path[2] != "models" or len(path) < 5:
            return None, None
        if isinstance(path[3], int):
            return self.reader.text(*path[:4], "name") or "<model>", "models is a list, and only a mapping is read"
        name, models = str(path[3]), self.reader.value(*path[:3])
        routes = [route for route in self.routes if route.request.provider == provider and route.request.model]
        if any(route.request.model == name for route in routes):
            return name, None
        if "*" in name:
            return None, "a model's name takes no wildcard"
        for route in routes:
            alike = loose_name(name) in (loose_name(route.written_model), loose_name(route.request.model))
            if alike and route.request.model not in models:
                return route.request.model, f"at run time that model is called {route.request.model}"
        return name, None

    def _working_key(self, written: str, provider: str | None, model: str | None) -> str:
        paths = stale_paths if re.search("sta?le|stream(?!.*read)", written, re.IGNORECASE) else timeout_paths
        return dotted(paths(Request(provider or "<provider>", model))[-1])


def _not_valid(setting: Setting, expected: str) -> str:
    shown = harmless(setting.value)
    if reference := re.fullmatch(r"\$\{(?:env:)?[A-Z_]+\}", str(setting.value)):
        return f"refers to {reference[0]}, which Hermes finds no value for"
    return f"is not {expected}" if shown is None else f"is {repr(shown) if shown else 'empty'}, not {expected}"
