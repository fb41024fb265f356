"""`killtrace check --format sarif`: SARIF 2.1.0, with a result for each failure."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from killtrace import __version__
from killtrace.diagnose.gate.results import CheckResult, Ruling
from killtrace.diagnose.results import Evidence
from killtrace.report.gate.text import remedy
from killtrace.report.gate.workspace import in_workspace
from killtrace.text import inert

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MOST_RELATED = 20

Object = dict[str, Any]


def as_sarif(result: CheckResult, workspace: Path) -> str:
    failures = [ruling for one in result.inputs for ruling in one.failures]
    verdicts = sorted({ruling.finding.verdict for ruling in failures})
    rules = [
        {
            "id": verdict,
            "shortDescription": _message(result.verdicts[verdict]),
            "fullDescription": _message(result.verdicts[verdict]),
            "help": _message(result.verdicts[verdict]),
        }
        for verdict in verdicts
    ]
    problems = [{"level": "error", "message": _message(f"{error.path}: {error.cause}")} for error in result.errors]
    run = {
        "tool": {"driver": {"name": "killtrace", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not result.errors, "toolExecutionNotifications": problems}],
        "results": [_result(result, ruling, verdicts.index(ruling.finding.verdict), workspace) for ruling in failures],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(result: CheckResult, ruling: Ruling, rule_index: int, workspace: Path) -> Object:
    finding = ruling.finding
    first, *related = (_location(result, line, workspace) for line in finding.evidence[: 1 + _MOST_RELATED])
    return {
        "ruleId": finding.verdict,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(ruling.sentence, *remedy(finding)),
        "locations": [first],
        "relatedLocations": [{"id": number, **location} for number, location in enumerate(related, 1)],
        "partialFingerprints": {"killtrace/v1": ruling.fingerprint},
        "properties": finding.model_dump(include={"confidence", "provider", "model", "session", "time", "killer"}),
    }


def _location(result: CheckResult, evidence: Evidence, workspace: Path) -> Object:
    path = in_workspace(result.path_of(evidence), workspace)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"region": {"startLine": evidence.line}} if evidence.line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}, "message": _message(evidence.text)}


def _message(*lines: str) -> Object:
    """Even in plain text, SARIF reads brackets as links and braces as placeholders."""
    text = "\n".join(map(inert, lines))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text))}
