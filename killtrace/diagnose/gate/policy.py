"""What fails the gate: `killtrace.toml`, `[tool.killtrace]`, and the options that override them."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from killtrace import clock
from killtrace.diagnose.gate.stored import load, refuse_newer, validated
from killtrace.diagnose.results import Confidence, Finding, Severity
from killtrace.errors import InputError
from killtrace.model import Model
from killtrace.text import nearest

VERSION = 1
POLICY_FILE, PYPROJECT = "killtrace.toml", "pyproject.toml"
SEVERITIES: tuple[str, ...] = get_args(Severity)


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _names(value: Any) -> Any:
    return [name for one in _listed(value) for name in (one.split(",") if isinstance(one, str) else [one])]


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (length := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd]?)", value.strip())):
        raise ValueError("write a number of seconds, or a length such as 90s, 15m or 2h")
    return abs(clock.parse(length[1] + (length[2] or "s"), "max-time-lost", reference=0.0))


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[list[Text], BeforeValidator(_names)]


class _Table(Model):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), serialize_by_alias=True, strict=True, allow_inf_nan=False
    )


class Exemption(_Table):
    """Findings on one model that never fail the gate."""

    model: Text = Field(description="The model's name as Hermes logs it; `*` matches any text.")
    reason: Text = Field(description="Shown with every finding that it lets through.")
    provider: Text | None = Field(default=None, description="Only on this provider.")
    verdicts: Names = Field(default=[], description="Only these verdicts; all of them if empty.")

    def covers(self, finding: Finding) -> bool:
        return (
            _fits(finding.model, self.model)
            and (self.provider is None or _fits(finding.provider, self.provider))
            and (not self.verdicts or finding.verdict in self.verdicts)
        )


class Policy(_Table):
    """In a file, each key is written with dashes."""

    version: Literal[1] = Field(default=1, description="Of this format.")
    fail_on: Names = Field(
        default=["warning"], min_length=1, description="Verdicts, and a severity from which upwards all fail."
    )
    min_confidence: Confidence = Field(default="low", description="A finding that is less sure never fails.")
    max_kills: int | None = Field(default=None, ge=0, description="The killed attempts allowed in each input.")
    max_time_lost: Annotated[float, Field(ge=0), BeforeValidator(_seconds)] | None = Field(
        default=None, description="The seconds that each input may lose to kills."
    )
    headroom: float | None = Field(
        default=None, gt=0, lt=100, description="Fail on a completed call within this percentage of its limit."
    )
    exceptions: list[Exemption] = Field(default=[], description="Models whose findings never fail.")
    baseline: Text | None = Field(default=None, description="The file of accepted findings.")
    rules: Annotated[list[Text], BeforeValidator(_listed)] = Field(default=[], description="Folders of your own rules.")

    def selects(self, finding: Finding) -> bool:
        """Whether `fail-on` names its verdict, its severity or a lower one."""
        return any(
            name in self.fail_on for name in (finding.verdict, *SEVERITIES[SEVERITIES.index(finding.severity) :])
        )

    def trusts(self, finding: Finding) -> bool:
        levels = get_args(Confidence)
        return levels.index(finding.confidence) <= levels.index(self.min_confidence)

    def require_known(self, verdicts: Collection[str], head: str) -> None:
        """A misspelt verdict would otherwise switch the gate off."""
        _require(self.fail_on, [*verdicts, *SEVERITIES], f"{head}fail-on", "verdict or severity")
        for number, exemption in enumerate(self.exceptions, 1):
            _require(exemption.verdicts, verdicts, f"{head}exceptions[{number}].verdicts", "verdict")


_KEYS = [name.replace("_", "-") for name in (*Policy.model_fields, *Exemption.model_fields)]


def find_policy() -> Path | None:
    """The nearest, from the working folder up to the root of its repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        own, shared = (Path(os.path.relpath(folder / name)) for name in (POLICY_FILE, PYPROJECT))
        if os.path.lexists(own):
            return own
        if os.path.lexists(shared) and _tool_table(load(shared, tomllib.loads, "TOML")) is not None:
            return shared
        if os.path.lexists(folder / ".git"):
            break
    return None


def read_policy(path: Path) -> Policy:
    """Its paths come out relative to the working folder."""
    document = load(path, tomllib.loads, "TOML")
    table = _tool_table(document)
    if table is None and path.name != PYPROJECT:
        table = document
    elif path.name == POLICY_FILE and len(document) > 1:
        raise InputError(f"{path}: write every key at the top level, or every key under [tool.killtrace]")
    if not isinstance(table, dict):
        raise InputError(f"{path}: it has no [tool.killtrace] table")
    refuse_newer(path, table.get("version"), VERSION)
    policy = validated(Policy, _dashed(table), f"{path}: ", _KEYS)
    return policy.model_copy(
        update={
            "baseline": policy.baseline and str(path.parent / policy.baseline),
            "rules": [str(path.parent / folder) for folder in policy.rules],
        }
    )


def policy_of_options(options: Mapping[str, Any]) -> Policy:
    """None is an option that was not given."""
    return validated(Policy, _dashed({name: value for name, value in options.items() if value is not None}), "--")


def overridden(policy: Policy, options: Policy) -> Policy:
    """An option replaces its key, except that exceptions and rules are added."""
    given = {name: getattr(options, name) for name in options.model_fields_set}
    added = {"exceptions": [*policy.exceptions, *options.exceptions], "rules": [*policy.rules, *options.rules]}
    return policy.model_copy(update=given | added)


def _tool_table(document: Mapping[str, Any]) -> Any:
    tools = document.get("tool")
    return tools.get("killtrace") if isinstance(tools, dict) else None


def _dashed(table: Mapping[str, Any]) -> dict[str, Any]:
    """A key that is there in both spellings keeps its underscores, and so is refused."""
    return {(key if (dashed := key.replace("_", "-")) in table else dashed): value for key, value in table.items()}


def _fits(name: str | None, pattern: str) -> bool:
    return name is not None and fnmatchcase(name.lower(), pattern.lower())


def _require(names: Iterable[str], known: Collection[str], where: str, noun: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"{where}: unknown {noun} {name!r}{nearest(name, known) or '; see `killtrace rules list`'}"
            )
