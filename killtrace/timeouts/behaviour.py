"""Hermes's releases, and what `rules/hermes/` knows about each."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from killtrace.errors import InputError
from killtrace.rulefiles import RuleFile, edition, rule_files
from killtrace.text import nearest
from killtrace.timeouts.schema import HermesFile, Provider, Rules
from killtrace.timeouts.urls import Url

# Two digits at most, so that a release's date (2026.7.20) is not taken for a far later release.
_NUMBER = re.compile(r"v?(\d{1,2})\.(\d{1,4})(?:\.(\d{1,4}))?(?:[.+-]?[a-z][\w.+-]*|\+[\w.]+)?")
Floors = Mapping[str, float]


class Release(NamedTuple):
    number: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> Release:
        if not (match := _NUMBER.fullmatch(text.strip().lower())):
            raise InputError(f"{text[:40]!r} is not a Hermes release; write it like 0.21.5")
        return cls(tuple(int(part or 0) for part in match.groups()))

    def __str__(self) -> str:
        return ".".join(map(str, self.number))


@dataclass(frozen=True, eq=False)
class Behaviour:
    by_release: Mapping[Release, Rules]
    built_in_floors: Mapping[Release, Floors]
    user_floors: Mapping[Release, Floors]
    data: HermesFile
    installed_floors: Mapping[Release | None, Floors] = field(default_factory=dict)

    @cached_property
    def releases(self) -> tuple[Release, ...]:
        return tuple(sorted(self.by_release))

    def nearest_known(self, release: Release) -> Release:
        return self.releases[max(0, bisect_right(self.releases, release) - 1)]

    def rules(self, release: Release) -> Rules:
        return self.by_release.get(release) or self.by_release[self.nearest_known(release)]

    def note(self, release: Release) -> str | None:
        """Says whose rules stand in for a release that has none of its own."""
        known = self.nearest_known(release)
        return None if known == release else f"killtrace has no rules for Hermes {release}, and uses those of {known}"

    def reads(self, name: str, release: Release) -> bool:
        """Whether the release reads this variable or dotted key at all."""
        rule = self.data.settings[name]
        if rule.since and release < _release(rule.since):
            return False
        return not (rule.until and self.nearest_known(release) > _release(rule.until))

    def provider(self, name: str | None) -> Provider:
        """A built-in provider by its id or an alias; an empty one for any other name."""
        return self.data.providers.get(self.aliases.get(name or "", name or ""), _NO_PROVIDER)

    @cached_property
    def aliases(self) -> Mapping[str, str]:
        return {alias: name for name, provider in self.data.providers.items() for alias in provider.aliases}

    def is_local(self, base_url: str | None, release: Release) -> bool:
        return Url.parse(base_url).is_local(self.rules(release))

    def with_floors(self, table: Floors, release: Release | None = None) -> Behaviour:
        """Takes an installed Hermes's own table for its release, or for every release if none is named."""
        return replace(self, installed_floors={**self.installed_floors, release: table})

    def floors(self, release: Release) -> Floors:
        installed = self.installed_floors.get(release) or self.installed_floors.get(None)
        return {**(installed or _up_to(self.built_in_floors, release)), **_up_to(self.user_floors, release)}

    def floor(self, model: str | None, release: Release) -> tuple[str, float] | None:
        """The matching name in the floor table, and its seconds."""
        return _floor(self, model, release)

    def floor_in_any_release(self, model: str | None) -> float | None:
        """Under any spelling of the model's name."""
        matches = (_longest_match(loose_name(name), self._loose_floors, "-_") for name in bedrock_names(model))
        return next((self._loose_floors[match] for match in matches if match), None)

    def is_reasoning_model(self, model: str | None) -> bool:
        listed = any(re.match(pattern, loose_name(model)) for pattern in self.data.reasoning_models)
        return listed or self.floor_in_any_release(model) is not None

    def is_hybrid_model(self, model: str | None) -> bool:
        return any(re.match(pattern, loose_name(model)) for pattern in self.data.hybrid_models)

    @cached_property
    def _loose_floors(self) -> Floors:
        tables = (*self.built_in_floors.values(), *self.installed_floors.values(), *self.user_floors.values())
        return {loose_name(name): seconds for table in tables for name, seconds in table.items()}

    @cached_property
    def context_bounds(self) -> tuple[int, ...]:
        """The first token count of each tier above the lowest, in any release."""
        bounds = set()
        for rules in self.by_release.values():
            above = (*rules.stream_tiers, *rules.nonstream_tiers, *rules.responses_floor_tiers, *rules.event_idle_tiers)
            bounds |= {tokens + 1 for tokens in (*above, rules.first_progress_above_tokens)}
            bounds.add(rules.first_event_large_tokens)
        return tuple(sorted(bounds))


_NO_PROVIDER = Provider.model_construct()
_release = cache(Release.parse)


def bare_name(model: str | None) -> str:
    return (model or "").strip().lower().rpartition("/")[2]


def loose_name(model: str | None) -> str:
    """The same for every spelling of one model."""
    return bare_name(model).replace(".", "-").replace(":", "-")


def bedrock_names(model: str | None) -> list[str]:
    """A name, then what it is without Bedrock's region and vendor prefixes, with dots or dashes in its version."""
    name = re.sub(r"^(global|us|eu|apac|ap|au|jp|ca|sa|me|af)\.", "", bare_name(model))
    forms = [name, re.sub(r"^[a-z]+\.", "", name), name.replace(".", "-", 1)]
    return [*forms, *(re.sub(r"(?<=\d)[-.](?=\d)", mark, form) for form in forms for mark in ".-")]


@lru_cache(maxsize=4096)
def _floor(behaviour: Behaviour, model: str | None, release: Release) -> tuple[str, float] | None:
    floors = behaviour.floors(release)
    name = _longest_match(bare_name(model), floors, behaviour.rules(release).floor_separators)
    return (name, floors[name]) if name else None


def _longest_match(name: str, candidates: Iterable[str], separators: str) -> str | None:
    matches = (c for c in candidates if name.startswith(c) and name[len(c) : len(c) + 1] in ("", *separators))
    return max(matches, key=len, default=None)


def _up_to(tables: Mapping[Release, Floors], release: Release) -> Floors:
    return {name: value for since in sorted(tables) if since <= release for name, value in tables[since].items()}


def load_behaviour(user_dirs: tuple[Path, ...] = ()) -> Behaviour:
    """The built-in rules, with any `<dir>/hermes/*.yaml` on top."""
    user_dirs = tuple(folder for folder in user_dirs if (folder / "hermes").exists())
    return _load(user_dirs, edition("hermes", user_dirs))


@cache
def _load(user_dirs: tuple[Path, ...], _edition: object) -> Behaviour:
    changes: list[tuple[Release, str, RuleFile]] = []
    built_in_floors: dict[Release, dict[str, float]] = {}
    user_floors: dict[Release, dict[str, float]] = {}
    data = HermesFile.model_construct()
    for file in rule_files("hermes", user_dirs):
        parsed = HermesFile.trusted(file.data) if file.built_in else file.parse(HermesFile)
        changes += [(_release_key(file, "releases", key), key, file) for key in parsed.releases]
        floors = built_in_floors if file.built_in else user_floors
        for key, table in parsed.floors.items():
            lowered = {name.lower(): float(seconds) for name, seconds in table.items()}
            floors.setdefault(_release_key(file, "floors", key), {}).update(lowered)
        joined = {
            name: old | new if isinstance(old, dict) else old + new
            for (name, old), (_, new) in zip(data, parsed, strict=True)
        }
        data = data.model_copy(update=joined)
    return Behaviour(_accumulate(changes), built_in_floors, user_floors, data)


def _release_key(file: RuleFile, section: str, key: str) -> Release:
    try:
        return Release.parse(key)
    except InputError as error:
        raise file.error((section, key), str(error)) from error


def _accumulate(changes: list[tuple[Release, str, RuleFile]]) -> dict[Release, Rules]:
    values: dict[str, Any] = {}
    by_release = {}
    trusted = all(file.built_in for _, _, file in changes)
    for release, key, file in sorted(changes, key=lambda change: change[0]):
        values |= file.data["releases"][key]
        try:
            by_release[release] = Rules.model_construct(**values) if trusted else Rules.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            hint = "" if name in Rules.model_fields else nearest(name, Rules.model_fields)
            raise file.error(("releases", key, name), f"{name}: {problem['msg']}{hint}") from error
    return by_release
