"""What Hermes's lines mean: the rules of `rules/messages/`, validated and turned into regular expressions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import polars as pl
from pydantic import Field

from killtrace.events import ROUTINE, SCHEMA, Kind
from killtrace.model import Model
from killtrace.rulefiles import KeyPath, RuleFile, nearest, rule_files

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
# All that a pattern can capture. A field admits no spaces or quotes, so no prompt or error body fits in one.
PLACEHOLDERS = {
    "session": r"[A-Za-z0-9_.-]+",
    "model": r"[A-Za-z0-9_.:@/+~\\-]*[A-Za-z0-9_+~-]",
    "provider": r"[A-Za-z0-9_.:+-]+",
    "platform": r"[A-Za-z0-9_-]*",
    "base_url": r"[^ ]+",
    "thread": r".+?:[0-9]+",
    "job": r"[A-Za-z0-9_-]+",
    "job_name": r".*?",
    "tool": r"[A-Za-z0-9_.:-]+",
    "reason": r"[A-Za-z0-9_]+",
    "error_type": r"[A-Za-z0-9_]+",
    "error": r".*",
    "seconds": _NUMBER,
    "minutes": _NUMBER,
    "threshold": "-?" + _NUMBER,
    "tokens": r"[0-9][0-9,]*",
    "number": r"[0-9]+",
    "index": r"[0-9]+",
    "status": r"[0-9]{3}",
    "chunks": r"[0-9]+",
    "closed": r"[0-9]+",
    "stamp": r"[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2},[0-9]{3}",
    "date": r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "month": r"Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec",
    "day": r"[0-9]{1,2}",
    "clock": r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?",
    "level": r"DEBUG|INFO|WARNING|ERROR|CRITICAL",
    "logger": r"[A-Za-z_][A-Za-z0-9_.-]*",
}
PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
SHOWABLE = frozenset(SCHEMA) - {"text", "job_name", "base_url", "thread"}


@cache
def regex(pattern: str, *, capture: bool = True) -> str:
    """A rule's pattern with its placeholders spelt out."""
    group = "(?<{0}>{1})" if capture else "(?:{1})"
    pattern = pattern if capture else re.sub(r"\(\?P?<\w+>", "(?:", pattern)
    return PLACEHOLDER.sub(lambda found: group.format(found[1], PLACEHOLDERS[found[1]]), pattern)


class Envelope(Model):
    id: str
    pattern: str
    example: str
    excerpt: bool = False


class Wrapper(Model):
    line: str
    time: str | None = None
    epoch_us: str | None = None


class Message(Model):
    id: str
    event: Kind
    marker: str = Field(min_length=3)
    pattern: str
    shows: str
    example: str
    status: bool = False
    fields: tuple[str, ...] = ()
    set: dict[str, str | bool] = Field(default_factory=dict)


class Cause(Model):
    id: str
    says: str
    killer: str | None = None
    pattern: str | None = None
    example: str | None = None


class Wording(Model):
    message: str
    pattern: str
    since: str | None = None
    until: str | None = None


class Unknown(Model):
    loggers: str
    words: tuple[str, ...]
    except_: str = Field(alias="except")


class MessageFile(Model):
    headers: tuple[Envelope, ...] = ()
    prefixes: tuple[Envelope, ...] = ()
    wrappers: tuple[Wrapper, ...] = ()
    loggers: str | None = None
    fields: dict[str, str] = Field(default_factory=dict)
    messages: tuple[Message, ...] = ()
    causes: tuple[Cause, ...] = ()
    wordings: tuple[Wording, ...] = ()
    unknown: Unknown | None = None


@dataclass(eq=False)
class Catalogue:
    headers: dict[str, Envelope] = field(default_factory=dict)
    prefixes: dict[str, Envelope] = field(default_factory=dict)
    wrappers: list[Wrapper] = field(default_factory=list)
    loggers: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    messages: dict[str, Message] = field(default_factory=dict)
    causes: dict[str, Cause] = field(default_factory=dict)
    wordings: list[Wording] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)

    @cached_property
    def by_marker(self) -> dict[str, list[Message]]:
        grouped: dict[str, list[Message]] = {}
        for message in self.messages.values():
            grouped.setdefault(message.marker, []).append(message)
        return grouped

    @cached_property
    def prefilter(self) -> str:
        """Matches every line worth parsing."""
        literals = {*self.by_marker, *(word for unknown in self.unknown for word in unknown.words)}
        return any_of({one for one in literals if not any(other != one and other in one for other in literals)})

    @cached_property
    def record(self) -> str:
        """Matches a line of Hermes's log files."""
        return "^" + regex(self.headers["file"].pattern, capture=False)

    @cached_property
    def routine_record(self) -> str:
        routine = [regex(one.pattern, capture=False) for one in self.messages.values() if one.event in ROUTINE]
        # Unicode classes would make this, which sees every line, several times slower.
        return f"{self.record}(?:{'|'.join(routine)})".replace(r"[\w", "[A-Za-z0-9_").replace(r"\w", "[A-Za-z0-9_]")


def any_of(literals: set[str]) -> str:
    return "|".join(pl.escape_regex(literal) for literal in sorted(literals, key=lambda one: (-len(one), one)))


@cache
def load_catalogue(user_dirs: tuple[Path, ...] = ()) -> Catalogue:
    catalogue = Catalogue()
    for file in rule_files("messages", user_dirs):
        rules = file.parse(MessageFile)
        own = any(folder in file.path.parents for folder in user_dirs)
        catalogue.headers |= {header.id: header for header in rules.headers}
        catalogue.prefixes = _merged(catalogue.prefixes, rules.prefixes, own)
        catalogue.messages = _merged(catalogue.messages, rules.messages, own)
        catalogue.causes = _merged(catalogue.causes, rules.causes, own)
        catalogue.wrappers += rules.wrappers
        catalogue.loggers = rules.loggers or catalogue.loggers
        catalogue.fields |= rules.fields
        catalogue.wordings += rules.wordings
        catalogue.unknown += [rules.unknown] if rules.unknown else []
        if own:
            validate(file, catalogue)
    return catalogue


Rule = TypeVar("Rule", Envelope, Message, Cause)


def _merged(known: dict[str, Rule], rules: tuple[Rule, ...], users: bool) -> dict[str, Rule]:
    """A rule replaces one with its id in place. A user's new rules are tried before the built-in ones."""
    given = {rule.id: rule for rule in rules}
    return {name: rule for name, rule in given.items() if users and name not in known} | known | given


def validate(file: RuleFile, catalogue: Catalogue) -> None:
    """Fails at load on what would otherwise never match, or fail in the middle of a run."""
    rules = file.parse(MessageFile)
    for where, pattern in _patterns(rules):
        _check_names(file, where, PLACEHOLDER.findall(pattern), set(PLACEHOLDERS), "placeholder")
        try:
            pl.Series([""]).str.extract_groups(f"(?<matched>{regex(pattern)})")
        except pl.exceptions.PolarsError as error:
            raise file.error(where, f"not a valid pattern: {str(error).strip().splitlines()[-1]}") from error
    for index, message in enumerate(rules.messages):
        where = ("messages", index)
        _check_names(file, (*where, "fields"), list(message.fields), set(catalogue.fields), "field")
        settable = {name for name in SHOWABLE if SCHEMA[name] in (pl.String, pl.Boolean)} - {"kind", "channel", "rule"}
        _check_names(file, (*where, "set"), list(message.set), settable, "field")
        _check_names(file, (*where, "shows"), PLACEHOLDER.findall(message.shows), set(SHOWABLE), "field")
        if message.marker not in message.example:
            raise file.error((*where, "marker"), "the marker is not in the example")


def _patterns(rules: MessageFile) -> Iterator[tuple[KeyPath, str]]:
    for section in ("headers", "prefixes", "messages", "causes", "wordings"):
        for index, rule in enumerate(getattr(rules, section)):
            yield (section, index, "pattern"), rule.pattern or ""
    for name, pattern in rules.fields.items():
        yield ("fields", name), pattern


def _check_names(file: RuleFile, where: KeyPath, names: list[str], known: set[str], noun: str) -> None:
    for name in names:
        if name not in known:
            raise file.error(where, f"unknown {noun} {name!r}{nearest(name, known)}")
