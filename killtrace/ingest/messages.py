"""Records to events, by the message and cause rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, reduce
from operator import and_
from typing import NamedTuple

import polars as pl

from killtrace.events import SCHEMA, Channel, table
from killtrace.ingest.catalogue import Catalogue, Cause, Message, Wording, any_of, regex
from killtrace.ingest.matching import captured, first_match
from killtrace.ingest.threads import side_by_side

_ERROR_CHARS = 600
_WORTH_THREADS = 5000
_TYPES = {**SCHEMA, "error": pl.String(), "row": pl.UInt32()}
# A name is never taken from a prompt or an error's body, which may spell `model=` too.
_NAMES = re.compile(r"\{(?:session|named_session|model|provider|base_url|error_type)\}")
_OWN_WORDS = pl.col("message").str.replace(r" (?:msg|summary|error)=.*", "").alias("own_words")
_STATUS = r"(?:HTTP |Error code: |\[)([45][0-9]{2})\b"


class Recognised(NamedTuple):
    parts: list[pl.DataFrame]
    """The events, in frames that each have only their own columns. An event keeps its record's `row`."""
    unmatched: list[pl.DataFrame]
    worded: list[tuple[Wording, pl.Series]]
    """The rows that have each wording of some releases."""

    @property
    def events(self) -> pl.DataFrame:
        return table(self.parts)


def recognise(records: pl.DataFrame, catalogue: Catalogue, *, keep_text: bool = False) -> Recognised:
    """Only `keep_text` keeps the lines themselves, which are most of a large log's memory."""
    return recognise_groups(by_marker(records, catalogue), catalogue, keep_text)


def by_marker(records: pl.DataFrame, catalogue: Catalogue) -> list[pl.DataFrame]:
    """The records in groups of one `marker`."""
    # The leftmost marker is the message's own: any later one is in text that it quotes.
    markers = any_of(set(catalogue.by_marker))
    # A prefix rule may have taken a marker's first letters, which only the whole text then has.
    texts = [pl.col("message"), *([] if records["native"].all() else [pl.when(~pl.col("native")).then("text")])]
    marked = records.with_columns(marker=pl.coalesce(text.str.extract(markers, 0) for text in texts))
    return marked.partition_by("marker")


def recognise_groups(groups: list[pl.DataFrame], catalogue: Catalogue, keep_text: bool) -> Recognised:
    def read(group: pl.DataFrame) -> Recognised:
        found = Recognised([], [], [])
        for rule, part in _matches(group["marker"][0], group.drop("marker"), catalogue):
            if rule:
                found.parts.append(_events(rule, part, catalogue, keep_text))
                found.worded.extend(_worded(rule, part, catalogue) if "row" in part else ())
            else:
                found.unmatched.append(part)
        return found

    each = side_by_side if sum(map(len, groups)) > _WORTH_THREADS else map
    found = list(each(read, groups))
    parts = [part for group in found for part in group.parts]
    plain = [part for part in parts if "error" not in part and "error_type" not in part]
    if failed := [part for part in parts if "error" in part or "error_type" in part]:
        plain.append(classified(table([pl.DataFrame(schema={"error": pl.String}), *failed]), catalogue))
    unmatched = [part for group in found for part in group.unmatched]
    return Recognised(plain, unmatched, [worded for group in found for worded in group.worded])


def _worded(rule: Message, part: pl.DataFrame, catalogue: Catalogue) -> Iterator[tuple[Wording, pl.Series]]:
    for wording in (wording for wording in catalogue.wordings if wording.message == rule.id):
        tests = [part["logger"] == wording.logger] if wording.logger is not None else []
        if wording.pattern is not None:
            tests.append(part["text"].str.contains(regex(wording.pattern, capture=False)))
        yield wording, part["row"].filter(reduce(and_, tests))


def _matches(
    marker: str | None, group: pl.DataFrame, catalogue: Catalogue
) -> Iterator[tuple[Message | None, pl.DataFrame]]:
    """The rules of this marker first; then, for what is left, those of a marker that overlaps or follows it."""
    own = catalogue.by_marker.get(marker or "", [])
    for rule, part in first_match(group, "message", [(rule, rule.pattern) for rule in own]):
        if rule or marker is None:
            yield rule, part
            continue
        found = set(part["text"].str.extract_many(list(catalogue.by_marker), overlapping=True).explode().unique())
        others = (rule for rule in catalogue.messages.values() if rule.marker in found and rule.marker != marker)
        yield from first_match(part, "message", [(rule, rule.pattern) for rule in others])


def _events(rule: Message, part: pl.DataFrame, catalogue: Catalogue, keep_text: bool) -> pl.DataFrame:
    patterns = [catalogue.fields[name] for name in rule.fields]
    if any(map(_NAMES.search, patterns)):
        part = part.with_columns(_OWN_WORDS)
    for pattern in patterns:
        part = captured(part, "own_words" if _NAMES.search(pattern) else "message", pattern, anchored=False)
    constants = (("kind", rule.event.value), ("rule", rule.id), *rule.set.items())
    present = tuple(name for name in part.columns if keep_text or name != "text")
    return part.select(_columns(present, constants, rule.status))


@cache
def _columns(present: tuple[str, ...], constants: tuple[tuple[str, str | bool], ...], status: bool) -> list[pl.Expr]:
    """An event's fields, from a record and what a rule captured in it."""
    columns = {name: _typed(name) for name in _TYPES if name in present}
    if "named_session" in present:
        # The tag comes first: people who mask ids do not always mask both alike.
        columns["session"] = pl.coalesce("session", "named_session")
    if "minutes" in present:
        columns["seconds"] = (pl.col("minutes").cast(pl.Float64) * 60).alias("seconds")
    columns |= {name: _constant(name, value) for name, value in constants}
    return [*columns.values(), _channel(status)]


@cache
def _typed(name: str) -> pl.Expr:
    column = pl.col(name).str.replace_all(",", "", literal=True) if name == "tokens" else pl.col(name)
    return column.cast(_TYPES[name], strict=False)


@cache
def _constant(name: str, value: str | bool) -> pl.Expr:
    return pl.lit(value).cast(_TYPES[name], strict=False).alias(name)


@cache
def _channel(status: bool) -> pl.Expr:
    log, excerpt, unheaded = (_constant("channel", one.value) for one in (Channel.LOG, Channel.EXCERPT, Channel.STATUS))
    logged = pl.when("excerpt").then(excerpt).otherwise(log)
    # A status line's words after a log header are a log record, such as a cron job's error.
    return pl.when(pl.col("level").is_null()).then(unheaded).otherwise(logged) if status else logged


@cache
def _causes(catalogue: Catalogue) -> tuple[list[tuple[Cause, str]], pl.Expr]:
    """Those with a pattern, and the index of the first that matches an `error`."""
    causes = [(cause, cause.pattern) for cause in catalogue.causes.values() if cause.pattern]
    return causes, pl.coalesce(
        pl.when(pl.col("error").str.contains(regex(pattern, capture=False))).then(index)
        for index, (_, pattern) in enumerate(causes)
    )


def classified(events: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Replaces the `error` text by its cause, killer and figures. Changes the order of the rows."""
    has_error = events.select(pl.any_horizontal(pl.col("error", "error_type").is_not_null())).to_series()
    if not has_error.any():
        return events.drop("error")
    said = pl.col("error_type").fill_null("") + ": " + pl.col("error").fill_null("").str.head(_ERROR_CHARS)
    # A type at the start of the text, as in a cron job's error, counts as the type.
    failed = events.filter(has_error).with_columns(
        error=said.str.replace(r"^: (?:\w+\.)*(\w+(?:Error|Timeout): )", "$1")
    )
    causes, first = _causes(catalogue)
    texts = failed.select(pl.col("error").unique())
    meanings = [
        pl.DataFrame(schema=dict.fromkeys(("error", "cause", "killer", "seconds", "threshold", "number"), pl.String))
    ]
    for (index,), group in texts.with_columns(index=first).drop_nulls().partition_by("index", as_dict=True).items():
        cause, pattern = causes[index]
        found = captured(group, "error", pattern, anchored=False).with_columns(
            cause=pl.lit(cause.id), killer=pl.lit(cause.killer, pl.String)
        )
        meanings.append(found.select(name for name in meanings[0].columns if name in found))
    failed = failed.join(pl.concat(meanings, how="diagonal"), on="error", how="left", suffix="_said").with_columns(
        # The seconds on a retry line are its back-off, so a line's own figures come first.
        *(
            pl.coalesce(name, pl.col(f"{name}_said").cast(SCHEMA[name], strict=False))
            for name in meanings[0].columns[1:]
        ),
    )
    status = pl.when(pl.col("killer") == "provider").then(pl.col("error").str.extract(_STATUS).cast(pl.Int64))
    failed = failed.with_columns(status=pl.coalesce("status", status))
    return pl.concat([events.filter(~has_error), failed.select(events.columns)]).drop("error")
