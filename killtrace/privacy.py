"""The last line of defence. Reports are built from checked fields; this masks a secret that sits inside one."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

MASK = "[secret]"
# Shapes of API keys and tokens, and the credentials in a URL. The syntax suits both Python and polars.
_SHAPES = (
    r"\b(?:sk|pk|rk|xai|gsk|hf|ghp|gho|ghu|ghs|github_pat|glpat|nvapi|pplx|xox[abprs])[-_][A-Za-z0-9_-]{16,}",
    r"\b(?:AKIA|ASIA|AIza|eyJ)[A-Za-z0-9_.-]{16,}",
    r"\b[0-9]{8,10}:[A-Za-z0-9_-]{30,}",
    r"//[A-Za-z0-9_.~%+:-]+@",
)
_HOSTS = (
    r"(?<=://)[^\s/]+|\b(?!127\.)(?:[0-9]{1,3}\.){3}[0-9]{1,3}\b"
    r"|(?<![\w.-])(?:[A-Za-z0-9-]{1,63}\.){1,8}(?:com|net|org|io|dev|cloud|internal|local|lan|corp|home|test|example)(?![\w-])"
)
# From a root down to the last folder, which is kept if it is Hermes's own `logs`.
_FOLDERS = r"(?<![\w./\]:…-])(?:[A-Za-z]:|~|\.\.)?[/\\](?:(?!logs[/\\])[^/\\:\n,()]{1,80}[/\\])+"


def secret_pattern(secrets: Iterable[str]) -> str:
    literals = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", secret) for secret in sorted(secrets, key=len, reverse=True))
    return "|".join((*literals, *_SHAPES))


def scrubbed(result: M, secrets: Collection[str]) -> M:
    """The result with every secret masked, in whichever of its strings it stands."""
    import polars as pl  # `explain` uses the rest of this module, and never loads polars

    pattern = secret_pattern(secrets)
    # Almost always there is none, and polars finds that out many times faster than a walk would.
    as_json = secret_pattern(json.dumps(secret, ensure_ascii=False)[1:-1] for secret in secrets)
    if not pl.Series([result.model_dump_json()]).str.contains(as_json).item():
        return result
    return rewritten(result, lambda text: re.sub(pattern, MASK, text))


def rewritten(result: M, rewrite: Callable[[str], str]) -> M:
    """The result with each of its strings rewritten, keys of mappings included."""

    def walk(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: walk(item) for name, item in value})
        if isinstance(value, list | tuple):
            return type(value)(map(walk, value))
        if isinstance(value, dict):
            return {walk(key): walk(item) for key, item in value.items()}
        return rewrite(value) if isinstance(value, str) else value

    copy: M = walk(result)
    return copy


def showable_name(name: str | None) -> str | None:
    """Hermes names an unnamed cron job after the start of its prompt, so only a single word is shown."""
    return name if name and re.fullmatch(r"[\w.-]{1,40}", name) else None


def public_text(text: str) -> str:
    """Also without what tells where someone works or who they are: hosts, addresses and the folders of a path."""
    return re.sub(_FOLDERS, "…/", re.sub(_HOSTS, "[host]", text))
