"""The user's config and variables, as written. `Reader` says what a release makes of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from killtrace.errors import InputError
from killtrace.timeouts.behaviour import Release, load_behaviour
from killtrace.timeouts.documents import Document, KeyPath, parse_config

Patch = Mapping[Any, Any]
"""Nested values to merge in; None removes a key."""

VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
_NAMED_KEY = re.compile(
    r"(providers)\.(.+?)\.(models)\.(.+)\.(\w+)|(providers)\.(.+)\.(\w+)|(agent)\.(reasoning_overrides)\.(.+)"
)


@dataclass(frozen=True, eq=False)
class Settings:
    config: Document = field(default_factory=lambda: Document("config.yaml"))
    env: Document = field(default_factory=lambda: Document(".env"))
    known: bool = True  # False when no config was seen: its values are unknown, not unset
    shell: Mapping[str, str] = field(default_factory=dict, repr=False)
    managed: Settings | None = None  # an administrator's files
    last_good: Document | None = None  # Hermes's backup, which it reads when it rejects the config
    changed_by: Mapping[KeyPath, str] = field(default_factory=dict)

    @classmethod
    def unknown(cls) -> Settings:
        return cls(known=False)

    @classmethod
    def of(cls, config: Mapping[str, Any], env: Mapping[str, str], source: str) -> Settings:
        """Settings that have no text, and so no lines."""
        return cls(Document(source, config), Document(source, {name: str(value) for name, value in env.items()}))

    def merged(self, config: Patch, env: Patch, source: str = "the fix") -> Settings:
        variables = {name: None if value is None else str(value) for name, value in env.items()}
        changed = dict.fromkeys((path for path, _ in (*leaves(config), *leaves(env))), source)
        duplicates = tuple(duplicate for duplicate in self.env.duplicates if duplicate[0] not in changed)
        return replace(
            self,
            config=replace(self.config, values=merge(self.config.values, config), text=None),
            env=replace(self.env, values=merge(self.env.values, variables), text=None, duplicates=duplicates),
            changed_by={**self.changed_by, **changed},
        )

    def overridden(self, assignments: Iterable[str]) -> Settings:
        """Applies `KEY=VALUE` for dotted config keys and variables. An empty value removes the setting."""
        settings = self
        for assignment in assignments:
            key, equals, text = (part.strip() for part in assignment.partition("="))
            if not (key and equals):
                raise InputError("--set takes KEY=VALUE, such as providers.openrouter.stale_timeout_seconds=600")
            if VARIABLE.fullmatch(key):
                shell = {name: value for name, value in settings.shell.items() if name != key}
                settings = replace(settings, shell=shell).merged({}, {key: text or None}, "--set")
                continue
            try:
                value = parse_config(f"value: {text}", "--set").values["value"]
            except InputError as error:
                raise InputError(f"--set {key}: {error}") from error
            settings = settings.merged(
                nested(_through_lists(settings.config.values, split_key(key)), value), {}, "--set"
            )
        return settings

    def run_budget(self, release: Release) -> float | None:
        from killtrace.timeouts.reader import Reader  # the reader is built on this module

        return Reader(self, release, load_behaviour()).run_budget()


def split_key(key: str) -> KeyPath:
    """A dotted key as a path. The names of providers and models may hold dots themselves."""
    match = _NAMED_KEY.fullmatch(key)
    return tuple(part.strip("'\"") for part in (match.groups() if match else key.split(".")) if part)


def _through_lists(values: Any, path: KeyPath) -> KeyPath:
    """An entry of a list goes by its position, from 0, or by its name."""
    if not path:
        return ()
    part = path[0]
    if isinstance(values, list):
        names = [item.get("name") if isinstance(item, dict) else None for item in values]
        part = next((i for i, name in enumerate(names) if part in (str(i), name)), part)
        values = dict(enumerate(values))
    return (part, *_through_lists(values.get(part) if isinstance(values, dict) else None, path[1:]))


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def nested(path: KeyPath, value: object) -> dict[Any, Any]:
    return {path[0]: nested(path[1:], value) if path[1:] else value} if path else {}


def leaves(values: Any, path: KeyPath = ()) -> list[tuple[KeyPath, Any]]:
    """Every value that is neither a mapping nor a list, with its path."""
    if not isinstance(values, dict | list):
        return [(path, values)]
    items = values.items() if isinstance(values, dict) else enumerate(values)
    return [leaf for key, value in items for leaf in leaves(value, (*path, key))]


def merge(values: Any, patch: Patch) -> dict[Any, Any]:
    """A mapping that the patch leaves empty goes too."""
    result = dict(values) if isinstance(values, Mapping) else {}
    for key, change in patch.items():
        old, value = result.get(key), change
        if isinstance(change, Mapping):
            by_position = isinstance(old, list) and all(isinstance(position, int) for position in change)
            value = (
                list(merge(dict(enumerate(old or ())), change).values()) if by_position else merge(old, change)
            ) or None
        if value is None:
            result.pop(key, None)
        else:
            result[key] = value
    return result
