"""Runs the examples of rules through the code that reads real input, and says why one fails."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from killtrace.api.studies import read_inputs, study_all
from killtrace.diagnose.conditions import facts_named
from killtrace.diagnose.facts import Facts
from killtrace.diagnose.study import Options, Study
from killtrace.diagnose.verdicts import Example, Verdict
from killtrace.errors import InputError, NothingRecognised
from killtrace.ingest.catalogue import Catalogue, regex
from killtrace.ingest.envelope import other_records
from killtrace.ingest.messages import recognise
from killtrace.ingest.structured import as_events

_HEADER = "2027-01-02 02:05:00,000 WARNING agent.example: "
_ANY_MESSAGE = "API call #1 of an example"
_MOST_SUBJECTS = 3


def verdict_faults(verdict: Verdict, rules: tuple[Path, ...]) -> Iterator[tuple[str, str]]:
    """The key of each example that fails, and why."""
    if verdict.fires is None:
        yield "fires", "it has no `fires` example, so nothing shows that it can fire"
    for key, example in (("fires", verdict.fires), ("near_miss", verdict.near_miss)):
        if example is None:
            continue
        try:
            study = _study(example, rules)
            fired = [match for match in study.matches if match.verdict == verdict.id]
        except NothingRecognised:
            yield key, f"no line of its `{key}` example is known as Hermes's"
        except InputError as error:
            yield key, f"its `{key}` example cannot be read: {error}"
        else:
            if key == "fires" and not fired:
                seen = [subject.facts for subject in study.subjects if subject.facts.subject == verdict.subject]
                yield key, f"it did not fire on its `fires` example, which has {_spell(verdict, seen)}"
            elif key == "near_miss" and fired:
                seen = [subject.facts for match in fired for subject in match.subjects]
                yield key, f"it fired on its `near_miss` example, which has {_spell(verdict, seen)}"


def _study(example: Example, rules: tuple[Path, ...]) -> Study:
    options = Options(example.hermes_version, example.run_budget, example.now)
    with TemporaryDirectory(prefix="killtrace-") as folder:
        home = Path(folder)
        (home / "logs").mkdir()
        (home / "logs/agent.log").write_text(example.log.rstrip("\n") + "\n", encoding="utf-8")
        if example.config is not None:
            (home / "config.yaml").write_text(example.config, encoding="utf-8")
        inputs = read_inputs(home, options, rules)
        if unreadable := [one for one in inputs.skipped if one.unreadable]:
            raise InputError(f"{unreadable[0].file}: {unreadable[0].cause}")
        if not inputs.found[0].recognised:
            raise NothingRecognised
        return study_all(inputs, options, rules)[0]


def _spell(verdict: Verdict, seen: list[Facts]) -> str:
    """The facts that the condition looked at, so that its author can see which part is wrong."""
    names = facts_named(verdict.when)
    rows = dict.fromkeys(", ".join(f"{name} = {_as_sql(getattr(facts, name))}" for name in names) for facts in seen)
    return "; and ".join(list(rows)[:_MOST_SUBJECTS]) or f"no {verdict.subject} that a verdict can be about"


def _as_sql(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}'"
    return "NULL" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value).lower()


def message_faults(catalogue: Catalogue) -> dict[tuple[str, str], str]:
    """By kind and id, each message, cause, header and prefix whose example is not read as its own."""
    return dict((*_misread_messages(catalogue), *_misread_causes(catalogue), *_misread_envelopes(catalogue)))


Faults = Iterator[tuple[tuple[str, str], str]]


def _misread_messages(catalogue: Catalogue) -> Faults:
    messages = list(catalogue.messages.values())
    # An example is a message as it follows a log header, or a whole line of a log or a console.
    lines = [header + message.example for message in messages for header in (_HEADER, "")]
    read_as = dict(recognise(_records(lines, catalogue), catalogue).events.select("source", "rule").rows())
    for index, message in enumerate(messages):
        logged, whole = read_as.get(2 * index), read_as.get(2 * index + 1)
        if message.id not in (logged, whole):
            yield ("message", message.id), _misread(logged or whole, "from its start")


def _misread_causes(catalogue: Catalogue) -> Faults:
    causes = [cause for cause in catalogue.causes.values() if cause.pattern]
    errors = [(index, 0.0, cause.example) for index, cause in enumerate(causes)]
    typed = r"^(\w*): "
    frame = pl.DataFrame(errors, schema=["source", "t", "error"], orient="row").with_columns(
        pl.col("error").str.replace(typed, ""), error_type=pl.col("error").str.extract(typed)
    )
    read_as = dict(as_events(frame, catalogue).select("source", "cause").rows())
    for index, cause in enumerate(causes):
        if cause.example is None:
            yield ("cause", cause.id), "it has no example"
        elif read_as.get(index) != cause.id:
            yield ("cause", cause.id), _misread(read_as.get(index), "anywhere")


def _misread_envelopes(catalogue: Catalogue) -> Faults:
    envelopes = [("header", one) for one in catalogue.headers.values()]
    envelopes += [("prefix", one) for one in catalogue.prefixes.values()]
    lines = [envelope.example + _ANY_MESSAGE for _, envelope in envelopes]
    left = dict(_records(lines, catalogue).select("source", "message").rows())
    for index, (kind, envelope) in enumerate(envelopes):
        if not pl.Series([lines[index]]).str.contains(f"^(?:{regex(envelope.pattern)})").item():
            yield (kind, envelope.id), _misread(None, "from its start")
        elif left.get(index) != _ANY_MESSAGE:
            kept = (left.get(index) or "").removesuffix(_ANY_MESSAGE)
            yield (kind, envelope.id), f"its example is not taken off a message cleanly: {kept!r} is left"


def _records(lines: list[str], catalogue: Catalogue) -> pl.DataFrame:
    """Each line as a source of its own, so that none continues another."""
    frame = pl.DataFrame({"source": range(len(lines)), "line": 1, "text": [line.rstrip("\n") for line in lines]})
    return other_records(frame.cast({"line": pl.Int64}), catalogue, (), (), None)


def _misread(other: str | None, where: str) -> str:
    return f"its example is read as {other}" if other else f"its pattern does not match its example {where}"
