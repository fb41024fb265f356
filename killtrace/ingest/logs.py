"""Lines of text to events: the outline at once, the routine ones on demand."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import polars as pl

from killtrace.events import Kind, Routine, table, within
from killtrace.ingest.catalogue import Catalogue, Wording, any_of
from killtrace.ingest.envelope import LINE_SCHEMA, RECORD_SCHEMA, other_records
from killtrace.ingest.lines import Lines, Numbered
from killtrace.ingest.merge import TRAITS, order, without_copies, without_quotes
from killtrace.ingest.messages import recognise
from killtrace.ingest.sieve import OWN_TEXT
from killtrace.ingest.threads import pool

# So many records are recognised at a time, while later blocks are sifted, and their text is then freed.
_BATCH = 30_000


@dataclass(frozen=True)
class Bound:
    """A wording that shows which releases can have written the log around it."""

    first: float
    last: float
    since: str | None
    until: str | None


class Logged(NamedTuple):
    events: pl.DataFrame
    routine: Routine
    recognised: set[int]
    span: tuple[float, float] | None
    bounds: list[Bound]
    unknown_warnings: list[tuple[int, int]]


class _Batch(NamedTuple):
    traits: pl.DataFrame
    parts: list[pl.DataFrame]
    unmatched: pl.DataFrame
    worded: list[tuple[Wording, pl.Series]]
    headless: pl.DataFrame
    """Lines that can only be read beside their neighbours, so at the end."""


class Logs:
    """Recognises lines in batches, as they come. Only in the end is it known which records are quotations or copies."""

    def __init__(self, catalogue: Catalogue, keep_text: bool) -> None:
        self._catalogue, self._keep_text = catalogue, keep_text
        self._waiting: list[Numbered] = []
        self._batches: list[Future[_Batch]] = []
        self._rows = 0

    def take(self, lines: Numbered) -> None:
        self._waiting.append(lines)
        if (size := sum(one.lines.height for one in self._waiting)) >= _BATCH:
            self._batches.append(pool().submit(self._of_lines, self._waiting, self._rows))
            self._waiting, self._rows = [], self._rows + size

    def finish(self, lines: Lines, now: float | None) -> Logged:
        catalogue, (headed, headless) = self._catalogue, _by_header(self._waiting)
        batches = [batch.result() for batch in self._batches]
        headless = pl.concat([*(batch.headless for batch in batches), headless])
        others = other_records(headless, catalogue, lines.log_files, lines.pastes, now)
        batches.append(self._of_records(pl.concat([headed, others]), self._rows, headless.clear()))
        records = pl.concat([batch.traits for batch in batches], rechunk=True)
        rows = self._rows + headed.height + others.height
        records = without_quotes(records if others.is_empty() else records.sort("source", "line"), lines.log_files)
        records = records.with_columns(order=order())
        kept = without_copies(records, lines.log_files)
        # By row; null for a quotation or a copy.
        orders = pl.repeat(None, rows, dtype=pl.Float64, eager=True).scatter(kept["row"], kept["order"])
        events = table([pl.DataFrame(schema={"row": pl.UInt32}), *(part for batch in batches for part in batch.parts)])
        unmatched = pl.concat(batch.unmatched for batch in batches)
        # A file that only repeats another is Hermes's too.
        telling = events["source"].filter(~events["kind"].is_in([Kind.ERROR_DETAIL, Kind.GAP]))
        recognised = {*telling.unique(), *unmatched.filter("is_hermes")["source"].unique()}
        events, unmatched = _placed(events, orders), _placed(unmatched, orders)
        marks = records.select("source", "order", after=pl.col("line").shift(), before="line")
        return Logged(
            events,
            partial(_routine, lines, marks, catalogue, self._keep_text),
            recognised,
            _span(events, unmatched.filter("is_hermes")),
            list(_bounds([worded for batch in batches for worded in batch.worded], orders)),
            unmatched.filter("is_suspicious").select("source", "line").sort("source", "line").rows(),
        )

    def _of_lines(self, lines: list[Numbered], first_row: int) -> _Batch:
        headed, headless = _by_header(lines)
        return self._of_records(headed, first_row, headless)

    def _of_records(self, records: pl.DataFrame, first_row: int, headless: pl.DataFrame) -> _Batch:
        records = records.with_row_index("row", first_row)
        parts, unmatched, worded = recognise(records, self._catalogue, keep_text=self._keep_text)
        return _Batch(
            records.select("row", *TRAITS), parts, _described(pl.concat(unmatched), self._catalogue), worded, headless
        )


def _by_header(blocks: list[Numbered]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records of the lines that have the header of Hermes's log files, and the other lines."""
    lines = pl.concat([pl.DataFrame(schema=RECORD_SCHEMA), *(block.numbered() for block in blocks)], how="diagonal")
    headless = lines.select(LINE_SCHEMA.names()).filter(lines["message"].is_null()).with_columns(OWN_TEXT)
    return lines.drop_nulls("message"), headless


def _bounds(worded: list[tuple[Wording, pl.Series]], orders: pl.Series) -> Iterator[Bound]:
    for wording in dict.fromkeys(wording for wording, _ in worded):
        found = orders.gather(pl.concat(rows for one, rows in worded if one == wording))
        if found.count():
            yield Bound(cast("float", found.min()), cast("float", found.max()), wording.since, wording.until)


def _placed(rows: pl.DataFrame, orders: pl.Series) -> pl.DataFrame:
    """Those that count, with their `order`. Built column by column, so that the wide table is not copied."""
    placed = orders.gather(rows["row"]).alias("order")
    columns = {column.name: column for column in rows if column.name != "row"} | {"order": placed}
    if placed.has_nulls():
        counts = placed.is_not_null()
        columns = {name: column.filter(counts) for name, column in columns.items()}
    return pl.DataFrame(columns)


def _span(*parts: pl.DataFrame) -> tuple[float, float] | None:
    times, orders = (pl.concat([part[name] for part in parts], rechunk=False) for name in ("t", "order"))
    latest = times.filter(orders == (orders.filter(times.is_not_null()).max() or 0)).drop_nulls()
    return cast("tuple[float, float] | None", (times.min(), latest[-1]) if len(latest) else None)


def _routine(
    source: Lines, marks: pl.DataFrame, catalogue: Catalogue, keep_text: bool, windows: pl.DataFrame
) -> pl.DataFrame:
    """A routine line's time lies between those of the outline lines around it, so only some need reading."""
    same_file = pl.col("source").eq_missing(pl.col("source").shift())
    gaps = marks.filter(same_file & within(windows, pl.col("order").shift(), pl.col("order")))
    if not (found := source.routine(gaps.filter(pl.col("before") - pl.col("after") > 1))):
        return table([])
    records = pl.concat(found).drop_nulls("message")
    records = records.with_columns(*TRAITS, order=order()).filter(
        pl.col("session").is_in(windows["session"].unique().implode()).fill_null(True),
        within(windows, pl.col("order"), pl.col("order")),
    )
    return recognise(without_copies(records, source.log_files), catalogue, keep_text=keep_text).events


def _described(unmatched: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Whether each record that no rule knows is Hermes's, and whether it warns of something like a timeout."""
    message, logger = pl.col("message"), pl.col("logger")
    about_timeouts = (
        logger.str.contains(rule.loggers)
        & message.str.contains(any_of(set(rule.words)))
        & ~message.str.contains(rule.except_)
        for rule in catalogue.unknown
    )
    warns = pl.col("level").is_in(["WARNING", "ERROR", "CRITICAL"])
    return unmatched.select(
        *("row", "source", "line", "t"),
        is_hermes=logger.str.contains(catalogue.loggers),
        is_suspicious=warns & pl.any_horizontal(False, *about_timeouts),
    )
