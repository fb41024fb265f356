"""Settings that Hermes never takes: a wrong name, place, release or value."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from killtrace.text import closest
from killtrace.timeouts.behaviour import loose_name
from killtrace.timeouts.call import stale_paths, timeout_paths
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.reader import Setting, harmless
from killtrace.timeouts.request import Request
from killtrace.timeouts.resolver import Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.settings import dotted, leaves
from killtrace.timeouts.warning import ConfigWarning, warn

_TIMEOUT_LIKE = re.compile(r"t[imeo]{3,4}u?t|time_out|stale", re.IGNORECASE)
_TIMEOUT_WORDS = re.compile("tim|out|stal|stream|codex|bud|retr|recov|overr|poll|_s$", re.IGNORECASE)
# A call's timeout, under any of the names that people try for it.
_CALL_TIMEOUT = re.compile(
    r"((api|call|llm|model|non_?stream|stream(ing)?|stale|read|request|response)_?)*time_?out(_?(s|secs?|seconds))?",
    re.IGNORECASE,
)
_ROUTE_SECTIONS = ("model", "agent", "fallback_providers", "fallback_model", "delegation", "cron", "streaming")
_SECTIONS = ("providers", "custom_providers", "gateway", *_ROUTE_SECTIONS)
_VARIABLE_LIKE = re.compile(r"HERMES_|^DELEGATION_|STALE_TIMEOUT|STREAM_READ_TIMEOUT", re.IGNORECASE)
_PASSED_THROUGH = ("extra_body", "extra_headers", "capabilities")
# Sections that hand their keys to other programs.
_FOREIGN_SECTIONS = ("mcp_servers", "terminal", "plugins", "platforms", "skills", "hooks")
_PROVIDER_KEYS = ("stale_timeout_seconds", "request_timeout_seconds")
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?)", re.IGNORECASE)
_UNIT_S = {"s": 1, "m": 60, "h": 3600}
_EXPECTED = {
    "number": "a number",
    "positive": "a number of seconds above zero",
    "integer": "a whole number",
    "unquoted": "an unquoted number",
}


class NameLint:
    def __init__(self, resolver: Resolver, routes: Sequence[Route]) -> None:
        self.resolver, self.routes = resolver, routes
        self.reader, self.data = resolver.reader, resolver.behaviour.data
        # By last part, the settings whose name means one thing wherever it is written.
        ends = {key.rpartition(".")[2]: key for key in self.data.settings if key.count(".") < 2}
        self._distinctive = {name: key for name, key in ends.items() if "_" in name}

    def warnings(self) -> Iterator[ConfigWarning]:
        yield from self._duplicates()
        yield from filter(None, map(self._judge, self.written))
        yield from self._env_slips()
        yield from self._outranked()

    @cached_property
    def written(self) -> list[Setting]:
        """Every variable and config value that might be about a timeout."""
        names = {name for env in self.reader.envs for name in env.values if _VARIABLE_LIKE.search(name)}
        variables = map(self.reader.variable, sorted(names))
        paths = dict.fromkeys(path for config in self.reader.configs for path, _ in leaves(config.values))
        paths |= dict.fromkeys(tuple(name.split(".")) for name in self.data.settings if "." in name)
        return list(filter(None, (*variables, *(self.reader.key(*path) for path in paths if self._bears(path)))))

    def meant_for(self, keys: Collection[str]) -> list[Setting]:
        """The ignored settings that were tries at one of these keys."""
        judged = ((setting, self._judge(setting)) for setting in self.written if setting.seconds())
        return [setting for setting, warning in judged if warning and warning.instead in keys]

    def is_working_key(self, setting: Setting) -> bool:
        return (
            setting.path[-1] in (*_PROVIDER_KEYS, "timeout_seconds")
            and bool(setting.seconds())
            and not self._judge(setting)
            and not set(setting.path) & set(_PASSED_THROUGH)
        )

    def _bears(self, path: KeyPath) -> bool:
        if len(path) == 1 or path[0] in _SECTIONS:
            return True
        return path[0] not in _FOREIGN_SECTIONS and (path[-1] in self._distinctive or path[-1] in _PROVIDER_KEYS)

    def _env_slips(self) -> Iterator[ConfigWarning]:
        env = self.resolver.settings.env
        for name, line in env.unparsed:
            if name in self.data.settings:
                message = "is skipped: the line is not NAME=VALUE, or a quote above it is left open."
                yield warn(
                    Setting((name,), None, env.file, line), "overridden" if name in env.values else "ignored", message
                )
        for path, earlier, later in env.duplicates:
            if path[0] in self.data.settings:
                message = f"is set again on line {later}, and only the last value counts."
                yield warn(Setting(path, None, env.file, earlier), "overridden", message)

    def _outranked(self) -> Iterator[ConfigWarning]:
        for setting in self.written:
            about_timeouts = setting.key in self.data.settings or setting.path[-1] in _PROVIDER_KEYS
            for other in self.resolver.gateway_reader.outranked_by(setting) if about_timeouts else ():
                yield warn(
                    other, "overridden", f"is {harmless(other.value) or 'set'} here, but {setting.place} outranks it."
                )

    def _duplicates(self) -> Iterator[ConfigWarning]:
        config, rejected = self.resolver.settings.config, self.reader.rejects_config
        for path, earlier, later in config.duplicates:
            effect = (
                f"Hermes {self.resolver.release} rejects the whole file and runs on its last good copy or its defaults"
                if rejected
                else f"everything under line {earlier} is dropped"
            )
            message = f"is written twice (lines {earlier} and {later}), so {effect}. Merge the two."
            # Elsewhere a key may be a chat id or a user's name.
            shown = path if path[0] in _SECTIONS or not path[1:] else (path[0], "…")
            yield warn(Setting(shown, None, config.file, later), "fatal" if rejected else "overridden", message)

    def _judge(self, setting: Setting) -> ConfigWarning | None:
        path = setting.path
        if setting.key in self.data.settings:
            return self._known(setting)
        if setting.value is None or setting.key in self.data.unrelated:
            return None
        if path[0] in ("providers", "custom_providers") and path[1:]:
            about_timeouts = _TIMEOUT_LIKE.search(str(path[-1])) and not set(path) & set(_PASSED_THROUGH)
            return self._under_provider(setting) if about_timeouts else None
        if (
            instead := self.data.misspellings.get(setting.key)
            or self._misplaced(setting)
            or self._near_miss(setting.key)
        ):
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
        problem = _not_valid(setting, _EXPECTED[rule.type])
        if setting.key in self.resolver.rules.crashing_variables:
            return warn(
                setting,
                "fatal",
                f"{problem}: each call that reads it crashes.{_mended(setting) or ' Mend it or remove the line.'}",
            )
        return warn(setting, "ignored", f"{problem}, so Hermes uses the default.{_mended(setting)}")

    def _misplaced(self, setting: Setting) -> str | None:
        """The setting meant by a timeout key in a section that has none, or by a variable in the wrong form."""
        path, name = setting.path, str(setting.path[-1])
        if set(path) & set(_PASSED_THROUGH):
            return None
        # Lower case, no prefix, or PowerShell's `$env:`.
        variable = "HERMES_" + name.upper().rpartition("HERMES_")[2]
        if variable in self.data.settings and (_VARIABLE_LIKE.search(name) and (not path[1:] or name.isupper())):
            return f"{variable} in .env" if self.reader.key(*path) else variable
        if name in self._distinctive:
            return self._distinctive[name]
        shallow = len([part for part in path if not isinstance(part, int)]) <= 2 and path[0] != "gateway"
        if setting.is_variable or not (name in _PROVIDER_KEYS or (shallow and _CALL_TIMEOUT.fullmatch(name))):
            return None
        if path[0] == "auxiliary":
            return dotted((*path[:-1], "timeout"))
        route = next((route for route in self.routes if route.path == path[:-1]), self.routes[0])
        named = (part for part in path[:-1] if part in self.data.providers)
        return self._working_key(name, next(named, route.request.provider), None)

    def _near_miss(self, key: str) -> str | None:
        if not _TIMEOUT_WORDS.search(key.rpartition(".")[2]):
            return None
        section = key.rpartition(".")[0]
        siblings = [name for name in self.data.settings if name.rpartition(".")[0] == section]
        stem = re.sub("_(seconds|secs?|s)$", "", key, flags=re.IGNORECASE)
        # Compared without the shared prefix, which would make any two names look alike.
        ends = {re.sub(r"^HERMES_|^.*\.", "", name): name for name in siblings}
        tries = (re.sub(r"^HERMES_|^.*\.", "", name) for name in (key, stem))
        return next((ends[match] for name in tries for match in closest(name, ends, 0.86)), None)

    def _under_provider(self, setting: Setting) -> ConfigWarning | None:
        path = setting.path
        listed = path[0] == "custom_providers" or not isinstance(self.reader.value(path[0]), Mapping)
        name = (listed and self.reader.text(*path[:2], "name")) or str(path[1])
        key = dotted((path[0], name, *path[2:]))
        if len(path) == 2:
            instead = self._working_key(name, self.routes[0].request.provider, None)
            return warn(setting, "ignored", "is under no provider.", instead)
        provider, why = (
            ("custom", "Hermes reads no timeouts from a list of endpoints") if listed else self._provider(name)
        )
        model, why_model = self._model(path, provider)
        working = self._working_key(str(path[-1]), provider, model)
        if why := why or why_model or (None if working == setting.key else "Hermes reads no key of that name here"):
            return warn(setting, "ignored", f"is ignored: {why}.", working, key)
        if setting.seconds() is None:
            problem = _not_valid(setting, _EXPECTED["positive"])
            return warn(setting, "ignored", f"{problem}, so Hermes skips it.{_mended(setting)}")
        if setting.value is True:
            return warn(setting, "fatal", "is true, which Hermes takes for 1 s. Write a number of seconds.")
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
        near = closest(name, [*in_use, *self.data.providers], 0.8)
        return next(iter([*near, *in_use]), "custom"), f"no configured provider runs under the id {name}"

    def _model(self, path: KeyPath, provider: str) -> tuple[str | None, str | None]:
        """The runtime name that a block under `models` is meant for, and why the block misses it."""
        if path[2] != "models" or len(path) < 5:
            return None, None
        if isinstance(path[3], int):
            return self.reader.text(*path[:4], "name") or "<model>", "models is a list, and only a mapping is read"
        name = str(path[3])
        routes = [route for route in self.routes if route.request.provider == provider and route.request.model]
        if any(route.request.model == name for route in routes):
            return name, None
        if "*" in name:
            return None, "a model's name takes no wildcard"
        for route in routes:
            if loose_name(name) in (loose_name(route.written_model), loose_name(route.request.model)):
                return route.request.model, f"at run time that model is called {route.request.model}"
        return name, None

    def _working_key(self, written: str, provider: str | None, model: str | None) -> str:
        paths = stale_paths if re.search("sta?le|stream(?!.*read)", written, re.IGNORECASE) else timeout_paths
        return dotted(paths(Request(provider or "<provider>", model))[-1])


def _mended(setting: Setting) -> str:
    """What to write for a value with a unit, or for a try at switching a limit off."""
    if duration := _DURATION.fullmatch(str(setting.value).strip()):
        return f" Write {float(duration[1]) * _UNIT_S[duration[2][0].lower()]:.10g}."
    return (
        " To wait longer, write a large number."
        if setting.number() is not None and setting.path[0] == "providers"
        else ""
    )


def _not_valid(setting: Setting, expected: str) -> str:
    shown = harmless(setting.value)
    if reference := re.fullmatch(r"\$\{(?:env:)?[A-Z_]+\}", str(setting.value)):
        return f"refers to {reference[0]}, which Hermes finds no value for"
    return f"is not {expected}" if shown is None else f"is {repr(shown) if shown else 'empty'}, not {expected}"
