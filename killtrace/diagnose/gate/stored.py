"""What the policy and the baseline share as files that are kept in a user's repository."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from killtrace.errors import InputError
from killtrace.home.files import read_text
from killtrace.text import nearest

M = TypeVar("M", bound=BaseModel)

_MOST_PROBLEMS = 10


def load(path: Path, parse: Callable[[str], Any], language: str) -> Any:
    try:
        if (text := read_text(path)) is None:
            raise InputError("no such file")
        return parse(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid {language}: {error}") from None


def refuse_newer(path: Path, version: object, known: int) -> None:
    """Before anything else is looked at, since a newer file's keys would pass for mistakes."""
    if isinstance(version, int) and version > known:
        raise InputError(
            f"{path}: its format is version {version}, and this killtrace reads up to {known}; upgrade killtrace"
        )


def validated(model: type[M], data: Mapping[str, Any], head: str, keys: Iterable[str] = ()) -> M:
    """Each mistake gets a line that starts with `head`. An unknown key is compared with `keys`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for problem in error.errors()[:_MOST_PROBLEMS]:
            where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                message = "unknown key" + nearest(str(problem["loc"][-1]), keys)
            lines.append(f"{head}{where[1:]}: {message[:1].lower()}{message[1:]}")
        raise InputError("\n".join(lines)) from None
