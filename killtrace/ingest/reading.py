"""Reads one group of files into an Input, noting what was read and what was not."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import polars as pl

from killtrace.errors import InputError, cause_of
from killtrace.events import OUTLINED, ROUTINE, Events, Kind, Routine, table, within
from killtrace.home import Home, open_home, read_settings, settings_from_text
from killtrace.ingest import ledgers, recording, traces
from killtrace.ingest.batches import Batches
from killtrace.ingest.blocks import Progress, Unreadable, read_blocks
from killtrace.ingest.catalogue import Catalogue, load_catalogue
from killtrace.ingest.discovery import File, Group
from killtrace.ingest.envelope import with_headers
from killtrace.ingest.lines import Lines
from killtrace.ingest.logs import Bound, finish_logs
from killtrace.ingest.merge import order, picked, without_known, zone_offset
from killtrace.ingest.messages import recognise
from killtrace.ingest.rereading import Rereader, rereader
from killtrace.ingest.sieve import first_kill_anywhere
from killtrace.text import count
from killtrace.timeouts import Release, Settings, load_behaviour

_SQLITE = b"SQLite format 3\0"
_CONTROL_BYTES = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_ROTATION = re.compile(r"\.log\.([0-9]+)")
_FILE_ORDER = ("agent.log", "errors.log", "gateway.log", "gui.log")


@dataclass
class Source:
    name: str
    form: str = "text"
    lines: int | None = None
    quoted_kill: int | None = None
    """In a paste with no line of Hermes's, the first line that has a kill inside other text."""


@dataclass
class Input:
    """All that is known of one home, or of one set of loose files."""

    name: str
    """Tells it from other inputs; empty if it is the only one."""
    home: Home
    prefix: str
    own: bool
    catalogue: Catalogue
    events: Events
    sources: list[Source]
    recognised: set[int]
    problems: list[tuple[str, str]]
    span: tuple[float, float] | None
    bounds: list[Bound]
    snapshots: list[recording.Snapshot]
    unknown_warnings: list[tuple[int, int]]
    lifelines: dict[str, recording.Lifeline]
    sessions: dict[str, ledgers.Session] = field(default_factory=dict)
    executions: list[ledgers.Execution] = field(default_factory=list)


class Reading:
    """Collects files of any form; `finish` turns them into events."""

    def __init__(
        self, group: Group, hermes_version: str | None, rules: tuple[Path, ...], *, keep_text: bool = False
    ) -> None:
        self.group, self.catalogue = group, load_catalogue(rules)
        self.sources: list[Source] = []
        self._pasted: dict[int, bytes] = {}
        self._batches = Batches(self.catalogue, keep_text)
        self.lines = Lines(self.catalogue, self._batches.take)
        self.traces, self.recordings = traces.Traces(), recording.Recordings()
        if group.home:
            self.home = open_home(group.home, own=group.own, hermes_version=hermes_version, rules=rules)
        else:
            release = Release.parse(hermes_version) if hermes_version else None
            self.home = Home(
                Path(), Settings.unknown(), load_behaviour(rules), release, "--hermes-version", bool(release), [], {}
            )
        self.problems = [(group.prefix + name, cause) for name, cause in self.home.problems]

    def read_all(self, progress: Progress) -> None:
        settings = {file.path.name == ".env": file for file in self.group.files if _is_settings(file.path)}
        if settings and not self.group.whole:
            self._take_settings(settings.get(False), settings.get(True))
        for file in sorted((file for file in self.group.files if not _is_settings(file.path)), key=_age):
            source = self._new_source(file.name)
            try:
                with file.path.open("rb") as stream:
                    if stream.peek(len(_SQLITE)).startswith(_SQLITE):
                        self.sources[source].form = "trace"
                        self.traces.add_database(source, file.path)
                    else:
                        self.read(source, read_blocks(stream, progress), rereader(stream))
            except (Unreadable, OSError) as error:
                self.problems.append((file.name, cause_of(error)))

    def read(self, source: int, blocks: Iterator[bytes], again: Rereader | None = None) -> None:
        """Tells a source's form by its first block."""
        first = next(blocks, b"")
        head, blocks = first[: 1 << 16].lstrip(b"\0"), chain([first], blocks)
        if recording.SIGNATURE.search(head) and not self._is_log(head):
            self.sources[source].form = "recording"
            self.recordings.add(source, blocks)
        elif traces.SIGNATURE.search(head) and not self._is_log(head):
            self.sources[source].form = "trace"
            self.traces.add(source, blocks)
        elif len(_CONTROL_BYTES.findall(head)) > len(head) / 50 + 2:
            raise Unreadable("a binary file")
        elif head[1:200:2].count(0) > len(head[:200]) / 3:
            raise Unreadable("UTF-16 without a byte order mark; save it as UTF-8")
        elif first:
            self.lines.add(source, self.sources[source].name, blocks, again)
            if source in self.lines.pastes and not self.group.own:
                self._pasted[source] = first
                self._take_pasted_settings(self.sources[source].name, first.decode(errors="replace"))

    def finish(self, now: float | None) -> Input:
        logs = finish_logs(self.lines, self._batches, now)
        events, span = logs.events, logs.span
        found = Input(
            name=self.group.name,
            home=self.home,
            prefix=self.group.prefix,
            own=self.group.own,
            catalogue=self.catalogue,
            events=Events(events, {}, logs.routine),
            sources=self.sources,
            recognised=logs.recognised,
            problems=list(self.problems),
            span=span,
            bounds=logs.bounds,
            snapshots=sorted(self.recordings.snapshots, key=lambda snapshot: snapshot.t),
            lifelines=self.recordings.lifelines(),
            unknown_warnings=logs.unknown_warnings,
        )
        offset = self._read_ledgers(found) if self.group.home else None
        for witness in self._witnesses(events, offset, found):
            witness = witness.sort("t", maintain_order=True)
            found.recognised |= set(witness["source"].unique())
            if not witness.is_empty():
                times = (witness["t"][0], witness["t"][-1], *(found.span or ()))
                found.span = min(times), max(times)
            new = without_known(witness, events).with_columns(order=order())
            events = table([events, new if self._batches.keep_text else new.drop("text")])
        self._count_lines(found)
        for source in self._pasted.keys() - found.recognised:
            self.sources[source].quoted_kill = first_kill_anywhere(self._pasted[source], self.catalogue)
        found.events = self._split(events, logs.routine)
        return found

    def _split(self, events: pl.DataFrame, of_logs: Routine) -> Events:
        """Routine events that had to be parsed with the rest are still handed out only on demand."""
        is_routine = events["kind"].is_in(list(ROUTINE))
        parsed = picked(events, is_routine, events.columns).drop("detail")
        recordings, catalogue = self.recordings, self.catalogue

        def routine(windows: pl.DataFrame) -> pl.DataFrame:
            logged = of_logs(windows.with_columns(end="busy") if "busy" in windows else windows)
            inside = parsed.filter(within(windows, pl.col("order"), pl.col("order")))
            return table([logged, inside, recordings.routine(windows, catalogue)])

        outline = picked(events, ~is_routine & (events["kind"] != Kind.NOISE), OUTLINED)
        return Events(outline, {one.name: one for one in events if one.name not in OUTLINED}, routine)

    def _witnesses(self, logged: pl.DataFrame, offset: float | None, found: Input) -> Iterator[pl.DataFrame]:
        """The events of every source but the logs, on the logs' clock, the most telling first."""
        if self.recordings.frames:
            recorded = self.recordings.events(self.catalogue)
            logged = table([logged, recorded])
            yield recorded
        if self.traces.spans:
            spans = self.traces.events(self.catalogue)
            shift = zone_offset(logged, spans)
            yield spans.with_columns(pl.col("t") + (shift if shift is not None else offset or 0))
        failures = ledgers.job_failures(self.home.jobs, logged, len(self.sources))
        if self.group.whole and not failures.is_empty() and not self.recordings.frames and not self.traces.spans:
            found.sources = [*self.sources, Source(self.group.prefix + "cron/jobs.json", "job list")]
            yield recognise(with_headers(failures.lazy(), self.catalogue), self.catalogue, keep_text=True).events

    def _read_ledgers(self, found: Input) -> float | None:
        offset = None
        for name in (ledgers.STATE_DB, ledgers.EXECUTIONS_DB):
            try:
                if not (path := self.home.path / name).exists():
                    continue
                if name == ledgers.STATE_DB:
                    found.sessions, offset = ledgers.read_sessions(path, found.events.outline)
                else:
                    found.executions = ledgers.read_executions(path)
            except (InputError, OSError) as error:
                if all(known != self.group.prefix + name for known, _ in found.problems):
                    found.problems.append((self.group.prefix + name, cause_of(error)))
        return offset

    def _count_lines(self, found: Input) -> None:
        for source, lines in (self.lines.counts | self.traces.counts | self.recordings.counts).items():
            self.sources[source].lines = lines
        for source in self.lines.log_files:
            self.sources[source].form = "log"
        for source, damaged in (self.traces.damaged | self.recordings.damaged).items():
            if damaged:
                found.problems.append((self.sources[source].name, f"{count(damaged, 'damaged line')} left out"))

    def _new_source(self, name: str) -> int:
        self.sources.append(Source(name))
        return len(self.sources) - 1

    def _is_log(self, head: bytes) -> bool:
        return bool(pl.Series([head[:500].decode(errors="replace")]).str.contains(self.catalogue.record).item())

    def _take_settings(self, config: File | None, env: File | None) -> None:
        try:
            settings = read_settings(config.path if config else None, env.path if env else None)
        except InputError as error:
            self.problems.append((next(file.name for file in (config, env) if file), str(error)))
        else:
            self.home = replace(self.home, settings=settings)

    def _take_pasted_settings(self, name: str, text: str) -> None:
        """Only what the real files do not give."""
        settings, pasted = self.home.settings, settings_from_text(text, name)
        if pasted.known and not settings.known:
            settings = replace(settings, config=pasted.config, known=True)
        if pasted.env.values and not settings.env.values:
            settings = replace(settings, env=pasted.env)
        self.home = replace(self.home, settings=settings)


def _is_settings(path: Path) -> bool:
    return path.name == ".env" or (path.suffix in (".yaml", ".yml") and "config" in path.name)


def _age(file: File) -> tuple[int, int, str]:
    """agent.log before its copies, so that evidence cites it; older rotations first."""
    rank = next((index for index, name in enumerate(_FILE_ORDER) if file.path.name.startswith(name)), len(_FILE_ORDER))
    rotation = _ROTATION.search(file.path.name)
    return rank, -int(rotation[1]) if rotation else 0, file.name
