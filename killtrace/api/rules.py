"""The rules in force, and whether their examples hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from killtrace.api.examples import message_faults, verdict_faults
from killtrace.api.studies import PathLike, as_rule_dirs
from killtrace.diagnose import verdicts
from killtrace.diagnose.facts import ABOUT, SCHEMA
from killtrace.diagnose.verdicts import Verdict
from killtrace.errors import InputError
from killtrace.ingest import catalogue
from killtrace.ingest.catalogue import Cause, Envelope, Message, MessageFile
from killtrace.model import Model
from killtrace.rulefiles import BUILT_IN, KeyPath, RuleFile, edition, rule_files
from killtrace.text import nearest, seconds
from killtrace.timeouts import load_behaviour
from killtrace.timeouts.schema import HermesFile

RuleKind = Literal["verdict", "message", "cause", "header", "prefix", "floor", "fact"]
_SECTIONS: dict[str, RuleKind] = {"messages": "message", "causes": "cause", "headers": "header", "prefixes": "prefix"}
_TYPE_NAMES = {"String": "text", "Int64": "integer", "Float64": "number", "Boolean": "flag"}


class Floor(Model):
    seconds: float
    since: str


class Fact(Model):
    type: str


class Rule(Model):
    kind: RuleKind
    id: str
    about: str
    origin: Literal["built-in", "added", "overridden"]
    file: str | None = Field(description="A built-in rule's begins with `rules/`. Null for a fact.")
    line: int | None
    definition: Verdict | Message | Cause | Envelope | Floor | Fact


class RuleList(Model):
    """What `killtrace rules list` and `rules show` print as JSON."""

    schema_version: Literal[1] = 1
    rules: list[Rule]


class RuleFailure(Model):
    rule: str
    file: str
    line: int
    problem: str


class RuleResults(Model):
    schema_version: Literal[1] = 1
    tested: dict[RuleKind, int] = Field(description="How many rules of each kind.")
    yours: int = Field(description="How many of them you added or overrode.")
    failures: list[RuleFailure]

    @property
    def passed(self) -> bool:
        return not self.failures


def list_rules(*, rules: Iterable[PathLike] = ()) -> list[Rule]:
    """Every rule in force, and the facts that a condition can name. Raises `InputError` for a rule that cannot load."""
    facts = [
        Rule(
            kind="fact",
            id=name,
            about=about,
            origin="built-in",
            file=None,
            line=None,
            definition=Fact(type=_TYPE_NAMES[str(SCHEMA[name])]),
        )
        for name, about in ABOUT.items()
    ]
    return [rule for rule, _ in _in_force(as_rule_dirs(rules))] + facts


def show_rule(rule_id: str, *, rules: Iterable[PathLike] = ()) -> list[Rule]:
    """The rules with this id: one, unless rules of different kinds share it."""
    every = list_rules(rules=rules)
    if found := [rule for rule in every if rule.id == rule_id]:
        return found
    hint = nearest(rule_id, (rule.id for rule in every)) or "; `killtrace rules list` has them all"
    raise InputError(f"no rule is called {rule_id!r}{hint}")


def verify_rules(*, rules: Iterable[PathLike] = ()) -> RuleResults:
    """Runs every rule's examples, the built-in ones included, since one of yours can change what they give."""
    folders = as_rule_dirs(rules)
    in_force = _in_force(folders)
    for folder in folders:
        if not any(edition(kind, [folder]) for kind in ("verdicts", "messages", "hermes")):
            raise InputError(f"{folder}: holds no rule file; their names end in .yaml")
    failures = list(_invalid_built_ins())
    if not failures:
        failures = list(_failed_examples(in_force, folders))
    tested = [rule for rule, _ in in_force if rule.kind != "floor" or rule.origin != "built-in"]
    return RuleResults(
        tested={kind: n for kind in get_args(RuleKind) if (n := sum(rule.kind == kind for rule in tested))},
        yours=sum(rule.origin != "built-in" for rule in tested),
        failures=failures,
    )


def _in_force(folders: tuple[Path, ...]) -> list[tuple[Rule, RuleFile]]:
    catalogue.load_catalogue(folders)
    load_behaviour(folders)
    found: dict[tuple[RuleKind, str], tuple[Rule, RuleFile]] = {}
    built_in = set()
    for kind, name, definition, file, where in _definitions(folders):
        if file.built_in:
            built_in.add((kind, name))
        rule = Rule(
            kind=kind,
            id=name,
            about=_about(definition),
            origin="built-in" if file.built_in else "overridden" if (kind, name) in built_in else "added",
            file=_name(file),
            line=file.line(where),
            definition=definition,
        )
        found[kind, name] = rule, file
    return sorted(found.values(), key=lambda pair: _rank(pair[0]))


Definition = Verdict | Message | Cause | Envelope | Floor


def _definitions(folders: tuple[Path, ...]) -> Iterator[tuple[RuleKind, str, Definition, RuleFile, KeyPath]]:
    for file, verdict in verdicts.read_verdicts(folders):
        yield "verdict", verdict.id, verdict, file, ()
    for file in rule_files("messages", folders):
        parsed = file.parse(MessageFile)
        for section, kind in _SECTIONS.items():
            for index, rule in enumerate(getattr(parsed, section)):
                yield kind, rule.id, rule, file, (section, index)
    for file in rule_files("hermes", folders):
        for since, table in file.parse(HermesFile).floors.items():
            for model, floor in table.items():
                yield "floor", model.lower(), Floor(seconds=floor, since=since), file, ("floors", since, model)


def _about(definition: Definition) -> str:
    match definition:
        case Verdict():
            return definition.meaning
        case Message():
            return f"{definition.event}: " + re.sub(r"\[[^\]]*\]", "", definition.shows)
        case Cause():
            return definition.says
        case Envelope():
            return f"such as {definition.example.strip()}"
        case Floor():
            return f"{seconds(definition.seconds)} from Hermes {definition.since}"


def _rank(rule: Rule) -> tuple[int, int]:
    return get_args(RuleKind).index(rule.kind), rule.definition.priority if isinstance(rule.definition, Verdict) else 0


def _name(file: RuleFile) -> str:
    return f"rules/{file.path.relative_to(BUILT_IN).as_posix()}" if file.built_in else str(file.path)


def _invalid_built_ins() -> Iterator[RuleFailure]:
    """The checks that loading spares the built-in rules."""
    files = [*verdicts.read_verdicts(), *((file, None) for file in rule_files("messages"))]
    for file, verdict in files:
        try:
            file.refuse_repeated_keys()
            if verdict:
                verdicts.validate(file, verdict)
            else:
                catalogue.validate(file, catalogue.load_catalogue())
        except InputError as error:
            line, _, problem = str(error).removeprefix(f"{file.path}:").partition(": ")
            yield RuleFailure(rule=file.path.stem, file=_name(file), line=int(line), problem=problem)


def _failed_examples(in_force: list[tuple[Rule, RuleFile]], folders: tuple[Path, ...]) -> Iterator[RuleFailure]:
    misread = message_faults(catalogue.load_catalogue(folders))
    for rule, file in in_force:
        if isinstance(rule.definition, Verdict) and rule.definition.enabled:
            for key, problem in verdict_faults(rule.definition, folders):
                yield RuleFailure(rule=rule.id, file=_name(file), line=file.line([key]), problem=problem)
        elif fault := misread.get((rule.kind, rule.id)):
            yield RuleFailure(rule=rule.id, file=_name(file), line=rule.line or 1, problem=fault)
