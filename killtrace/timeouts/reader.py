"""Reads one setting as one release would: which source wins, `${VAR}`, and what counts as a number."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from killtrace.text import located
from killtrace.timeouts.behaviour import Behaviour, Release
from killtrace.timeouts.documents import MAX_CHARS, Document, KeyPath, WideScalar
from killtrace.timeouts.settings import VARIABLE, Settings, dotted

SHELL = "the shell"
_REFERENCE = re.compile(r"\$\{([^}]+)\}")
_HARMLESS = re.compile(r"[-+]?\d[\d.,_:]{0,8} ?[a-z]{0,7}|true|false|on|off|yes|no|none|never|inf|", re.IGNORECASE)


@dataclass(frozen=True)
class Setting:
    path: KeyPath  # a variable's is just its name
    value: Any = field(repr=False)
    file: str
    line: int | None = None

    @property
    def key(self) -> str:
        return dotted(self.path)

    @property
    def place(self) -> str:
        return located(self.file, self.line)

    @property
    def is_variable(self) -> bool:
        return len(self.path) == 1 and bool(VARIABLE.fullmatch(self.key))

    def number(self, kind: str = "number") -> float | None:
        """The value under one of the types in `rules/hermes/settings.yaml`, or None if it is not valid."""
        if (kind == "unquoted" and isinstance(self.value, str)) or (kind == "positive" and self.value is True):
            return None
        try:
            number = float(int(self.value) if kind == "integer" else self.value)
        except (TypeError, ValueError, OverflowError):
            return None
        return None if kind == "positive" and not number > 0 else number

    def seconds(self) -> float | None:
        """The value as a key under `providers` takes it."""
        number = self.number()
        return number if number is not None and number > 0 else None


def harmless(value: object) -> str | None:
    """A value as text, if it looks like a try at a timeout. Anything else could be a secret."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if value is not None and _HARMLESS.fullmatch(text) else None


class Reader:
    def __init__(self, settings: Settings, release: Release, behaviour: Behaviour, *, gateway: bool = False) -> None:
        self.settings, self.release, self.behaviour, self.gateway = settings, release, behaviour, gateway
        self.rules = behaviour.rules(release)
        self.rejects_config = bool(settings.config.duplicates) and self.rules.rejects_duplicate_keys
        managed = [settings.managed] if settings.managed and self.rules.managed_files else []
        own = (
            settings.last_good if self.rules.keeps_good_backup and (self.rejects_config or not settings.known) else None
        )
        own = own or (None if self.rejects_config else settings.config)
        self.configs = [document for document in (*(m.config for m in managed), own) if document]
        self.envs = [*(m.env for m in managed), settings.env, Document(SHELL, settings.shell)]

    def key(self, *path: Any) -> Setting | None:
        """A config value, if it is written at all."""
        return next(self._keys(path), None)

    def _keys(self, path: KeyPath) -> Iterator[Setting]:
        for document in self.configs:
            value: Any = document.values
            for part in path:
                if isinstance(value, dict):
                    in_place = part in value
                else:
                    in_place = isinstance(value, list) and isinstance(part, int) and part < len(value)
                if not in_place:
                    break
                value = value[part]
            else:
                yield self._found(document, path, self._expanded(value))

    def value(self, *path: Any) -> Any:
        return found.value if (found := self.key(*path)) else None

    def text(self, *path: Any) -> str | None:
        value = self.value(*path)
        return (value.strip() or None) if isinstance(value, str) else None

    def variable(self, name: str) -> Setting | None:
        return next(self._variables(name), None)

    def _variables(self, name: str) -> Iterator[Setting]:
        for env in self.envs:
            if name in env.values:
                yield self._found(env, (name,), env.values[name])
        # The gateway copies the config's top-level scalars into variables that are still unset.
        if self.gateway and (found := self.key(name)) and isinstance(found.value, str | int | float):
            yield found

    def outranked_by(self, setting: Setting) -> list[Setting]:
        """Other values of the same setting, in weaker sources."""
        every = self._variables(setting.key) if setting.is_variable else self._keys(setting.path)
        return [other for other in every if other.number() not in (None, setting.number())]

    def setting(self, name: str) -> Setting | None:
        """A variable or dotted key from `rules/hermes/settings.yaml`, if it is set and this release reads it."""
        found = self.key(*name.split(".")) if "." in name else self.variable(name)
        return found if found and self.behaviour.reads(name, self.release) else None

    def number(self, name: str, default: float | None = None) -> float | None:
        found = self.setting(name)
        number = found.number(self.behaviour.data.settings[name].type) if found else None
        return default if number is None else number

    def run_budget(self) -> float | None:
        return self.number("agent.run_budget_seconds")

    def _found(self, document: Document, path: KeyPath, value: Any) -> Setting:
        if path in self.settings.changed_by and document in (self.settings.config, self.settings.env):
            return Setting(path, value, self.settings.changed_by[path])
        return Setting(path, value, document.file, document.lines.get(path))

    def _expanded(self, value: Any) -> Any:
        if isinstance(value, WideScalar) and self.rules.wide_yaml_scalars:
            return value.widened
        # Cut short, or a value made of references would fill the memory.
        return (
            _REFERENCE.sub(self._referenced, value[:MAX_CHARS]) if isinstance(value, str) and "${" in value else value
        )

    def _referenced(self, match: re.Match[str]) -> str:
        name = match[1].strip().removeprefix("env:").strip() if self.rules.env_prefix_references else match[1]
        return next((str(env.values[name])[:MAX_CHARS] for env in self.envs if name in env.values), match[0])
