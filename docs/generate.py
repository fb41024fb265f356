"""Writes docs/verdicts.md from the rules, and docs/schemas/ from the result models: `python docs/generate.py`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from killtrace.api.explain import Explanation
from killtrace.api.recorder import RecorderStatus
from killtrace.api.rules import Fact, RuleList, RuleResults, list_rules
from killtrace.api.watching.results import Status, Update
from killtrace.diagnose.drawing.results import RunTimeline
from killtrace.diagnose.gate.results import CheckResult
from killtrace.diagnose.results import Report
from killtrace.diagnose.tuning.results import Tuning
from killtrace.diagnose.verdicts import Verdict, load_verdicts
from killtrace.ingest.catalogue import Cause
from killtrace.report.rules import circumstances, fixes, levels, sentences

DOCS = Path(__file__).parent
OUTPUTS: dict[str, Any] = {
    "analyze": Report,
    "explain": Explanation,
    "check": CheckResult,
    "tune": Tuning,
    "timeline": RunTimeline,
    "watch": Status | Update,
    "rules list": RuleList,
    "rules test": RuleResults,
    "recorder status": RecorderStatus,
}


class OutputSchema(GenerateJsonSchema):
    """Every field is always written, and a later release may add more."""

    def field_is_required(self, field: Any, total: bool) -> bool:
        return not field.get("serialization_exclude")

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return {key: value for key, value in super().model_schema(schema).items() if key != "additionalProperties"}


def schema(command: str) -> str:
    body = TypeAdapter(OUTPUTS[command]).json_schema(mode="serialization", schema_generator=OutputSchema)
    head = {"$schema": OutputSchema.schema_dialect, "title": f"killtrace {command} --format json"}
    return json.dumps(head | body | head, indent=2, ensure_ascii=False) + "\n"


def reference() -> Iterator[str]:
    """Paragraph by paragraph."""
    verdicts, rules = load_verdicts().values(), list_rules()
    yield "<!-- Generated from rules/ by `python docs/generate.py`. -->\n# Verdicts and facts"
    yield (
        "A verdict fires on each attempt, run or side call whose [facts](#facts) meet its condition. "
        "`killtrace rules show ID` prints one, and [rules.md](rules.md) says how to change one or add your own."
    )
    yield _table(
        ("Verdict", "Severity", "Meaning"),
        [(f"[{one.id}](#{one.id})", one.severity[-1].level, one.meaning) for one in verdicts],
    )
    for verdict in verdicts:
        yield from _verdict(verdict)
    yield "## Facts\n\nA flag is never null. Any other fact is null where the input does not show it."
    yield _table(
        ("Fact", "Type", "Meaning"),
        [(f"`{one.id}`", one.definition.type, one.about) for one in rules if isinstance(one.definition, Fact)],
    )
    yield "## Causes\n\nThe values of the fact `cause`. An error's own text is never shown; a report names its cause."
    yield _table(
        ("Cause", "Meaning"), [(f"`{one.id}`", one.about) for one in rules if isinstance(one.definition, Cause)]
    )


def _verdict(verdict: Verdict) -> Iterator[str]:
    yield f"## {verdict.id}\n\n{verdict.meaning} {verdict.cause}"
    yield f"For each {verdict.subject}:\n\n```sql\n{verdict.when}\n```"
    parts = {
        "Severity": [levels(verdict.severity, "`")],
        "Confidence": [levels(verdict.confidence, "`")],
        "Advice": list(sentences(verdict.advice, "`")),
        "Fix": list(fixes(verdict, "`")),
    }
    yield "\n".join(
        f"- **{name}:**" + ("\n  - " if len(texts) > 1 else " ") + "\n  - ".join(texts) for name, texts in parts.items()
    )
    for lead, example in (("It fires on", verdict.fires), ("But not on", verdict.near_miss)):
        if example:
            yield f"{lead} {circumstances(example, '`')}:\n\n```text\n{example.config or ''}{example.log.rstrip()}\n```"


def _table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = (head, ("---",) * len(head), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def generated() -> dict[Path, str]:
    schemas = {DOCS / f"schemas/{command.replace(' ', '-')}.json": schema(command) for command in OUTPUTS}
    return {DOCS / "verdicts.md": "\n\n".join(reference()) + "\n", **schemas}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")
