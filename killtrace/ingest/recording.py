"""Reads the flight recorder's files (docs/recorder.md)."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from killtrace.errors import InputError
from killtrace.events import Channel, Kind, table
from killtrace.ingest.blocks import Unreadable
from killtrace.ingest.catalogue import Catalogue
from killtrace.ingest.lines import split_lines
from killtrace.ingest.structured import as_events
from killtrace.timeouts import SUPERVISORS, Release, Settings

FORMAT_VERSION = 1
SIGNATURE = re.compile(rb'^[\0 \t]*\{ ?"killtrace": ?([0-9]+), ?"event"', re.MULTILINE)
_MISSED_BEATS = 3
_KINDS = {
    "turn_start": Kind.TURN_START,
    "turn_end": Kind.TURN_END,
    "request": Kind.REQUEST,
    "retry": Kind.REQUEST,
    "first_output": Kind.OUTPUT,
    "output": Kind.OUTPUT,
    "waiting": Kind.NOISE,  # it says nothing new, but moves the clock
    "response": Kind.CALL_OK,
    "drop": Kind.DROP,
    "error": Kind.ERROR,
    "kill": Kind.KILL,
    "tool_start": Kind.TOOL_START,
    "tool_end": Kind.TOOL_END,
    "interrupt": Kind.INTERRUPT,
    "exit": Kind.PROCESS_EXIT,
}
_SAME_NAME = (
    "session",
    "platform",
    "model",
    "provider",
    "base_url",
    "api_mode",
    "effort",
    "job",
    "tool",
    "killer",
    "error_type",
    "error",
)
_KEYS = (*_SAME_NAME, "event", "t", "utc_offset_s", "pid", "instance", "status", "reason", "call", "context_tokens")
_KEYS_OF_SECONDS = ("waited_s", "elapsed_s", "latency_s")
_FLAGS = ("streaming", "background", "final", "failed")
_STRING = r'"(?:[ !#-\[\]-~]|\\["\\/bfnrt]|\\u[0-9a-cA-CefEF][0-9a-fA-F]{3})*"'
_PAIR = rf"{_STRING}: ?(?:{_STRING}|-?(?:0|[1-9][0-9]{{0,17}})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{{1,2}})?|true|false|null)"
# polars gives up on a whole block at one half-written line, so only whole flat objects reach it.
_FLAT_OBJECT = rf'^\{{ ?"killtrace": ?{FORMAT_VERSION}(?:, ?{_PAIR})+ ?\}}\s*$'

_PROCESS = pl.concat_str("pid", "instance", separator="-", ignore_nulls=True)


@dataclass(frozen=True)
class Snapshot:
    """The settings of one process, from this moment on. With no process, of the runs that were not recorded."""

    t: float
    process: str | None
    settings: Settings
    release: Release | None
    run_budget_s: float | None


class Lifeline(NamedTuple):
    """A process with an open request keeps writing. One that has not by `lost_at` was killed, or is frozen."""

    last_seen: float
    lost_at: float


@dataclass
class Recordings:
    frames: list[pl.DataFrame] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    counts: dict[int, int] = field(default_factory=dict)
    damaged: dict[int, int] = field(default_factory=dict)
    _settings: dict[str, Settings] = field(default_factory=dict)
    _pulses: dict[str, float] = field(default_factory=dict)

    def add(self, source: int, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            if (found := SIGNATURE.search(block)) and int(found[1]) > FORMAT_VERSION:
                raise Unreadable(f"recording format {found[1].decode()} is newer than this killtrace; upgrade it")
            before = self.counts.get(source, 0)
            lines = split_lines(block).with_columns(
                pl.col("line").cast(pl.Int64) + before, pl.col("text").str.strip_chars("\0 \t\r")
            )
            self.counts[source] = before + lines.height
            lines = lines.filter(pl.col("text") != "")
            flat = lines["text"].str.contains(_FLAT_OBJECT)
            self.frames.append(_columns(lines.filter(flat), source))
            taken = sum(self._snapshot(text) for text in lines.filter(~flat)["text"])
            self.damaged[source] = self.damaged.get(source, 0) + lines.height - int(flat.sum()) - taken

    def events(self, catalogue: Catalogue) -> pl.DataFrame:
        events = _without_refused(as_events(pl.concat(self.frames), catalogue))
        return (
            events.unique(["t", "thread", "session", "rule", "tool"], maintain_order=True)
            if len(self.counts) > 1
            else events
        )

    def routine(self, windows: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
        """The routine events inside the windows that `events` has left out."""
        return table([])

    def lifelines(self) -> dict[str, Lifeline]:
        """By process."""
        if not self._pulses:
            return {}
        latest = pl.concat(frame.group_by("thread").agg(pl.col("t").max()) for frame in self.frames)
        return {
            process: Lifeline(t, t + _MISSED_BEATS * self._pulses[process])
            for process, t in latest.drop_nulls().sort("t").rows()
            if process in self._pulses
        }

    def _snapshot(self, text: str) -> bool:
        with suppress(ValueError, TypeError, KeyError, RecursionError, OverflowError):
            event = json.loads(text)
            if event["event"] != "process":
                return True
            config, env = dict(event["config"] or {}), {str(k): str(v) for k, v in dict(event["env"] or {}).items()}
            settings = self._settings.setdefault(json.dumps([config, env]), Settings.of(config, env, "the recording"))
            release = None
            with suppress(InputError):
                release = Release.parse(str(event.get("release")))
            budget = event.get("run_budget_s")
            t = float(event["t"]) + float(event.get("utc_offset_s") or 0)
            process = "-".join(str(part) for part in (event["pid"], event.get("instance")) if part is not None)
            self.snapshots.append(Snapshot(t, process, settings, release, float(budget) if budget else None))
            if pulse := event.get("pulse_s"):
                self._pulses[process] = float(pulse)
            return True
        return False


def _without_refused(events: pl.DataFrame) -> pl.DataFrame:
    """A request that the breaker refused never went out, and a log can stamp its refusal before it."""
    refusals = events.filter(pl.col("killer") == "breaker").select("source", "session", "line")
    if refusals.is_empty():
        return events
    requests = events.select("source", "session", "line", "rule").with_row_index("row")
    refused = refusals.sort("line").join_asof(
        requests.filter(pl.col("rule") == "recording.request").sort("line"),
        on="line",
        by=["source", "session"],
        check_sortedness=False,
    )
    return events.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(refused["row"].drop_nulls().implode()))


def _columns(lines: pl.DataFrame, source: int) -> pl.DataFrame:
    fields = pl.Struct(dict.fromkeys((*_KEYS, *_KEYS_OF_SECONDS, *_FLAGS, "threshold_s"), pl.String))
    event, kinds = pl.col("event"), {name: kind.value for name, kind in _KINDS.items()}
    kind = (
        pl.when((event == "kill") & pl.col("killer").is_in(SUPERVISORS))
        .then(pl.lit(Kind.SUPERVISOR.value))
        .when((event == "drop") & (pl.col("final") != "false").fill_null(True))
        .then(pl.lit(Kind.STREAM_ERROR.value))
        .when((event == "turn_end") & (pl.col("reason") == "api_error"))
        .then(pl.lit(Kind.GIVE_UP.value))
        .otherwise(event.replace_strict(kinds, default=None))
    )
    number = pl.col("t", "utc_offset_s", "status").cast(pl.Float64, strict=False)
    decoded = (
        lines.with_columns(pl.col("text").str.json_decode(fields).alias("fields")).unnest("fields").with_columns(number)
    )
    status = pl.when(pl.col("status") >= 400).then(pl.col("status").cast(pl.Int64, strict=False))
    reason = (
        pl.when(event == "turn_end")
        .then("reason")
        .when(pl.col("background") == "true")
        .then(pl.lit("background_review"))
    )
    return decoded.select(
        "line",
        "text",
        *_SAME_NAME[:-1],
        source=pl.lit(source),
        t=pl.col("t") + pl.col("utc_offset_s").fill_null(0),
        kind=kind,
        channel=pl.lit(Channel.RECORDING.value),
        rule="recording." + event,
        thread=_PROCESS,
        error=pl.coalesce("error", "HTTP " + status.cast(pl.String)),
        status=status,
        reason=reason.when(event == "interrupt").then(pl.lit("if-waiting")),
        streaming=pl.when(pl.col("streaming") == "false").then(False),
        seconds=pl.coalesce(*_KEYS_OF_SECONDS),
        threshold="threshold_s",
        tokens="context_tokens",
        number=pl.when(event == "request").then("call"),
    ).drop_nulls("kind")
