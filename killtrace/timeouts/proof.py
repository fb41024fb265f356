"""A fix is shown only after it was applied to the user's own text, read back and resolved again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import yaml
from pydantic import Field, PrivateAttr

from killtrace.errors import InputError
from killtrace.model import Model
from killtrace.text import located
from killtrace.timeouts.documents import Document, KeyPath, parse_config, parse_env
from killtrace.timeouts.edits import edit_config, edit_env
from killtrace.timeouts.levers import Change, as_patches
from killtrace.timeouts.request import Request
from killtrace.timeouts.resolver import Resolver
from killtrace.timeouts.settings import Patch, Settings, leaves, merge


class Goal(NamedTuple):
    request: Request
    layer: str


class Limit(Model):
    """One layer before and after a fix, in seconds. Null is no limit."""

    layer: str
    model: str | None
    before_s: float | None
    after_s: float | None


class Fix(Model):
    summary: str
    config: dict[str, Any] = Field(description="To merge into config.yaml; a null removes the key.")
    env: dict[str, str | None] = Field(description="To merge into .env; a null removes the variable.")
    limit_s: float = Field(description="The limit that results, recomputed from the edited files.")
    limits: list[Limit] = Field(description="That limit first, then those that were raised to stay out of its way.")
    diff: str
    notes: list[str] = Field(description="What else the user should know, a sentence each.")
    fallback_configured: bool
    _goals: tuple[Goal, ...] = PrivateAttr(default=())

    def aimed_at(self, goals: Iterable[Goal]) -> Fix:
        """Keeps the requests behind `limits`, for combining fixes. Their URLs must stay out of the JSON."""
        self._goals = tuple(goals)
        return self


class Proof(NamedTuple):
    config: dict[str, Any]
    env: dict[str, str | None]
    diff: str
    resolver: Resolver


def apply_fix(fix: Fix, config_text: str, env_text: str) -> tuple[str, str]:
    """The two files with the edit that the fix's diff shows."""
    return edit_config(config_text, fix.config).text, edit_env(env_text, fix.env).text


def as_change(fixes: Iterable[Fix]) -> Change:
    """Where two fixes set one key, the later wins."""
    values = (leaf for fix in fixes for leaf in (*leaves(fix.config), *leaves(fix.env)))
    return {path: None if value is None else float(value) for path, value in values}


def prove(resolver: Resolver, change: Change, goals: Sequence[Goal]) -> Proof | None:
    """None if the text cannot take the edit, or then means something other than the merged settings do."""
    proof, merged = _applied(resolver, tuple(change.items())), resolver.changed(change)
    if proof and all(merged.layer(*goal).seconds == proof.resolver.layer(*goal).seconds for goal in goals):
        return proof
    return None


@lru_cache(maxsize=32)
def _applied(resolver: Resolver, change: tuple[tuple[KeyPath, float | None], ...]) -> Proof | None:
    config, env = as_patches(dict(change))
    try:
        edited, diff = _edited(resolver.settings, config, env)
    except (InputError, yaml.YAMLError):
        return None
    # A new key can hide others that a YAML merge key brought in.
    meant, read = (dict(leaves(s.config.values)) for s in (resolver.changed(dict(change)).settings, edited))
    return Proof(config, env, diff, resolver.under(edited)) if meant.keys() <= read.keys() else None


def _edited(settings: Settings, config: Patch, env: Patch) -> tuple[Settings, str]:
    old_config, old_env = settings.config, settings.env
    config_text = old_config.text or (yaml.safe_dump(_plain(old_config.values)) if old_config.values else "")
    config_edit = edit_config(config_text, config)
    env_text = old_env.text or "".join(f"{name}='{old_env.values[name]}'\n" for name in env if name in old_env.values)
    env_edit = edit_env(env_text, env)
    new_env = parse_env(env_edit.text, old_env.file, settings.shell)
    edited = replace(
        settings,
        config=parse_config(config_edit.text, old_config.file) if config else old_config,
        env=new_env if old_env.text else replace(old_env, values=merge(old_env.values, env)),
    )
    diff = [
        *([_heading(old_config, "config.yaml", config_edit.line), *config_edit.diff] if config_edit.diff else []),
        *([_heading(old_env, ".env", None), *env_edit.diff] if env_edit.diff else []),
    ]
    return edited, "\n".join(diff)


def _heading(document: Document, usual_name: str, line: int | None) -> str:
    """A snapshot or a pasted block is not the file to edit."""
    if document.text is None or not document.file.endswith((".yaml", ".yml", ".env")):
        return f"--- {usual_name}"
    return f"--- {located(document.file, line)}"


def _plain(value: Any) -> Any:
    """A copy that the YAML dumper writes without aliases or Python tags."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, str) else value
