"""Paths to studies: the first step of every function that reads logs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from killtrace import clock
from killtrace.diagnose.results import Skipped
from killtrace.diagnose.study import Options, Study
from killtrace.diagnose.verdicts import load_verdicts
from killtrace.errors import InputError, NothingRecognised
from killtrace.ingest.discovery import Discovery
from killtrace.ingest.reading import Input, Reading, Source
from killtrace.ingest.threads import pool

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Progress = Callable[[int, int], None]
"""Called with the bytes read so far, and the bytes to read."""


@dataclass
class Inputs:
    found: list[Input] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def secrets(self) -> frozenset[str]:
        return frozenset(secret for one in self.found for secret in one.home.secrets)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def as_rule_dirs(rules: Iterable[PathLike]) -> tuple[Path, ...]:
    folders = tuple(map(Path, as_paths(rules)))
    for folder in folders:
        if not any((folder / kind).is_dir() for kind in ("verdicts", "messages", "hermes")):
            raise InputError(f"{folder}: no rules here; they go in its verdicts/, messages/ or hermes/ folder")
    return folders


def read_inputs(
    paths: Paths,
    options: Options,
    rules: tuple[Path, ...],
    progress: Progress | None = None,
    *,
    separately: bool = False,
) -> Inputs:
    """Loose files are one input, or with `separately` one each. Raises if nothing of Hermes's can be read."""
    inputs = Inputs()
    with ExitStack() as stack:
        discovery = Discovery(stack, separately)
        discovery.add(as_paths(paths))
        inputs.skipped += [Skipped(file=name, cause=cause, unreadable=True) for name, cause in discovery.skipped]
        meter = _Meter(progress, sum(_size(file.path) for group in discovery.groups.values() for file in group.files))
        for group in discovery.groups.values():
            reading = Reading(group, options.hermes_version, rules, keep_text=options.raw)
            # Loaded while the first blocks are sifted. A fault in them is raised when they are needed.
            loading = pool().submit(load_verdicts, rules)
            reading.read_all(meter.advance)
            found = reading.finish(_date_hint(options, group.own and options.at_present))
            wait([loading])
            inputs.skipped += _skipped(found)
            if found.recognised or found.home.settings.known:
                inputs.found.append(found)
    if not inputs.found:
        raise _nothing(inputs.skipped)
    if len(inputs.found) == 1:
        inputs.found[0].name = ""
    return inputs


def study_all(inputs: Inputs, options: Options, rules: tuple[Path, ...]) -> list[Study]:
    verdicts = load_verdicts(rules)
    return [Study(found, verdicts, options) for found in inputs.found]


def read_studies(
    paths: Paths, options: Options, rules: Iterable[PathLike], progress: Progress | None
) -> tuple[Inputs, list[Study]]:
    rule_dirs = as_rule_dirs(rules)
    inputs = read_inputs(paths, options, rule_dirs, progress)
    return inputs, study_all(inputs, options, rule_dirs)


def _date_hint(options: Options, own: bool) -> float | None:
    """Stamps without a date take it from `--now`, if that has one."""
    if options.now is None or (isinstance(options.now, str) and not re.match(r"\s*[0-9]{4}", options.now)):
        return clock.parse("0s", "--now", None) if own else None
    return clock.parse(options.now, "--now", None)


def _skipped(found: Input) -> list[Skipped]:
    problems = [Skipped(file=name, cause=cause, unreadable=True) for name, cause in found.problems]
    named = {problem.file for problem in problems}
    return problems + [
        Skipped(file=source.name, cause=_why_unrecognised(source), unreadable=False)
        for index, source in enumerate(found.sources)
        if index not in found.recognised and source.name not in named
    ]


def _why_unrecognised(source: Source) -> str:
    if source.quoted_kill:
        return f"line {source.quoted_kill} quotes a kill inside other text; if it happened, give its words alone"
    return "nothing of Hermes's calls in it" if source.lines else "empty"


def _nothing(skipped: list[Skipped]) -> InputError | NothingRecognised:
    lines = [f"{one.file}: {one.cause}" for one in skipped[:10]] + (
        [f"and {len(skipped) - 10} more"] if skipped[10:] else []
    )
    if any(one.unreadable and one.cause != "a binary file" for one in skipped):
        return InputError("\n".join(lines))
    wanted = "nothing in the input is Hermes's, so this is no all-clear. Give a Hermes home, a log, a paste or a trace."
    return NothingRecognised("\n".join([wanted, *lines]))


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


@dataclass
class _Meter:
    report: Progress | None
    total: int
    done: int = 0

    def advance(self, size: int) -> None:
        self.done += size
        if self.report:
            self.report(self.done, self.total)
