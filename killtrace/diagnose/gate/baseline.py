"""The findings that a team has accepted, so that only new ones fail."""

from __future__ import annotations

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import Field

from killtrace.diagnose.gate.results import Ruling
from killtrace.diagnose.gate.stored import load, refuse_newer, validated
from killtrace.errors import InputError, cause_of
from killtrace.model import Model

VERSION = 1
BASELINE_FILE = "killtrace-baseline.json"


class Accepted(Model):
    time: str | None = Field(default=None, description="For the reader only.")
    verdict: str = Field(description="For the reader only.")
    model: str | None = Field(default=None, description="For the reader only.")
    fingerprint: str = Field(description="What a finding is recognised by.")
    count: int = Field(default=1, ge=1, description="How many findings of one input may have this fingerprint.")


class Baseline(Model):
    schema_version: Literal[1] = Field(description="Of this format, and of the way fingerprints are made.")
    accepted: list[Accepted] = Field(description="By time, verdict and fingerprint.")

    @property
    def allowance(self) -> dict[str, int]:
        return {one.fingerprint: one.count for one in self.accepted}


def fingerprint(verdict: str, t: float | None, session: str | None, model: str | None) -> str:
    """Of a verdict and what its deciding line says itself, since the lines around it can be rotated away.

    Baselines in users' repositories hold these: a change here needs a new VERSION, and must still match the old ones.
    """
    milliseconds = None if t is None else round(t * 1000)
    return sha256(json.dumps([verdict, milliseconds, session, model]).encode()).hexdigest()[:16]


def read_baseline(path: Path) -> Baseline:
    data = load(path, json.loads, "JSON")
    if isinstance(data, dict):
        refuse_newer(path, data.get("schema_version"), VERSION)
    if not isinstance(data, dict) or "accepted" not in data:
        raise InputError(f"{path}: not a killtrace baseline")
    return validated(Baseline, data, f"{path}: ", Accepted.model_fields)


def baseline_of(inputs: Iterable[Sequence[Ruling]]) -> Baseline:
    """Each input is held against the whole baseline, so a count is the highest in any one of them."""
    accepted: dict[str, Accepted] = {}
    for rulings in inputs:
        counts = Counter(ruling.fingerprint for ruling in rulings)
        for ruling in rulings:
            key, finding = ruling.fingerprint, ruling.finding
            if key not in accepted or accepted[key].count < counts[key]:
                accepted[key] = Accepted(
                    time=finding.time, verdict=finding.verdict, model=finding.model, fingerprint=key, count=counts[key]
                )
    ordered = sorted(accepted.values(), key=lambda one: (one.time or "", one.verdict, one.fingerprint))
    return Baseline(schema_version=1, accepted=ordered)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """A line per finding. A reader sees the old file or the new one, never a part."""
    entries = ",".join(f"\n    {json.dumps(one.model_dump(exclude_defaults=True))}" for one in baseline.accepted)
    text = f'{{\n  "schema_version": {baseline.schema_version},\n  "accepted": [{entries}\n  ]\n}}\n'
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="ascii", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: {cause_of(error)}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
