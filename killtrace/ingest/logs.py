"""Lines of text to events: the outline at once, the routine ones on demand."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, cast

import polars as pl

from killtrace.events import Kind, Routine, table, within
from killtrace.ingest.batches import Batches
from killtrace.ingest.catalogue import Catalogue, Wording
from killtrace.ingest.envelope import other_records
from killtrace.ingest.lines import Lines
from killtrace.ingest.merge import TRAITS, order, without_copies, without_quotes
from killtrace.ingest.messages import recognise


class Bound(NamedTuple):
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


def finish_logs(lines: Lines, batches: Batches, now: float | None) -> Logged:
    lines.settle()
    catalogue, log_files = batches.catalogue, lines.log_files
    done = batches.hand_over(lambda headless: other_records(headless, catalogue, log_files, lines.pastes, now))
    records = pl.concat([batch.traits for batch in done], rechunk=True)
    # By row; stays null for a quotation or a copy.
    orders = pl.repeat(None, cast("int", records["row"].max() or 0) + 1, dtype=pl.Float64, eager=True)
    records = without_quotes(_in_file_order(records), log_files).with_columns(order=order())
    kept = without_copies(records, log_files)
    orders = orders.scatter(kept["row"], kept["order"])
    events = table([pl.DataFrame(schema={"row": pl.UInt32}), *(part for batch in done for part in batch.events)])
    unmatched = pl.concat(batch.unmatched for batch in done)
    recognised = _recognised(events, unmatched)
    events, unmatched = _placed(events, orders), _placed(unmatched, orders)
    marks = records.select("source", "order", after=pl.col("line").shift(), before="line")
    return Logged(
        events,
        partial(_routine, lines, marks, catalogue, batches.keep_text),
        recognised,
        _span(events, unmatched.filter("is_hermes")),
        list(_bounds([worded for batch in done for worded in batch.worded], orders)),
        unmatched.filter("is_suspicious").select("source", "line").sort("source", "line").rows(),
    )


def _in_file_order(records: pl.DataFrame) -> pl.DataFrame:
    """Usually they already are."""
    goes_back = (pl.col("source").diff() < 0) | ((pl.col("source").diff() == 0) & (pl.col("line").diff() < 0))
    return records.sort("source", "line") if records.select(goes_back.any()).item() else records


def _recognised(events: pl.DataFrame, unmatched: pl.DataFrame) -> set[int]:
    """Before copies are dropped, since a file that only repeats another is Hermes's too."""
    telling = events["source"].filter(~events["kind"].is_in([Kind.ERROR_DETAIL, Kind.GAP]))
    return {*telling.unique(), *unmatched.filter("is_hermes")["source"].unique()}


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
