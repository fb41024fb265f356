"""Finds rule files, built-in and the user's, and loads them with errors that name a file and line."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from killtrace.errors import InputError, cause_of
from killtrace.safe_yaml import SafeLoader, refuse_excess
from killtrace.text import decode, nearest

M = TypeVar("M", bound=BaseModel)
KeyPath = Sequence[str | int]

_PACKAGE = Path(__file__).parent
BUILT_IN = _PACKAGE / "_rules" if (_PACKAGE / "_rules").is_dir() else _PACKAGE.parent / "rules"
_MAX_BYTES = 1 << 20
_MOST_PROBLEMS = 10
_YAML_HINTS = {
    "found character that cannot start any token": "; indent with spaces, and quote a text that begins with ` or @",
    "did not find expected key": "; check the indentation, and quote a text that begins with { or a quote",
    "mapping values are not allowed in this context": "; check the indentation, and quote a text that holds a colon",
}
_SHOULD_BE = {
    "string_type": "should be text; put it in quotes",
    "tuple_type": "should be a list",
    "list_type": "should be a list",
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "too_short": "should not be empty",
    "missing": "is missing",
}


@dataclass(frozen=True)
class RuleFile:
    path: Path
    text: str
    data: Any
    built_in: bool = False

    @classmethod
    def read(cls, path: Path, *, built_in: bool = False) -> RuleFile:
        """A built-in file is trusted, which saves two passes over it."""
        try:
            if not path.is_file() or path.stat().st_size > _MAX_BYTES:
                raise InputError("not a regular file of at most 1 MB")
            text = decode(path.read_bytes())
            if not built_in:
                refuse_excess(text)
            data = yaml.load(text, SafeLoader)
        except (OSError, InputError) as error:
            raise InputError(f"{path}: {cause_of(error)}") from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = _YAML_HINTS.get(error.problem or "", "")
            raise InputError(f"{path}:{line}: not valid YAML: {error.problem}{hint}") from error
        except yaml.YAMLError as error:
            raise InputError(f"{path}: not valid YAML: it holds control characters") from error
        except (ValueError, LookupError, AttributeError) as error:
            raise InputError(f"{path}: not valid YAML: a date, number or tagged value is malformed") from error
        file = cls(path, text, {} if data is None else data, built_in)
        if not built_in:
            file.refuse_repeated_keys()
        return file

    def parse(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            # A list whose items are all wrong is also reported as too short.
            found = [one for one in error.errors() if one["type"] != "too_short" or not one["input"]]
            problems = (str(self.error(one["loc"], _describe(one, model))) for one in found[:_MOST_PROBLEMS])
            raise InputError("\n".join(problems)) from error

    def refuse_repeated_keys(self) -> None:
        """YAML would keep only the last, in silence."""
        for key in _repeated_keys(self._root):
            raise InputError(f"{self.path}:{key.start_mark.line + 1}: {key.value} is given twice")

    def line(self, where: KeyPath) -> int:
        return line_of(self._root, where)

    def error(self, where: KeyPath, message: str) -> InputError:
        return InputError(f"{self.path}:{self.line(where)}: {message}")

    @cached_property
    def _root(self) -> yaml.Node | None:
        root: yaml.Node | None = yaml.compose(self.text, SafeLoader)
        return root


def rule_files(kind: str, user_dirs: Iterable[Path] = ()) -> list[RuleFile]:
    """Every file of one kind (`messages`, `verdicts`, `hermes`), built-in first, so that a later one overrides."""
    folders = (BUILT_IN, *user_dirs)
    return [RuleFile.read(path, built_in=folder is BUILT_IN) for folder in folders for path in _paths(folder, kind)]


def edition(kind: str, user_dirs: Iterable[Path]) -> Hashable:
    """Changes when a file of the user's does. As part of a cache's key, it lets a notebook see an edited rule."""
    stats = ((path, path.stat()) for folder in user_dirs for path in _paths(folder, kind) if path.is_file())
    return tuple((path, stat.st_ino, stat.st_mtime_ns, stat.st_size) for path, stat in stats)


def _paths(folder: Path, kind: str) -> list[Path]:
    # Editors and macOS leave hidden files of their own beside a file.
    return sorted((folder / kind).glob("[!.]*.y*ml"))


def _repeated_keys(node: yaml.Node | None) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                yield key
            seen.add(str(key.value))
            yield from _repeated_keys(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item)


def _describe(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    where = problem["loc"]
    if problem["type"] == "extra_forbidden":
        keys = _keys_at(model, where[:-1])
        return f"unknown key {where[-1]!r}{nearest(str(where[-1]), keys) or '; the keys here are ' + ', '.join(keys)}"
    name = ".".join(str(key) for key in where if not isinstance(key, int) and key != "[key]") or "the file"
    if problem["type"] == "literal_error" and isinstance(given := problem["input"], str):
        hint = nearest(given.lower(), problem["ctx"]["expected"].split("'")[1::2])
        return f"{name} cannot be {given!r}{hint or '; it is ' + problem['ctx']['expected']}"
    said = _SHOULD_BE.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    return f"{name} {said.removeprefix('Input ').removeprefix('String ')}"


def _keys_at(model: type[BaseModel], where: KeyPath) -> list[str]:
    for key in where:
        if key in model.model_fields:
            model = next(_models_in(model.model_fields[str(key)].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models_in(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def line_of(node: yaml.Node | None, where: KeyPath) -> int:
    """The line of a key, or of the deepest of its parents that exists."""
    line = 1
    for key in where:
        if isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == str(key)]):
            line, node = pairs[-1][0].start_mark.line + 1, pairs[-1][1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            line, node = node.value[key].start_mark.line + 1, node.value[key]
        elif key != 0:  # a list of one may be written as its item
            break
    return line
