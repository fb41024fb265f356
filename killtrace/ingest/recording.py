"""Reads the flight recorder's files (docs/recorder.md)."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from killtrace.errors import InputError
from killtrace.events import ROUTINE, Channel, Kind, of_own_windows, table, within
from killtrace.ingest.blocks import Unreadable
from killtrace.ingest.catalogue import Catalogue
from killtrace.ingest.sieve import split_lines
from killtrace.ingest.structured import as_events
from killtrace.timeouts import SUPERVISORS, Release, Settings

FORMAT_VERSION = 1
SIGNATURE = re.compile(rb'^[\0 \t]*\{ ?(?:"[^\n]{1,8000}?, ?)??"killtrace": ?([0-9]+)(?:, ?"| ?\})', re.MULTILINE)
_MISSED_BEATS = 3
_BATCH_BYTES = 4 << 20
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
_FLAT_OBJECT = rf'^\{{ ?(?:{_PAIR}, ?)*"killtrace": ?{FORMAT_VERSION}(?:, ?{_PAIR})* ?\}}\s*$'

_UNHURRIED = "|".join(name for name, kind in _KINDS.items() if kind in (*ROUTINE, Kind.NOISE))
# As the recorder lays a line out. Any other layout is parsed at once.
_ROUTINE_HEAD = (
    rf'^\{{"killtrace":1,"event":"(?P<event>{_UNHURRIED})","t":(?P<epoch>[0-9.]+),'
    r'"utc_offset_s":(?P<offset>-?[0-9]+),"pid":(?P<process>[0-9]+(?:,"instance":"[0-9a-f]+")?),'
)
_IS_REFUSAL = pl.col("error").str.contains("consecutive stale attempts", literal=True)
_REFUSED_WITHIN_S = 1.0
_PROCESS = pl.concat_str("pid", "instance", separator="-", ignore_nulls=True)


class Snapshot(NamedTuple):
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


class Recordings:
    """A folder can hold a thousand small files, so blocks are parsed in batches, and at the latest when asked for."""

    def __init__(self) -> None:
        self.counts: dict[int, int] = {}
        self._batch: list[tuple[int, int, bytes]] = []
        self._batch_bytes = 0
        self._frames: list[pl.DataFrame] = []
        self._unparsed: list[pl.DataFrame] = []
        self._snapshots: list[Snapshot] = []
        self._damaged: Counter[int] = Counter()
        self._settings: dict[str, Settings] = {}
        self._pulses: dict[str, float] = {}

    @property
    def frames(self) -> list[pl.DataFrame]:
        self._flush()
        return self._frames

    @property
    def snapshots(self) -> list[Snapshot]:
        self._flush()
        return self._snapshots

    @property
    def damaged(self) -> dict[int, int]:
        self._flush()
        return dict(self._damaged)

    def add(self, source: int, blocks: Iterable[bytes]) -> None:
        for block in blocks:
            if (found := SIGNATURE.search(block)) and int(found[1]) > FORMAT_VERSION:
                raise Unreadable(f"recording format {found[1].decode()} is newer than this killtrace; upgrade it")
            whole, before = block if block.endswith(b"\n") else block + b"\n", self.counts.get(source, 0)
            self.counts[source] = before + whole.count(b"\n")
            self._batch.append((source, before, whole))
            self._batch_bytes += len(whole)
            if self._batch_bytes >= _BATCH_BYTES:
                self._flush()

    def events(self, catalogue: Catalogue) -> pl.DataFrame:
        """All but the bulk of the routine ones."""
        return self._parsed(pl.concat(self.frames), catalogue)

    def routine(self, windows: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
        """The routine events inside the windows that `events` has left out."""
        if not self.frames:
            return table([])
        lines = pl.concat(self._unparsed, rechunk=False).filter(within(windows, pl.col("t"), pl.col("t")))
        if not windows["session"].is_null().all():
            session = pl.col("text").str.extract(r'"session":"([^"]*)"')
            lines = of_own_windows(lines.with_columns(session=session, order="t"), windows)
        return self._parsed(_columns(lines.select("source", "line", "text")), catalogue).with_columns(order="t")

    def lifelines(self) -> dict[str, Lifeline]:
        """By process."""
        if not (self.frames and self._pulses):
            return {}
        latest = pl.concat(self.frames).drop_nulls(["thread", "t"]).group_by("thread").agg(pl.col("t").max())
        return {
            process: Lifeline(t, t + _MISSED_BEATS * self._pulses[process])
            for process, t in latest.rows()
            if process in self._pulses
        }

    def _flush(self) -> None:
        if not self._batch:
            return
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        spans = [(source, before + 1, before + 1 + block.count(b"\n")) for source, before, block in batch]
        places = pl.DataFrame(spans, schema=["source", "first", "end"], orient="row")
        places = places.select("source", line=pl.int_ranges("first", "end")).explode("line")
        texts = split_lines(b"".join([b" ", *(block for *_, block in batch)]))["text"].str.strip_chars("\0 \t\r")
        lines = places.with_columns(texts).filter(pl.col("text") != "")
        flat = lines["text"].str.contains(_FLAT_OBJECT)
        self._keep(lines.filter(flat))
        self._damaged.update(source for source, _, text in lines.filter(~flat).rows() if not self._snapshot(text))

    def _keep(self, lines: pl.DataFrame) -> None:
        """Most lines are routine, and wait unparsed. A process's last line is parsed: it shows how long that lived."""
        head = pl.col("text").str.extract_groups(_ROUTINE_HEAD).alias("head")
        lines = lines.with_columns(head).unnest("head")
        can_wait = pl.col("event").is_not_null() & ~pl.struct("source", "process").is_last_distinct()
        t = pl.col("epoch").cast(pl.Float64) + pl.col("offset").cast(pl.Float64)
        unparsed = lines.filter(can_wait & (pl.col("event") != "waiting"))
        self._unparsed.append(unparsed.select("source", "line", "text", t=t))
        self._frames.append(_columns(lines.filter(~can_wait).select("source", "line", "text")))

    def _parsed(self, frame: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
        events = self._without_refused(as_events(frame, catalogue))
        if len(self.counts) == 1:
            return events
        return events.filter(pl.struct("t", "thread", "session", "rule", "tool").is_first_distinct())

    def _without_refused(self, events: pl.DataFrame) -> pl.DataFrame:
        """A request that the breaker refused never went out, and a log can stamp its refusal before it."""
        refusals = pl.concat(frame.filter(_IS_REFUSAL).select("session", "t", "seconds") for frame in self.frames)
        if refusals.is_empty():
            return events
        sent = refusals.select("session", sent=pl.col("t") - pl.col("seconds").cast(pl.Float64, strict=False))
        requests = events.select("session", "t", "rule").with_row_index("row")
        refused = (
            requests.filter(pl.col("rule") == "recording.request")
            .sort("t")
            .join_asof(
                sent.drop_nulls().sort("sent"),
                left_on="t",
                right_on="sent",
                by="session",
                strategy="nearest",
                tolerance=_REFUSED_WITHIN_S,
                check_sortedness=False,
            )
        )
        return events.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(refused.drop_nulls()["row"].implode()))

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
            self._snapshots.append(Snapshot(t, process, settings, release, float(budget) if budget else None))
            if pulse := event.get("pulse_s"):
                self._pulses[process] = float(pulse)
            return True
        return False


def _columns(lines: pl.DataFrame) -> pl.DataFrame:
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
        "source",
        "line",
        "text",
        *_SAME_NAME[:-1],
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
