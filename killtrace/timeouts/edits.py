"""Merges settings into the text of a config.yaml or a .env, and shows the same edit as a diff.

A diff holds only keys and the values being changed, so that it is safe to post.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import yaml

from killtrace.errors import InputError
from killtrace.safe_yaml import SafeLoader
from killtrace.timeouts.documents import env_entries
from killtrace.timeouts.reader import harmless
from killtrace.timeouts.settings import Patch, merge

Pair = tuple[yaml.Node, yaml.Node]
_YAML_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class Edit(NamedTuple):
    text: str
    diff: list[str]
    line: int | None  # where the diff starts in the old text


def edit_config(text: str, patch: Patch) -> Edit:
    """Raises InputError where the edit would rewrite an alias or drop a list."""
    if not patch:
        return Edit(text, [], None)
    return _ConfigEditor(text).apply(patch)


def edit_env(text: str, patch: Patch) -> Edit:
    newline = _newline(text)
    parts, diff, done = [], [], set()
    for binding in env_entries(text.removeprefix("\ufeff"), newline=""):
        entry, name = binding.original.string, binding.key
        if name is not None and name in patch:
            entry = entry[: len(entry) - len(entry.lstrip())]
            diff.append(f"- {name}={_shown(binding.value)}")
            if patch[name] is not None and name not in done:
                entry += f"{name}={patch[name]}{newline}"
                diff.append(f"+ {name}={patch[name]}")
            done.add(name)
        parts.append(entry)
    added = [f"{name}={value}" for name, value in patch.items() if value is not None and name not in done]
    return Edit(_appended("".join(parts), added, newline), [*diff, *(f"+ {line}" for line in added)], None)


class _ConfigEditor:
    def __init__(self, text: str) -> None:
        self.newline = _newline(text)
        self.text = text.removeprefix("\ufeff")
        if self.text and not self.text.endswith("\n"):
            self.text += self.newline
        self.line_starts = [0, *(match.end() for match in _YAML_BREAK.finditer(self.text)), len(self.text)]
        self.splices: list[tuple[int, int, str]] = []
        self.diff: list[str] = []
        self.first_line: int | None = None

    def apply(self, patch: Patch) -> Edit:
        root = yaml.compose(self.text, SafeLoader)
        if isinstance(root, yaml.MappingNode):
            self._merge(root, patch, None, 0)
        else:
            self._insert_lines(len(self.text), merge({}, patch), 0)
        text = self.text
        for start, end, new in sorted(self.splices, reverse=True):
            text = text[:start] + new + text[end:]
        return Edit(text, self.diff, self.first_line)

    def _merge(self, mapping: yaml.MappingNode, patch: Patch, owner: yaml.Node | None, indent: int) -> None:
        pairs = _pairs(mapping)
        indent = indent if mapping.flow_style else mapping.value[0][0].start_mark.column
        added = merge({}, {key: value for key, value in patch.items() if key not in pairs})
        if added and owner:
            self._add(mapping, added, self.line_starts[owner.end_mark.line + 1], indent)
        for name, (key, value) in pairs.items():
            if name in patch:
                self.first_line = self.first_line or key.start_mark.line + 1
                self._change(mapping, (key, value), patch[name], indent)
        if added and not owner:
            self._add(mapping, added, len(self.text), indent)

    def _change(self, mapping: yaml.MappingNode, pair: Pair, change: Any, indent: int) -> None:
        key, value = pair
        if self._at(value.start_mark) < self._at(key.end_mark):
            raise InputError(f"{key.value} is an alias")
        if _empties(value, change):
            self.diff += _removed(pair, indent)
            self._remove(mapping, pair)
        elif isinstance(change, Mapping) and isinstance(value, yaml.MappingNode) and value.value:
            inline = "  # inside its braces" if value.flow_style and not mapping.flow_style else ""
            self.diff.append(f"  {' ' * indent}{_inline(key.value)}:{inline}")
            self._merge(value, change, key, indent + 2)
        elif value.value and not isinstance(value, yaml.ScalarNode):
            raise InputError(f"{key.value} holds other settings")
        elif new := merge({}, {key.value: change}):
            self.diff += _removed(pair, indent)
            self._replace(mapping, pair, new, indent)

    def _replace(self, mapping: yaml.MappingNode, pair: Pair, new: dict[Any, Any], indent: int) -> None:
        lines = _block(new, indent)
        self.diff += [f"+ {line}" for line in lines]
        text = _inline(new)[1:-1] if mapping.flow_style else self.newline.join(lines).lstrip()
        self.splices.append((self._at(pair[0].start_mark), self._at(pair[1].end_mark), text))

    def _add(self, mapping: yaml.MappingNode, values: dict[Any, Any], block_position: int, indent: int) -> None:
        if mapping.flow_style:
            position = self.text.index("{", self._at(mapping.start_mark)) + 1
            self.splices.append((position, position, f"{_inline(values)[1:-1]}, "))
            self.diff += [f"+ {line}" for line in _block(values, indent)]
        else:
            self._insert_lines(block_position, values, indent)

    def _insert_lines(self, position: int, values: dict[Any, Any], indent: int) -> None:
        lines = _block(values, indent)
        self.splices.append((position, position, "".join(line + self.newline for line in lines)))
        self.diff += [f"+ {line}" for line in lines]

    def _remove(self, mapping: yaml.MappingNode, pair: Pair) -> None:
        key, last = pair
        if mapping.flow_style:
            rest = self.text[self._at(last.end_mark) :]
            end = len(self.text) - len(re.sub(r"^\s*,", "", rest))
            self.splices.append((self._at(key.start_mark), end, ""))
            return
        # A block's own end mark lies beyond any comments that follow it.
        while isinstance(last, yaml.MappingNode) and not last.flow_style:
            last = last.value[-1][1]
        self.splices.append((self.line_starts[key.start_mark.line], self.line_starts[last.end_mark.line + 1], ""))

    def _at(self, mark: Any) -> int:
        return int(self.line_starts[mark.line] + mark.column)


def _pairs(mapping: yaml.MappingNode) -> dict[str, Pair]:
    """Of two equal keys the later is the one in force."""
    return {key.value: (key, value) for key, value in mapping.value if isinstance(key, yaml.ScalarNode)}


def _empties(node: yaml.Node, change: Any) -> bool:
    if not (isinstance(change, Mapping) and isinstance(node, yaml.MappingNode)):
        return change is None
    pairs = _pairs(node)
    return not merge({}, change) and all(n in change and _empties(value, change[n]) for n, (_, value) in pairs.items())


def _removed(pair: Pair, indent: int) -> list[str]:
    key, value = pair
    head = f"- {' ' * indent}{_inline(key.value)}:"
    if isinstance(value, yaml.MappingNode):
        inner = [line for child in value.value for line in _removed(child, indent + 2)]
        return [head, *inner] if inner else [f"{head} {{}}"]
    return [f"{head} {_shown(value.value)}".rstrip()]


def _shown(value: object) -> str:
    text = harmless(value)
    return "…" if text is None else text


def _block(values: Mapping[Any, Any], indent: int) -> list[str]:
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=math.inf)
    return [" " * indent + line for line in text.splitlines()]


def _inline(value: object) -> str:
    if isinstance(value, str):
        return _block({value: 0}, 0)[0].removesuffix(": 0")
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf).strip()


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _appended(text: str, lines: list[str], newline: str) -> str:
    gap = newline if lines and text and not text.endswith("\n") else ""
    return text + gap + "".join(line + newline for line in lines)
