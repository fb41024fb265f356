"""Reads spans: OTLP/JSON, and the database that hermes-otel keeps."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from killtrace.errors import InputError
from killtrace.events import Channel, Kind
from killtrace.home.database import columns, query
from killtrace.ingest.blocks import MAX_LINE_BYTES, PastLimit, Unreadable
from killtrace.ingest.catalogue import Catalogue
from killtrace.ingest.structured import as_events

SIGNATURE = re.compile(rb'^[\s\[]*\{\s*"(?:resource_?(?:[sS]pans|[mM]etrics|[lL]ogs))"', re.MULTILINE)
# For each field, the attributes that may hold it, best first.
_ATTRIBUTES = {
    "session": ("session.id", "gen_ai.conversation.id", "hermes.session.id"),
    "model": ("gen_ai.request.model", "llm.model_name", "hermes.model"),
    "provider": ("gen_ai.provider.name", "llm.provider", "hermes.provider", "gen_ai.system"),
    "platform": ("hermes.platform", "llm.platform"),
    "api_mode": ("llm.api_mode", "hermes.api_mode"),
    "host": ("server.address",),
    "tokens": (
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.request.approx_input_tokens",
        "hermes.approx_input_tokens",
    ),
    "operation": ("gen_ai.operation.name",),
    "total_ms": ("llm.response.duration_ms",),
    "error_type": ("error.type", "exception.type"),
    "error": ("exception.message",),
    "status": ("http.response.status_code", "gen_ai.response.status_code"),
    "retryable": ("hermes.retryable",),
    "retries": ("hermes.retry.count",),
    "max_retries": ("hermes.max_retries",),
    "final_status": ("hermes.turn.final_status",),
}
_WANTED = frozenset(chain.from_iterable(_ATTRIBUTES.values()))
_COLUMNS = ("source", "line", "trace", "id", "parent", "name", "start", "end", "code", "message", *_ATTRIBUTES)
_RESENT_WITHIN_S = 30.0
_MALFORMED = (AttributeError, TypeError, KeyError, ValueError, RecursionError)


@dataclass
class Traces:
    spans: list[tuple[str | None, ...]] = field(default_factory=list)
    counts: dict[int, int] = field(default_factory=dict)
    damaged: dict[int, int] = field(default_factory=dict)

    def add(self, source: int, blocks: Iterable[bytes]) -> None:
        """JSON Lines, or one document over many lines."""
        lines = (line for block in blocks for line in block.splitlines())
        for number, line in enumerate(lines, 1):
            self.counts[source] = number
            if line.strip() in (b"{", b"[", b"[{"):
                self._documents(source, number, chain([line], lines))
            elif line.strip(b"\0 \t"):
                try:
                    self._export(source, number, json.loads(line.lstrip(b"\0").decode(errors="replace")))
                except _MALFORMED:
                    self.damaged[source] = self.damaged.get(source, 0) + 1

    def add_database(self, source: int, path: Path) -> None:
        try:
            if not {"kind", "data"} <= columns(path, "events"):
                raise Unreadable("a database, but not hermes-otel's")
            rows = query(path, "SELECT data FROM events WHERE kind = 'span'")
        except InputError as error:
            raise Unreadable(str(error)) from error
        self.counts[source] = len(rows)
        for row in rows:
            try:
                span = json.loads(row["data"])
                self._span(source, None, span, span["attributes"], span["status"], None)
            except _MALFORMED:
                self.damaged[source] = self.damaged.get(source, 0) + 1

    def _documents(self, source: int, number: int, lines: Iterator[bytes]) -> None:
        data = bytearray()
        for line in lines:
            data += line + b"\n"
            if len(data) > MAX_LINE_BYTES:
                raise PastLimit(f"one JSON document of over {MAX_LINE_BYTES >> 20} MiB; write it as JSON Lines")
        text, at = data.decode(errors="replace"), 0
        self.counts[source] = number - 1 + text.count("\n")
        try:
            while start := re.compile(r"\S").search(text, at):
                document, end = json.JSONDecoder().raw_decode(text, start.start())
                self._export(source, number + text.count("\n", at, start.start()), document)
                number, at = number + text.count("\n", at, end), end
        except _MALFORMED as error:
            raise Unreadable("read only in part: not valid OTLP/JSON") from error

    def _export(self, source: int, line: int, export: Any) -> None:
        for request in export if isinstance(export, list) else [export]:
            for resource in _either(request, "resourceSpans", "resource_spans") or ():
                for scope in _either(resource, "scopeSpans", "scope_spans") or ():
                    for span in scope.get("spans") or ():
                        pairs = chain(
                            span.get("attributes") or (),
                            *(event.get("attributes") or () for event in span.get("events") or ()),
                        )
                        attributes = {
                            pair["key"]: next(iter((pair.get("value") or {}).values()), None)
                            for pair in pairs
                            if pair["key"] in _WANTED
                        }
                        status = span.get("status") or {}
                        self._span(source, line, span, attributes, status.get("code"), status.get("message"))

    def _span(self, source: int, line: int | None, span: Any, attributes: Any, code: Any, message: Any) -> None:
        values = [
            source,
            line,
            _either(span, "traceId", "trace_id"),
            _either(span, "spanId", "span_id"),
            _either(span, "parentSpanId", "parent_span_id"),
            span.get("name"),
            _either(span, "startTimeUnixNano", "start_time_unix_nano"),
            _either(span, "endTimeUnixNano", "end_time_unix_nano"),
            code,
            message,
        ]
        for names in _ATTRIBUTES.values():
            for name in names:
                if (value := attributes.get(name)) is not None:
                    break
            values.append(value)
        self.spans.append(
            tuple(None if value is None else str(value).encode(errors="replace").decode() for value in values)
        )

    def events(self, catalogue: Catalogue) -> pl.DataFrame:
        """In epoch time."""
        spans = pl.DataFrame(self.spans, schema=dict.fromkeys(_COLUMNS, pl.String), orient="row")
        return as_events(_events(_described(spans)), catalogue)


def _either(value: Any, camel: str, snake: str) -> Any:
    return value.get(camel, value.get(snake))


def _described(spans: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("name").fill_null("")
    spans = spans.with_columns(
        pl.col("start", "end").cast(pl.Float64, strict=False) / 1e9,
        pl.col("trace", "id", "parent").str.to_lowercase(),
        pl.col("total_ms", "retries", "max_retries").cast(pl.Float64, strict=False),
        name=name,
        provider=pl.when(pl.col("provider") != "hermes-agent").then("provider"),
        failed=pl.col("code").str.contains(r"^2(?:\.0)?$|ERROR").fill_null(False),
    ).unique(["trace", "id", "name", "start"], keep="last", maintain_order=True)
    is_turn = name.is_in(["agent", "cron", "hermes.turn"])
    chat = pl.col("operation").is_in(["chat", "text_completion", "generate_content"]) | name.str.starts_with("chat ")
    is_call = name.str.starts_with("api.") | (
        chat & ~is_turn & ~name.str.contains(r"^(?:llm|subagent|hermes)\.")
    ).fill_null(False)
    # Some exporters name the session only on a call's parents.
    parents = spans.select("trace", parent="id", inherited="session").drop_nulls().unique(["trace", "parent"])
    return (
        spans.join(parents, on=["trace", "parent"], how="left", maintain_order="left")
        .with_columns(is_turn=is_turn, is_call=is_call, session=pl.coalesce("session", "inherited"))
        .with_columns(
            session=pl.coalesce(
                "session",
                pl.col("session").drop_nulls().first().over("trace"),
                "trace-" + pl.col("trace").str.replace_all(r"\W", "").str.head(12),
            ),
            platform=pl.when(name == "cron").then(name).otherwise("platform"),
        )
    )


def _events(spans: pl.DataFrame) -> pl.DataFrame:
    def at(rows: pl.DataFrame, moment: str, kind: Kind, *fields: str, **more: pl.Expr) -> pl.DataFrame:
        return rows.select("source", "line", "session", *fields, t=moment, kind=pl.lit(kind.value), **more)

    length, name = pl.col("end") - pl.col("start"), pl.col("name")
    turns, calls = spans.filter("is_turn"), spans.filter("is_call").sort("end")
    route = ("model", "provider", "api_mode", "tokens")
    host = pl.when(pl.col("host").str.contains("://")).then("host").otherwise("http://" + pl.col("host"))
    # hermes-otel closes a span that it gives up on as OK, but without the duration that every real answer has.
    swept = name.str.starts_with("api.") & pl.col("total_ms").is_null()
    # It reports an error on a span that it had already closed as one of no length, with the call's total.
    total = pl.col("total_ms") / 1000
    earlier = total.shift().over("session")
    age = (
        pl.when((length < 0.05) & (total > 1))
        .then(total - pl.when(earlier < total).then(earlier).otherwise(0))
        .otherwise(length)
    )
    # After its last retry Hermes may still rebuild its client or fall back, and then sends again at once.
    resent = (pl.col("start").shift(-1).over("session") - pl.col("end") < _RESENT_WITHIN_S).fill_null(False)
    used_up = (pl.col("retries") + 1 >= pl.col("max_retries")) & ~resent
    errors = calls.with_columns(age=age, used_up=used_up).filter("failed")
    final = errors.filter((pl.col("retryable").str.to_lowercase() == "false") | pl.col("used_up"))
    answered = calls.filter(~pl.col("failed") & ~swept)
    error = pl.coalesce("message", "error", "HTTP " + pl.col("status"))
    interrupted = pl.col("final_status").eq_missing("interrupted")
    parts = [
        at(turns, "start", Kind.TURN_START, "model", "provider", "platform"),
        at(calls.filter(length >= 0.05), "start", Kind.REQUEST, *route, base_url=host),
        at(answered, "end", Kind.CALL_OK, *route, base_url=host, seconds=pl.max_horizontal(total, length)),
        at(calls.filter(~pl.col("failed") & swept), "end", Kind.CALL_UNSEEN, *route),
        at(
            errors, "end", Kind.ERROR, *route, "error_type", "status", base_url=host, error=error, seconds=pl.col("age")
        ),
        # Just after the error that it follows from.
        at(final.with_columns(pl.col("end") + 0.001), "end", Kind.GIVE_UP),
        at(
            spans.filter(name.str.contains(r"^(?:hermes\.)?tool\.")),
            "end",
            Kind.TOOL_END,
            tool=name.str.extract(r"tool\.(.*)"),
            seconds=length,
        ),
        at(turns.filter(interrupted), "end", Kind.INTERRUPT, reason=pl.lit("turn-ended")),
        at(
            turns.filter(~interrupted & pl.col("final_status").ne_missing("timed_out")),
            "end",
            Kind.TURN_END,
            reason=pl.col("final_status"),
        ),
    ]
    events = pl.concat(parts, how="diagonal_relaxed")
    return events.with_columns(channel=pl.lit(Channel.TRACE.value), rule="trace." + pl.col("kind"))
