"""The text of a config.yaml or a .env, parsed as Hermes parses it, with the line of every key."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import yaml

from killtrace.errors import InputError
from killtrace.safe_yaml import SafeLoader, refuse_excess

if TYPE_CHECKING:
    from dotenv.parser import Binding

KeyPath = tuple[Any, ...]

MAX_CHARS = 2_000  # of a value that holds a `${VAR}`
_MAX_DIGITS = 500
_WIDE_SCALAR = re.compile(r"[yYnN]|[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


class WideScalar(str):
    """Unquoted text such as `y` or `1e3`, which only later releases take for a boolean or a number."""

    __slots__ = ()

    @property
    def widened(self) -> bool | float:
        return self in "yY" if self.isalpha() else float(self)


class _Loader(SafeLoader):  # type: ignore[valid-type,misc]
    def construct_text(self, node: yaml.ScalarNode) -> str:
        wide = not node.style and _WIDE_SCALAR.fullmatch(node.value)
        return WideScalar(node.value) if wide else str(node.value)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        """Python refuses to print an integer of thousands of digits."""
        return str(node.value) if len(node.value) > _MAX_DIGITS else int(self.construct_yaml_int(node))


_Loader.add_constructor("tag:yaml.org,2002:str", _Loader.construct_text)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)


@dataclass(frozen=True, eq=False)
class Document:
    """A config's values are nested, a .env's flat. They hold secrets, so they stay out of the repr."""

    file: str
    values: Mapping[Any, Any] = field(default_factory=dict, repr=False)
    lines: Mapping[KeyPath, int] = field(default_factory=dict, repr=False)
    text: str | None = field(default=None, repr=False)
    duplicates: tuple[tuple[KeyPath, int, int], ...] = ()  # key, earlier line, later line
    unparsed: tuple[tuple[str, int], ...] = ()  # Hermes's variables on lines that are not NAME=VALUE


def parse_config(text: str, file: str) -> Document:
    """Raises InputError with a cause that quotes nothing of the text."""
    try:
        refuse_excess(text)
        loader = _Loader(text)
        root = loader.get_single_node()
        lines: dict[KeyPath, int] = {}
        duplicates: list[tuple[KeyPath, int, int]] = []
        _index(root, (), lines, duplicates)
        values = loader.construct_document(root) if root else None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        # PyYAML puts the offending token in quotes, and it may be a key or a password.
        problem = re.split("['\"]", error.problem or "")[0].strip(" ,")
        hint = " (a tab, or a code fence?)" if "cannot start any token" in (error.problem or "") else ""
        hint = hint or (" (it holds a non-breaking space)" if "\xa0" in text else "")
        raise InputError(f"not valid YAML at line {line}: {problem}{hint}") from None
    except yaml.YAMLError:
        raise InputError("not valid YAML: it holds control characters") from None
    except (ValueError, LookupError, AttributeError, OverflowError, TypeError):
        raise InputError("not valid YAML: a date, number or tagged value is malformed") from None
    if not isinstance(values, dict | None):
        raise InputError("not a mapping of keys to values")
    return Document(file, values or {}, lines, text, tuple(dict.fromkeys(duplicates)))


def _index(
    node: yaml.Node | None,
    path: KeyPath,
    lines: dict[KeyPath, int],
    duplicates: list[tuple[KeyPath, int, int]],
) -> None:
    if isinstance(node, yaml.SequenceNode):
        for position, item in enumerate(node.value):
            lines[*path, position] = item.start_mark.line + 1
            _index(item, (*path, position), lines, duplicates)
    elif isinstance(node, yaml.MappingNode):
        seen: dict[str, int] = {}
        # Merged mappings go first, since a mapping's own keys override them.
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            line = key.start_mark.line + 1
            if key.value == "<<":
                for merged in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    _index(merged, path, lines, duplicates)
            elif isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    duplicates.append(((*path, key.value), seen[key.value], line))
                seen[key.value] = lines[*path, key.value] = line
                _index(value, (*path, key.value), lines, duplicates)


def env_entries(text: str, newline: str | None) -> Iterator[Binding]:
    if text:
        from dotenv.parser import parse_stream

        yield from parse_stream(io.StringIO(text, newline=newline))


def parse_env(text: str, file: str, shell: Mapping[str, str] | None = None) -> Document:
    values: dict[str, str] = {}
    known = dict(shell or {})
    lines: dict[KeyPath, int] = {}
    unparsed, duplicates = [], []
    for binding in env_entries(text.replace("\0", ""), newline=None):
        # An entry starts at the blank lines before it.
        original = binding.original.string
        line = binding.original.line + original[: len(original) - len(original.lstrip())].count("\n")
        if binding.error:
            for offset, part in enumerate(original.lstrip().split("\n")):
                unparsed += [(name, line + offset) for name in re.findall(r"^[^#]*?(HERMES_\w+)", part)]
        elif binding.key is not None and binding.value is not None:
            value = binding.value
            if "${" in value:
                from dotenv.variables import parse_variables

                # Cut short, or variables that double each other would fill the memory.
                value = "".join(atom.resolve(known)[:MAX_CHARS] for atom in parse_variables(value[:MAX_CHARS]))[
                    :MAX_CHARS
                ]
            if values.get(binding.key, value) != value:
                duplicates.append(((binding.key,), lines[binding.key,], line))
            known[binding.key] = values[binding.key] = value
            lines[binding.key,] = line
    return Document(file, values, lines, text, duplicates=tuple(duplicates), unparsed=tuple(unparsed))
