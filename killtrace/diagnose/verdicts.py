"""The rule engine: `rules/verdicts/`, loaded strictly and evaluated as SQL over the facts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import Field

from killtrace.diagnose.facts import SCHEMA, Facts, fact_table
from killtrace.diagnose.results import Confidence, Severity
from killtrace.ingest.catalogue import PLACEHOLDER
from killtrace.model import Model
from killtrace.rulefiles import KeyPath, RuleFile, nearest, rule_files
from killtrace.text import duration, seconds

_STRING = re.compile(r"'(?:[^']|'')*'")
# A subquery could read a file.
_QUERY = re.compile(r"\b(?:select|from|with|table|values|read_\w+)\b|;|--|/\*|\$|\\", re.IGNORECASE)
_LIMITS = ("threshold_s", "watchdog_s", "backstop_s", "upgrade_limit_s", "budget_s")


class Case(Model):
    """Applies if its condition holds, or if it has none."""

    when: str | None = None


class SeverityCase(Case):
    level: Severity


class ConfidenceCase(Case):
    level: Confidence


class FixCase(Case):
    do: Literal["wait-longer", "give-up-sooner"]


class Phrase(Case):
    text: str


class Sentence(Case):
    """One text, or the first of several that applies."""

    text: str | None = None
    first: tuple[Phrase, ...] = ()


class Example(Model):
    log: str
    config: str | None = None
    hermes_version: str | None = None
    run_budget: float | None = None
    now: str | None = None


class Verdict(Model):
    id: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    meaning: str
    cause: str
    subject: Literal["attempt", "run", "side-call"] = "attempt"
    when: str
    priority: int = Field(default=50, description="Among findings of one severity, the lowest is shown first.")
    severity: tuple[SeverityCase, ...] = Field(min_length=1)
    confidence: tuple[ConfidenceCase, ...] = Field(min_length=1)
    summary: tuple[Sentence, ...] = Field(min_length=1)
    advice: tuple[Sentence, ...] = ()
    fix: tuple[FixCase, ...] = ()
    fires: Example
    near_miss: Example

    def cases(self) -> Iterator[tuple[KeyPath, Case]]:
        """Every part with a condition or a text of its own, and where it stands in the file."""
        for section in ("severity", "confidence", "summary", "advice", "fix"):
            for index, case in enumerate(getattr(self, section)):
                yield (section, index), case
                for inner, phrase in enumerate(getattr(case, "first", ())):
                    yield (section, index, "first", inner), phrase


@cache
def load_verdicts(user_dirs: tuple[Path, ...] = ()) -> dict[str, Verdict]:
    """By id, in order of priority. A user's rule replaces a built-in one with its id."""
    verdicts = {}
    for file in rule_files("verdicts", user_dirs):
        verdict = file.parse(Verdict)
        if any(folder in file.path.parents for folder in user_dirs):
            validate(file, verdict)
        verdicts[verdict.id] = verdict
    return dict(sorted(verdicts.items(), key=lambda item: (item[1].priority, item[0])))


def validate(file: RuleFile, verdict: Verdict) -> None:
    """A misspelt fact fails here, and never evaluates to false."""
    _validate_condition(file, ("when",), verdict.when)
    for where, case in verdict.cases():
        if case.when:
            _validate_condition(file, (*where, "when"), case.when)
        _validate_names(file, where, PLACEHOLDER.findall(getattr(case, "text", None) or ""))
    for section in ("severity", "confidence"):
        if getattr(verdict, section)[-1].when:
            raise file.error((section,), f"the last {section} must have no `when`, so that one always applies")


def _validate_condition(file: RuleFile, where: KeyPath, sql: str) -> None:
    if forbidden := _QUERY.search(_STRING.sub("", sql)) or re.search(r"\\'", sql):
        raise file.error(where, f"a condition is one expression over facts, and cannot hold {forbidden[0]!r}")
    try:
        _validate_names(file, where, _condition(sql).meta.root_names())
        result = fact_table([Facts()], list(SCHEMA)).select(_condition(sql))
    except pl.exceptions.PolarsError as error:
        raise file.error(where, f"not a valid condition: {str(error).splitlines()[0]}") from error
    if result.dtypes != [pl.Boolean]:
        raise file.error(where, "a condition must be true or false")


def _validate_names(file: RuleFile, where: KeyPath, names: Iterable[str]) -> None:
    for name in names:
        if name not in SCHEMA:
            raise file.error(where, f"unknown fact {name!r}{nearest(name, SCHEMA)}")


@cache
def _condition(sql: str) -> pl.Expr:
    return pl.sql_expr(sql)


def evaluate(conditions: Iterable[str], facts: Sequence[Facts]) -> dict[str, list[bool]]:
    """For each condition, whether it holds of each subject. Null is false."""
    compiled = {sql: _condition(sql) for sql in conditions}
    table = fact_table(facts, [name for condition in compiled.values() for name in condition.meta.root_names()])
    held = table.with_columns(condition.fill_null(False).alias(f" {sql}") for sql, condition in compiled.items())
    return {sql: held[f" {sql}"].to_list() for sql in compiled}


class Wording:
    """A verdict's levels, sentences and fix for each of the subjects that it matched."""

    def __init__(self, verdict: Verdict, facts: Sequence[Facts]) -> None:
        self._verdict, self._facts = verdict, facts
        self._holds = evaluate({case.when for _, case in verdict.cases() if case.when}, facts)

    def severity(self, row: int) -> Severity:
        return next(case.level for case in self._verdict.severity if self._applies(case, row))

    def confidence(self, row: int) -> Confidence:
        return next(case.level for case in self._verdict.confidence if self._applies(case, row))

    def fix(self, row: int) -> str | None:
        return next((case.do for case in self._verdict.fix if self._applies(case, row)), None)

    def summary(self, row: int) -> str:
        return self._text(self._verdict.summary, row)

    def advice(self, row: int) -> str:
        return self._text(self._verdict.advice, row)

    def _applies(self, case: Case, row: int) -> bool:
        return case.when is None or self._holds[case.when][row]

    def _text(self, sentences: Iterable[Sentence], row: int) -> str:
        chosen = (
            sentence.text or next((phrase.text for phrase in sentence.first if self._applies(phrase, row)), None)
            for sentence in sentences
            if self._applies(sentence, row)
        )
        facts = self._facts[row]
        return PLACEHOLDER.sub(lambda name: _spell(name[1], getattr(facts, name[1])), " ".join(filter(None, chosen)))


def _spell(name: str, value: object) -> str:
    if value is None:
        return "an unknown time" if name.endswith("_s") else "unknown"
    if isinstance(value, int | float) and name.endswith("_s"):
        return seconds(value) if name in _LIMITS else duration(value)
    return f"{value:,}" if name == "context_tokens" else str(value)
