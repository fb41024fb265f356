"""The recent lines of a home that is being written, within a bounded size, read as any other input is."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from killtrace.errors import cause_of
from killtrace.ingest.blocks import Unreadable
from killtrace.ingest.catalogue import load_catalogue
from killtrace.ingest.discovery import Group
from killtrace.ingest.following import Cursor, Follower, Piece
from killtrace.ingest.logs import Bound
from killtrace.ingest.reading import Input, Reading, Source
from killtrace.ingest.recording import Snapshot
from killtrace.ingest.sieve import split_lines, telling
from killtrace.timeouts import Settings

# The newest lines are kept up to this size, and those of unfinished runs up to four times that.
TAIL_BYTES = 512 << 10
_SETTINGS_FILES = ("config.yaml", ".env")
_MOST_EDITS = 20
_MOST_FRAMES = 64
_SCHEMA = pl.Schema(
    {"file": pl.Int64(), "line": pl.Int64(), "text": pl.String(), "poll": pl.Int64(), "t": pl.Float64()}
)
_text = pl.col("text")


class Place(NamedTuple):
    """Where a line is. Unlike its place in an Input, this stays the same while the tail moves on."""

    file: int
    line: int


class Pin(NamedTuple):
    """The lines that hold `word`, between two times."""

    word: str
    since: float
    until: float


class Written(NamedTuple):
    """A file's latest line."""

    epoch: float
    stamp: float
    recorded: bool


class Tail:
    def __init__(self, group: Group, hermes_version: str | None, rules: tuple[Path, ...]) -> None:
        assert group.home
        self._group, self._hermes_version, self._rules = group, hermes_version, rules
        self._home, self._follower, self._catalogue = group.home, Follower(group.home), load_catalogue(rules)
        self._frames = [pl.DataFrame(schema=_SCHEMA)]
        self._files: dict[Cursor, int] = {}
        self._next_file = self._polls = self._bytes_since_trim = 0
        self._places: list[tuple[int, pl.Series]] = []
        self._bounds: dict[tuple[str | None, str | None], Bound] = {}
        self._settings_status: list[tuple[float, int] | None] = []
        self._settings: deque[tuple[float, Settings]] = deque(maxlen=_MOST_EDITS)
        self._edited: float | None = None
        self.written: Written | None = None
        self.unreadable: list[tuple[str, str]] = []

    @property
    def overgrown(self) -> bool:
        return self._bytes_since_trim > TAIL_BYTES

    def poll(self, *, to_the_end: bool = False) -> bool:
        """Takes in what is new, and says whether any of it can matter."""
        self._polls += 1
        problems, before = self._follower.problems, self._bytes_since_trim
        latest = {piece.cursor: self._take(piece) for piece in self._follower.read(to_the_end=to_the_end)}
        written = [Written(file.modified, *last) for file, last in latest.items() if last]
        self.written = max(written, default=self.written)
        return self._settings_changed() or self._bytes_since_trim > before or self._follower.problems != problems

    def input(self) -> Input:
        """Sources bear their index in their name, since two files can have had one name; `cite` translates."""
        reading, prefix = Reading(self._group, self._hermes_version, self._rules), self._group.prefix
        cursors = {file: cursor for cursor, file in self._files.items()}
        files = pl.concat(self._frames).group_by("file").agg("line", block=_text.str.join("\n") + "\n")
        self._places, problems = [], dict(self._follower.problems)
        # agent.log before its copies, so that evidence cites it.
        for file, lines, block in sorted(files.rows(), key=lambda row: (cursors[row[0]].name, row[0])):
            source = len(self._places)
            self._places.append((file, pl.Series(lines)))
            reading.sources.append(Source(f"{source}:{prefix}{cursors[file].name}"))
            try:
                reading.read(source, iter([block.encode()]))
            except Unreadable as error:
                problems[cursors[file].name] = cause_of(error)
        found = reading.finish(None)
        self.unreadable = [(prefix + name, cause) for name, cause in problems.items()]
        found.problems = [(self.cite(name)[0], cause) for name, cause in found.problems] + self.unreadable
        found.bounds = self._with_earlier(found.bounds)
        if found.home.settings.known and self._edited is not None:
            self._settings.append((self._edited, found.home.settings))
            self._edited = None
        return found

    def earlier_settings(self, to_log_clock: float) -> list[Snapshot]:
        """A call keeps the limits that it began with, whatever is edited while it is out."""
        # A snapshot counts from a second before its time.
        return [
            Snapshot(edited + to_log_clock + 1 if index else 0.0, None, settings, None, None)
            for index, (edited, settings) in enumerate(self._settings if len(self._settings) > 1 else ())
        ]

    @property
    def last_edit(self) -> float | None:
        """When the settings were last changed under our eyes, in epoch time."""
        return self._settings[-1][0] if len(self._settings) > 1 else None

    def cite(self, name: str, line: int | None = None) -> tuple[str, int | None]:
        """A source's name and line in the latest `input`, as those of its file."""
        source, _, file = name.partition(":")
        return (file, line and self.place(int(source), line).line) if source.isdecimal() else (name, line)

    def place(self, source: int, line: int) -> Place:
        """Of a line of the latest `input`."""
        file, lines = self._places[source]
        return Place(file, lines[min(line, len(lines)) - 1])

    def trim(self, pins: Iterable[Pin], places: Iterable[Place]) -> None:
        """Forgets the oldest lines, except the pinned ones and the settings that a recording holds."""
        lines = pl.concat(self._frames).sort("poll", "t", "line", maintain_order=True)
        size = _text.str.len_bytes().cast(pl.Int64)
        pinned = pl.any_horizontal(
            (pl.col("file") * 2**40 + pl.col("line")).is_in([file * 2**40 + line for file, line in places]),
            *(
                _text.str.contains(word, literal=True) & pl.col("t").is_between(since, until)
                for word, since, until in pins
            ),
        ).fill_null(False)
        # Only the latest of these say anything, and they are among the newest lines or the places.
        pinned &= ~_text.str.contains(r'"event": ?"(?:waiting|output)"')
        kept = (size.cum_sum(reverse=True) <= TAIL_BYTES) | (
            pinned & ((size * pinned).cum_sum(reverse=True) <= 4 * TAIL_BYTES)
        )
        settings = _text.str.contains(r'"event": ?"process"') & pl.col("kept").any().over("file")
        lines = lines.with_columns(kept=kept).filter(pl.col("kept") | settings).drop("kept").sort("file", "line")
        # Rebuilt, since a filtered column of strings holds on to every block that it was cut from.
        self._frames = [pl.DataFrame(lines.to_dict(as_series=False), schema=_SCHEMA)]
        present = set(lines["file"].unique())
        self._files = {cursor: file for cursor, file in self._files.items() if file in present}
        self._bytes_since_trim = 0

    def _take(self, piece: Piece) -> tuple[float, bool] | None:
        """Returns the last stamp, and whether it is a recording's."""
        recorded = piece.cursor.name.endswith(".jsonl")
        lines = split_lines(piece.block).with_columns(t=_stamp(recorded).forward_fill().backward_fill())
        last = lines["t"][-1] if lines.height else None
        lines = lines.drop_nulls("text") if recorded else lines.filter(telling(lines["text"], self._catalogue))
        if lines.height:
            if piece.cursor not in self._files:
                self._files[piece.cursor], self._next_file = self._next_file, self._next_file + 1
            columns = {
                "file": self._files[piece.cursor],
                "poll": self._polls,
                "line": pl.col("line") + piece.lines_before,
            }
            self._frames.append(lines.with_columns(**columns).select(_SCHEMA.names()).cast(_SCHEMA))
            if len(self._frames) > _MOST_FRAMES:
                self._frames = [pl.concat(self._frames, rechunk=True)]
            self._bytes_since_trim += len(piece.block)
        return None if last is None else (last, recorded)

    def _settings_changed(self) -> bool:
        status = [_status(self._home / name) for name in _SETTINGS_FILES]
        if status == self._settings_status:
            return False
        self._settings_status, self._edited = status, max((one[0] for one in status if one), default=0.0)
        return True

    def _with_earlier(self, bounds: list[Bound]) -> list[Bound]:
        """A wording still shows the release after its line has been forgotten."""
        for bound in bounds:
            known = self._bounds.get((bound.since, bound.until), bound)
            self._bounds[bound.since, bound.until] = bound._replace(
                first=min(known.first, bound.first), last=max(known.last, bound.last)
            )
        return list(self._bounds.values())


def _stamp(recorded: bool) -> pl.Expr:
    """Only to tell the oldest lines; the readers parse their own."""
    if recorded:
        epoch, offset = (_text.str.extract(rf'"{key}": ?(-?[0-9.]+)') for key in ("t", "utc_offset_s"))
        return epoch.cast(pl.Float64, strict=False) + offset.cast(pl.Float64, strict=False).fill_null(0)
    return _text.str.head(19).str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False).dt.epoch("s").cast(pl.Float64)


def _status(path: Path) -> tuple[float, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime, status.st_size
    return None
