"""What Hermes's lines mean: the rules of `rules/messages/`, validated and turned into regular expressions."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import polars as pl
from pydantic import Field, model_validator

from killtrace.errors import InputError
from killtrace.events import SCHEMA, Kind
from killtrace.model import Model
from killtrace.rulefiles import KeyPath, RuleFile, edition, rule_files
from killtrace.text import nearest
from killtrace.timeouts import Release

_SESSION = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]+)?"
# All that a pattern can capture. A field admits no spaces or quotes, so no prompt or error body fits in one.
PLACEHOLDERS = {
    "session": _SESSION,
    "named_session": _SESSION,
    "model": r"(?:[.:@/\\]*[A-Za-z0-9_+~-])+(?:\[[0-9]+[km]\])?",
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
_ASCII = {r"\w": "[A-Za-z0-9_]", r"\d": "[0-9]", r"\b": r"(?-u:\b)"}
PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
SHOWABLE = frozenset(SCHEMA) - {"text", "job_name", "base_url", "thread", "skipped"}
SETTABLE = frozenset(name for name in SHOWABLE if SCHEMA[name] in (pl.String, pl.Boolean)) - {"kind", "channel", "rule"}
_GROUP = re.compile(r"\(\?P?<(\w+)>")
# Up to the first character that means something in a pattern, less one that a quantifier may leave out.
_LITERAL_START = re.compile(r"[^\\.^$*+?()\[\]{}|]*(?![*?]|\{[0-9])")


@cache
def regex(pattern: str, *, capture: bool = True) -> str:
    """A rule's pattern with its placeholders spelt out."""
    group = "(?<{0}>{1})" if capture else "(?:{1})"
    pattern = pattern if capture else _GROUP.sub("(?:", pattern)
    # Hermes's own words are ASCII, and Unicode's word characters take ten times as long to compile.
    pattern = re.sub(r"\\.", lambda escape: _ASCII.get(escape[0], escape[0]), pattern)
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


class Document(Model):
    title: str
    time: str | None = None
    quoted_from: str
    quoted_until: str
    then_reads_as: str | None = None
    then_quotes: bool = False


DOCUMENT_PATTERNS = ("title", "time", "quoted_from", "quoted_until")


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

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, keys: object) -> object:
        """The marker is the words that the pattern begins with; evidence shows them, and the fields captured."""
        if not isinstance(keys, dict) or ("marker" in keys and "shows" in keys):
            return keys
        pattern = str(keys.get("pattern", ""))
        start = None if "|" in pattern else _LITERAL_START.match(pattern)
        marker = keys.get("marker", start[0].strip() if start else "")
        shown = (f"[ {name}={{{name}}}]" for name in PLACEHOLDER.findall(pattern) if name in SHOWABLE)
        return {"shows": f"{marker}{''.join(shown)}", **keys} | ({"marker": marker} if len(str(marker)) >= 3 else {})


class Cause(Model):
    id: str
    says: str
    killer: str | None = None
    pattern: str | None = None
    example: str | None = None


class Wording(Model):
    message: str
    pattern: str | None = None
    logger: str | None = None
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
    documents: tuple[Document, ...] = ()
    loggers: str | None = None
    quoting: str | None = None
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
    documents: list[Document] = field(default_factory=list)
    loggers: str = ""
    quoting: str = ""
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
    def title(self) -> str:
        """Matches the first line of a document."""
        return f"^(?:{any_pattern(document.title for document in self.documents)})"

    @cached_property
    def record(self) -> str:
        """Matches a line of Hermes's log files."""
        return "^" + regex(self.headers["file"].pattern, capture=False)


def any_of(literals: set[str]) -> str:
    return "|".join(pl.escape_regex(literal) for literal in sorted(literals, key=lambda one: (-len(one), one)))


def any_pattern(patterns: Iterable[str]) -> str:
    return "|".join(regex(pattern, capture=False) for pattern in patterns)


def load_catalogue(user_dirs: tuple[Path, ...] = ()) -> Catalogue:
    return _load(user_dirs, edition("messages", user_dirs))


@cache
def _load(user_dirs: tuple[Path, ...], _edition: object) -> Catalogue:
    catalogue = Catalogue()
    files = rule_files("messages", user_dirs)
    for file in files:
        rules, own = file.parse(MessageFile), not file.built_in
        catalogue.headers = _merged(catalogue.headers, rules.headers, own)
        catalogue.prefixes = _merged(catalogue.prefixes, rules.prefixes, own)
        catalogue.messages = _merged(catalogue.messages, rules.messages, own)
        catalogue.causes = _merged(catalogue.causes, rules.causes, own)
        catalogue.wrappers += rules.wrappers
        catalogue.documents += rules.documents
        catalogue.loggers = rules.loggers or catalogue.loggers
        catalogue.quoting = rules.quoting or catalogue.quoting
        catalogue.fields |= rules.fields
        catalogue.wordings += rules.wordings
        catalogue.unknown += [rules.unknown] if rules.unknown else []
    for file in files:
        if not file.built_in:
            validate(file, catalogue)
    return catalogue


Rule = TypeVar("Rule", Envelope, Message, Cause)


def _merged(known: dict[str, Rule], rules: tuple[Rule, ...], users: bool) -> dict[str, Rule]:
    """A rule replaces one with its id in place. A user's new rules are tried before the built-in ones."""
    given = {rule.id: rule for rule in rules}
    return {name: rule for name, rule in given.items() if users and name not in known} | known | given


def validate(file: RuleFile, catalogue: Catalogue) -> None:
    """Fails at load on what would otherwise never match, or fail in the middle of a run."""
    for where, fault in _faults(file.parse(MessageFile), catalogue):
        if fault:
            raise file.error(where, fault)


Faults = Iterator[tuple[KeyPath, str | None]]


def _faults(rules: MessageFile, catalogue: Catalogue) -> Faults:
    for section in ("headers", "prefixes", "messages", "causes"):
        seen = set()
        for index, rule in enumerate(getattr(rules, section)):
            yield (section, index, "id"), f"{rule.id} is given twice" if rule.id in seen else None
            yield (section, index, "pattern"), _fault_in_pattern(rule.pattern or "")
            seen.add(rule.id)
    for name, pattern in rules.fields.items():
        yield ("fields", name), _fault_in_pattern(pattern)
    for index, header in enumerate(rules.headers):
        if header.id == "file" and (missing := {"stamp", "level", "session", "logger"} - _captures(header.pattern)):
            yield ("headers", index, "pattern"), f"the header of log files must capture {', '.join(sorted(missing))}"
    for index, message in enumerate(rules.messages):
        yield from _faults_in_message(("messages", index), message, catalogue)
    yield from _faults_in_extras(rules, catalogue)


def _faults_in_message(where: KeyPath, message: Message, catalogue: Catalogue) -> Faults:
    yield (*where, "fields"), _unknown("field", message.fields, catalogue.fields)
    yield (*where, "set"), _unknown("field", message.set, SETTABLE)
    yield (*where, "shows"), _unknown("field", PLACEHOLDER.findall(message.shows), SHOWABLE)
    for name, value in message.set.items():
        if (is_flag := SCHEMA[name] == pl.Boolean) != isinstance(value, bool):
            yield (*where, "set", name), f"{name} should be {'true or false' if is_flag else 'text'}"
    if message.event in (Kind.KILL, Kind.SUPERVISOR) and "killer" not in message.set:
        yield (*where, "event"), f"a {message.event} names its killer, such as `set: {{killer: stream-stale}}`"
    if message.event == Kind.VERSION and "reason" not in {*_captures(message.pattern), *message.set}:
        yield (*where, "pattern"), "a version message captures the release, such as `(?<reason>[0-9.]+)`"
    if message.marker not in message.example:
        yield (*where, "example"), f"the example lacks the marker, {message.marker!r}"
    if not message.shows.isprintable():
        yield (*where, "shows"), "shows should be one line of text"


def _faults_in_extras(rules: MessageFile, catalogue: Catalogue) -> Faults:
    yield ("loggers",), _fault_in_regex(rules.loggers or "")
    yield ("quoting",), _fault_in_regex(rules.quoting or "")
    if rules.unknown:
        yield ("unknown", "loggers"), _fault_in_regex(rules.unknown.loggers)
        yield ("unknown", "except"), _fault_in_regex(rules.unknown.except_)
    for index, wrapper in enumerate(rules.wrappers):
        if not all(re.fullmatch(r"[\w@.-]+", key) for _, key in wrapper if key is not None):
            yield ("wrappers", index), "a key has only letters, digits and _ @ . -"
    for index, document in enumerate(rules.documents):
        yield from _faults_in_document(("documents", index), document)
    for index, wording in enumerate(rules.wordings):
        yield ("wordings", index, "message"), _unknown("message", [wording.message], catalogue.messages)
        yield ("wordings", index, "pattern"), _fault_in_pattern(wording.pattern or "")
        if wording.pattern is None and wording.logger is None:
            yield ("wordings", index), "a wording has a pattern or a logger"
        try:
            for release in filter(None, (wording.since, wording.until)):
                Release.parse(release)
        except InputError as error:
            yield ("wordings", index), str(error)


def _faults_in_document(where: KeyPath, document: Document) -> Faults:
    for key in DOCUMENT_PATTERNS:
        yield (*where, key), _fault_in_pattern(getattr(document, key) or "")
    named = PLACEHOLDER.findall(document.then_reads_as or "")
    yield (*where, "then_reads_as"), _unknown("field", named, _captures(document.title))


def _captures(pattern: str) -> set[str]:
    return {*PLACEHOLDER.findall(pattern), *_GROUP.findall(pattern)}


def _fault_in_pattern(pattern: str) -> str | None:
    return (
        _unknown("placeholder", PLACEHOLDER.findall(pattern), PLACEHOLDERS)
        or _unknown("group", _GROUP.findall(pattern), {*PLACEHOLDERS, "keep"})
        or _fault_in_regex(regex(pattern))
    )


def _fault_in_regex(expression: str) -> str | None:
    try:
        pl.Series([""]).str.extract_groups(expression)
    except pl.exceptions.PolarsError as error:
        return f"not a valid pattern: {str(error).strip().splitlines()[-1].removeprefix('error: ')}"
    return None


def _unknown(noun: str, names: Iterable[str], known: Collection[str]) -> str | None:
    return next((f"unknown {noun} {name!r}{nearest(name, known)}" for name in names if name not in known), None)
