"""Takes off what stands before each message, and reads the time and the session tag from it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

import polars as pl

from killtrace.clock import DAY, HOUR, NO_YEAR, to_datetime
from killtrace.ingest.catalogue import Catalogue, Envelope, any_of, any_pattern
from killtrace.ingest.documents import with_documents
from killtrace.ingest.matching import captured, first_match, groups

LINE_SCHEMA = pl.Schema({"source": pl.Int64(), "line": pl.Int64(), "text": pl.String()})
RECORD_SCHEMA = pl.Schema(
    {
        **LINE_SCHEMA,
        "message": pl.String(),
        "t": pl.Float64(),
        "level": pl.String(),
        "session": pl.String(),
        "logger": pl.String(),
        "excerpt": pl.Boolean(),
        "native": pl.Boolean(),  # has the header of Hermes's log files, and so Hermes's own time
    }
)
# Colour codes, also as `cat -v` and syslog spell them, and invisible characters.
_DEBRIS = r"(?:\x1b|\^\[|#033|␛)\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00\u200b\ufeff\r]"
_MASKED_TAG = r"^(\S+ \S+ [A-Z]+ )\[[A-Za-z0-9_.-]*[^\]A-Za-z0-9_.-][^\]]*\] |^(\S+ \S+ [A-Z]+ )\[\.+\] "
_PARTS = ("stamp", "date", "month", "day", "clock", "level", "session", "logger")
_MAX_WRAPPED_LINES = 12


def with_headers(lines: pl.LazyFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Each line as a record of Hermes's log files. The `message` is null where the line lacks their header."""
    header, fields = _header_columns(catalogue)
    return lines.with_columns(header=header).with_columns(fields).drop("header").collect(engine="in-memory")


@cache
def _header_columns(catalogue: Catalogue) -> tuple[pl.Expr, list[pl.Expr]]:
    part = pl.col("header").struct.field
    columns = {
        # What is left shares the line's bytes.
        "message": pl.col("text").str.strip_prefix(part("taken")),
        "t": _stamp(part("stamp")),
        **{name: part(name) for name in ("level", "session", "logger")},
        "excerpt": pl.lit(False),
        "native": pl.lit(True),
    }
    return groups("text", _taken(catalogue.headers["file"])), [one.alias(name) for name, one in columns.items()]


def other_records(
    lines: pl.DataFrame, catalogue: Catalogue, log_files: Collection[int], pastes: Collection[int], now: float | None
) -> pl.DataFrame:
    """The records among a paste's lines, and among those that lack a clean header."""
    records = [pl.DataFrame(schema=RECORD_SCHEMA)]
    lines = lines.with_columns(pl.col("text").str.replace_all(_DEBRIS, "").str.replace_all("[\u00a0\u202f]", " "))
    in_log = pl.col("source").is_in(list(log_files))
    if not (damaged := lines.filter(in_log)).is_empty():
        unmasked = damaged.lazy().with_columns(pl.col("text").str.replace(_MASKED_TAG, "${1}${2}"))
        records.append(with_headers(unmasked, catalogue).drop_nulls("message"))
    if not (foreign := lines.filter(~in_log)).is_empty():
        opened = with_documents(_foreign(foreign, catalogue), catalogue)
        records.append(_with_time(_unwrapped(opened, catalogue, pastes), now))
    return pl.concat(records)


def _taken(envelope: Envelope) -> str:
    return f"(?<taken>{envelope.pattern})"


def _stamp(text: pl.Expr) -> pl.Expr:
    # Not a division, which polars rounds differently for a single row.
    return text.str.to_datetime("%Y-%m-%d %H:%M:%S,%3f", strict=False, cache=False).dt.epoch("ms") * 0.001


def _foreign(lines: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Takes prefixes off one by one, until Hermes's own header shows or none is left."""
    lines = lines.with_columns(*(pl.lit(None, pl.String).alias(part) for part in _PARTS), message="text", excerpt=False)
    lines = _from_json(lines, catalogue)
    done = []
    for prefix in catalogue.prefixes.values():
        # Tested first, since a prefix that holds a time would otherwise take the header's own.
        has_header = lines["message"].str.contains(catalogue.record)
        done.append(lines.filter(has_header))
        tried = captured(lines.filter(~has_header), "message", _taken(prefix))
        kept = pl.col("keep").fill_null("") if "keep" in tried else pl.lit("")
        lines = tried.with_columns(
            message=(kept + pl.col("message").str.strip_prefix(pl.col("taken"))).fill_null(pl.col("message")),
            excerpt=pl.col("excerpt") | (pl.col("matched").is_not_null() & prefix.excerpt),
        ).select(lines.columns)
    headers = [(header, _taken(header)) for header in catalogue.headers.values()]
    parts = [
        part.with_columns(pl.col("message").str.strip_prefix(pl.col("taken"))) if header else part
        for header, part in first_match(pl.concat([*done, lines]), "message", headers)
    ]
    return pl.concat(part.select(lines.columns) for part in parts).sort("source", "line")


def _from_json(lines: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    is_json = lines["text"].str.starts_with("{")
    if not is_json.any():
        return lines
    wrapped = lines.filter(is_json)
    for wrapper in catalogue.wrappers:
        micros = _member(wrapper.epoch_us).cast(pl.Int64, strict=False).clip(0, 2**53)
        moment = pl.coalesce(_member(wrapper.time), pl.from_epoch(micros, "us").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"))
        inner = _member(wrapper.line).str.strip_chars_end().str.replace_all(_DEBRIS, "")
        wrapped = wrapped.with_columns(message=pl.coalesce(moment + " " + inner, inner, "message"))
    return pl.concat([lines.filter(~is_json), wrapped])


def _member(key: str | None) -> pl.Expr:
    return pl.col("text").str.json_path_match(f"$['{key}']") if key else pl.lit(None, pl.String)


def _unwrapped(lines: pl.DataFrame, catalogue: Catalogue, pastes: Collection[int]) -> pl.DataFrame:
    """Joins the lines of a paste that continue a message."""
    if not pastes:
        return lines
    text, message = pl.col("text"), pl.col("message")
    markers = any_of(set(catalogue.by_marker))
    candidates = lines.filter(pl.col("level").is_null() & text.str.contains(markers))
    present = [
        rule for rule in catalogue.messages.values() if candidates["text"].str.contains(rule.marker, literal=True).any()
    ]
    known = any_pattern(rule.pattern for rule in present) or "$."
    headed = pl.any_horizontal(pl.col("level", "logger", "clock").is_not_null())
    # A status line has a symbol or another prefix, and a blank line or a fence ends a quotation.
    quoting = pl.when(headed | text.str.contains(r"^\s*(?:$|```)")).then(message.str.contains(catalogue.quoting))
    quoted = quoting.forward_fill().over("source").fill_null(False) & (text.str.strip_chars_start() == message)
    begins = headed | (message.str.contains(f"^(?:{known})") & ~quoted) | ~pl.col("source").is_in(list(pastes))
    breaks = text.str.contains(r"^\s*(?:$|```|~~~|---|===|\.\.\.$|[●❯┊#$⚠❌⚡⏳⏱]|Traceback)") | (pl.col("line") == 1)
    # A terminal cuts in the middle of a word, at the one width that most long lines then share.
    width = text.str.len_chars()
    widest = width == width.max().over("source")
    cut = widest & (widest.sum().over("source") > 1) & (width >= 60)
    lines = lines.with_columns(begins=begins, group=(begins | breaks).cum_sum(), cut=cut).with_columns(
        continues=pl.col("begins").first().over("group")
        & pl.int_range(pl.len()).over("group").is_between(1, _MAX_WRAPPED_LINES)
    )
    if not lines["continues"].any():
        return lines
    indented = text.str.contains(r"^\s\s")
    piece = pl.when(pl.col("cut").shift() & ~indented).then(text).otherwise(" " + text.str.strip_chars_start(" \t>"))
    tail = pl.when("continues").then(piece).otherwise(pl.lit("")).alias("tail")
    lines = lines.with_columns(tail).with_columns(pl.col("tail").str.join().over("group"))
    whole = [pl.when("begins").then(column + pl.col("tail")).otherwise(column) for column in (text, message)]
    return lines.filter(~pl.col("continues")).with_columns(whole)


def _with_time(lines: pl.DataFrame, now: float | None) -> pl.DataFrame:
    """A stamp that lacks its date or year takes them from `now`, if that is known."""
    clock = pl.col("clock").str.replace(",", ".").str.to_time("%H:%M:%S%.f", strict=False).cast(pl.Int64) / 1e9
    year = NO_YEAR if now is None else to_datetime(now).year
    yearless = pl.format("{} {} {}", pl.lit(year), "month", "day").str.to_date("%Y %b %d", strict=False).dt.epoch("s")
    lines = lines.with_columns(
        own=_stamp(pl.col("stamp")),
        dated=pl.col("date").str.to_date("%Y-%m-%d", strict=False).dt.epoch("s") + clock,
        yearless=yearless + clock,
        dateless=pl.when(pl.col("date").is_null() & pl.col("month").is_null()).then(clock),
    ).with_columns(_rolled("yearless", (366 if year % 4 == 0 else 365) * DAY, now), _rolled("dateless", DAY, now))
    return lines.with_columns(
        t=pl.coalesce("own", "dated", "yearless", "dateless"), native=pl.col("own").is_not_null()
    ).select(RECORD_SCHEMA.names())


def _rolled(column: str, period: float, now: float | None) -> pl.Expr:
    """Counts the midnights or new years that a source crosses, and ends it in the period before `now`."""
    t = pl.col(column)
    rolled = t + period * (t.forward_fill().diff() < -period / 2).fill_null(False).cum_sum()
    if now is not None:
        rolled += period * ((now + HOUR / 60 - rolled.max()) / period).floor()
    return rolled.over("source")
