"""The verdicts of `rules/verdicts/`: their format, their loading, and their wording of a finding."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import Field

from killtrace.diagnose.conditions import evaluate as evaluate
from killtrace.diagnose.conditions import facts_named, fault_in, unknown_fact
from killtrace.diagnose.facts import Facts
from killtrace.diagnose.results import Confidence, Severity
from killtrace.ingest.catalogue import PLACEHOLDER
from killtrace.model import Model
from killtrace.rulefiles import KeyPath, RuleFile, edition, rule_files
from killtrace.text import duration, nearest, seconds

_LIMITS = ("threshold_s", "limit_today_s", "watchdog_s", "backstop_s", "upgrade_limit_s", "budget_s")
_KNOWN_AFTER_MATCHING = ("matching", "lost_s")
# Each list of cases, and the key of a case's value.
_CASES = {"severity": "level", "confidence": "level", "summary": "text", "advice": "text", "fix": "do"}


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
    run_budget: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    now: str | datetime | None = None


class Verdict(Model):
    id: str
    meaning: str
    cause: str = ""
    subject: Literal["attempt", "run", "side-call"] = "attempt"
    when: str
    enabled: bool = True
    priority: int = Field(default=50, description="Among findings of one severity, the lowest is shown first.")
    severity: tuple[SeverityCase, ...] = Field(min_length=1)
    confidence: tuple[ConfidenceCase, ...] = Field(min_length=1)
    summary: tuple[Sentence, ...] = Field(min_length=1)
    advice: tuple[Sentence, ...] = ()
    fix: tuple[FixCase, ...] = ()
    fires: Example | None = None
    near_miss: Example | None = None

    def cases(self) -> Iterator[tuple[KeyPath, Case]]:
        """Every part with a condition or a text of its own, and where it stands in the file."""
        for section in _CASES:
            for index, case in enumerate(getattr(self, section)):
                yield (section, index), case
                for inner, phrase in enumerate(getattr(case, "first", ())):
                    yield (section, index, "first", inner), phrase


def load_verdicts(user_dirs: tuple[Path, ...] = ()) -> dict[str, Verdict]:
    """Those that are enabled, by id, in order of priority."""
    return _load(user_dirs, edition("verdicts", user_dirs))


@cache
def _load(user_dirs: tuple[Path, ...], _edition: object) -> dict[str, Verdict]:
    verdicts = {verdict.id: verdict for _, verdict in read_verdicts(user_dirs)}
    in_order = sorted(verdicts.values(), key=lambda verdict: (verdict.priority, verdict.id))
    return {verdict.id: verdict for verdict in in_order if verdict.enabled}


def read_verdicts(user_dirs: tuple[Path, ...] = ()) -> Iterator[tuple[RuleFile, Verdict]]:
    """Each file and its verdict. A file with the id of an earlier folder's verdict changes only the keys it gives."""
    known: dict[str, RuleFile] = {}
    for file in rule_files("verdicts", user_dirs):
        if not isinstance(file.data, dict):
            raise file.error((), "a file holds one verdict, as a mapping with `meaning` and `when`")
        name = file.data.get("id", file.path.stem)
        earlier = known.get(str(name))
        if earlier and earlier.path != file.path and earlier.path.parent == file.path.parent:
            raise file.error(("id",), f"{name} is also the id in {earlier.path.name}")
        if not earlier and not file.data.keys() & {"meaning", "when"} and (hint := nearest(str(name), known)):
            raise file.error(("id",), f"there is no verdict {name!r} to override{hint}")
        whole = known[str(name)] = replace(file, data={"id": name, **(earlier.data if earlier else {}), **file.data})
        verdict = replace(whole, data=_in_full(whole.data)).parse(Verdict)
        if not file.built_in:
            validate(whole, verdict)
        yield whole, verdict


def _in_full(keys: dict[str, object]) -> dict[str, object]:
    """With the defaults, and each short form spelt out."""
    keys = {"severity": "warning", "confidence": "medium", "summary": str(keys.get("meaning")), **keys}
    cases = {name: _spelt_out(keys[name], key) for name, key in _CASES.items() if name in keys}
    examples = {name: {"log": keys[name]} for name in ("fires", "near_miss") if isinstance(keys.get(name), str)}
    return {**keys, **cases, **examples}


def _spelt_out(cases: object, key: str) -> list[object]:
    """A list of one may be written as its item, and an item with no condition as its value."""
    listed: list[object] = []
    for one in cases if isinstance(cases, list) else [cases]:
        if isinstance(one, dict) and "first" in one:
            listed.append({**one, "first": _spelt_out(one["first"], key)})
        else:
            listed.append({key: one} if isinstance(one, str) else one)
    return listed


def validate(file: RuleFile, verdict: Verdict) -> None:
    """Fails at load on what would otherwise never match, or fail in the middle of a run."""
    for where, fault in _faults(verdict):
        if fault:
            raise file.error(where, fault)


def _faults(verdict: Verdict) -> Iterator[tuple[KeyPath, str | None]]:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", verdict.id):
        yield ("id",), "an id, by default the file's name, is lower-case words joined by dashes"
    yield ("when",), fault_in(verdict.when)
    for name in set(facts_named(verdict.when)).intersection(_KNOWN_AFTER_MATCHING):
        yield ("when",), f"{name} is known only once the verdict has matched, so its own condition cannot use it"
    for where, case in verdict.cases():
        if case.when is not None:
            yield (*where, "when"), fault_in(case.when)
        if isinstance(case, Sentence) and bool(case.text) == bool(case.first):
            yield where, "give either `text` or `first`"
        for name in re.findall(r"\{([^{}\s]+)\}", getattr(case, "text", None) or ""):
            yield (*where, "text"), unknown_fact(name)
    for section in ("severity", "confidence"):
        if getattr(verdict, section)[-1].when:
            yield (section,), f"the last {section} must have no `when`, so that one always applies"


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
        return self._text(self._verdict.summary, row) or self._verdict.meaning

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
