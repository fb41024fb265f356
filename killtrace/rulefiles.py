"""Finds rule files, built-in and the user's, and loads them with errors that name a file and line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from killtrace.errors import InputError, cause_of
from killtrace.text import decode

M = TypeVar("M", bound=BaseModel)
KeyPath = Sequence[str | int]

_PACKAGE = Path(__file__).parent
BUILT_IN = _PACKAGE / "_rules" if (_PACKAGE / "_rules").is_dir() else _PACKAGE.parent / "rules"
SafeLoader: type[yaml.SafeLoader] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class RuleFile:
    path: Path
    text: str
    data: Any

    @classmethod
    def read(cls, path: Path) -> RuleFile:
        try:
            text = decode(path.read_bytes())
            return cls(path, text, yaml.load(text, SafeLoader))
        except OSError as error:
            raise InputError(f"{path}: {cause_of(error)}") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}:{line}: not valid YAML: {error.problem}") from error
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {error}") from error

    def parse(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                where = problem["loc"]
                hint = nearest(str(where[-1]), model.model_fields) if problem["type"] == "extra_forbidden" else ""
                problems.append(str(self.error(where, f"{'.'.join(map(str, where))}: {problem['msg']}{hint}")))
            raise InputError("\n".join(problems)) from error

    def error(self, where: KeyPath, message: str) -> InputError:
        return InputError(f"{self.path}:{line_of(yaml.compose(self.text, SafeLoader), where)}: {message}")


def rule_files(kind: str, user_dirs: Iterable[Path] = ()) -> list[RuleFile]:
    """Every file of one kind (`messages`, `verdicts`, `hermes`), built-in first, so that a later one overrides."""
    folders = [BUILT_IN, *user_dirs]
    return [RuleFile.read(path) for folder in folders for path in sorted((folder / kind).glob("*.y*ml"))]


def line_of(node: yaml.Node | None, where: KeyPath) -> int:
    """The line of a key, or of the deepest of its parents that exists."""
    line = 1
    for key in where:
        if isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == key]):
            line, node = pairs[-1][0].start_mark.line + 1, pairs[-1][1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            line, node = node.value[key].start_mark.line + 1, node.value[key]
        else:
            break
    return line


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt name; empty when nothing is near."""
    matches = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" (did you mean {matches[0]}?)" if matches else ""
