"""Lines of text to events: the outline at once, the routine ones on demand."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import cast

import polars as pl

from killtrace.events import Kind, table, within
from killtrace.ingest.catalogue import Catalogue, any_of, regex
from killtrace.ingest.envelope import native_records, open_envelopes
from killtrace.ingest.lines import LINE_SCHEMA, Lines
from killtrace.ingest.merge import order, without_copies, without_quotes
from killtrace.ingest.messages import recognise


@dataclass(frozen=True)
class Bound:
    """A wording that shows which releases can have written the log around it."""

    first: float
    last: float
    since: str | None
    until: str | None


class Logs:
    """Takes the outline out of `lines`, so that its text is freed with the events that hold it."""

    def __init__(self, lines: Lines, catalogue: Catalogue, now: float | None) -> None:
        self._catalogue = catalogue
        outline = pl.concat([pl.DataFrame(schema=LINE_SCHEMA), *lines.outline], rechunk=False)
        lines.outline.clear()
        records = open_envelopes(outline, catalogue, lines.log_files, lines.pastes, now)
        records = without_quotes(records, lines.log_files).with_columns(order=order())
        marks = records.select("source", "order", after=pl.col("line").shift(), before="line")
        self.routine = partial(_routine, lines, marks, catalogue)
        events, unmatched = recognise(without_copies(records, lines.log_files), catalogue)
        self.events = events
        self.unknown_warnings = _unknown_warnings(unmatched, catalogue)
        telling = events["source"].filter(~events["kind"].is_in([Kind.ERROR_DETAIL, Kind.GAP])).unique()
        theirs = unmatched.filter(pl.col("logger").str.contains(catalogue.loggers))
        # A file that only repeats another is Hermes's too.
        rest = records.select("source", "logger").filter(~pl.col("source").is_in(telling.implode()))
        self.recognised: set[int] = {
            *telling,
            *rest.filter(pl.col("logger").str.contains(catalogue.loggers))["source"].unique(),
        }
        times, orders = (pl.concat([events[name], theirs[name]], rechunk=False) for name in ("t", "order"))
        latest = times.filter(orders == (orders.filter(times.is_not_null()).max() or 0)).drop_nulls()
        self.span = cast("tuple[float, float] | None", (times.min(), latest[-1]) if len(latest) else None)

    def bounds(self) -> Iterator[Bound]:
        events = pl.DataFrame([self.events[name] for name in ("rule", "order", "text")]).lazy()
        present = set(self.events["rule"].unique())
        wordings = [wording for wording in self._catalogue.wordings if wording.message in present]
        spans = (
            events.filter(rule=wording.message)
            .select(pl.col("order").filter(pl.col("text").str.contains(regex(wording.pattern, capture=False))))
            .select(first=pl.col("order").min(), last=pl.col("order").max())
            for wording in wordings
        )
        for wording, span in zip(wordings, pl.collect_all(spans, engine="in-memory"), strict=True):
            for first, last in span.drop_nulls().rows():
                yield Bound(first, last, wording.since, wording.until)


def _routine(source: Lines, marks: pl.DataFrame, catalogue: Catalogue, windows: pl.DataFrame) -> pl.DataFrame:
    """A routine line's time lies between those of the outline lines around it, so only some need reading."""
    same_file = pl.col("source").eq_missing(pl.col("source").shift())
    gaps = marks.filter(same_file & within(windows, pl.col("order").shift(), pl.col("order")))
    lines = source.routine(gaps.filter(pl.col("before") - pl.col("after") > 1), catalogue)
    if lines.is_empty():
        return table([])
    records, _ = native_records(lines, catalogue)
    records = records.with_columns(order=order()).filter(
        pl.col("session").is_in(windows["session"].unique().implode()).fill_null(True),
        within(windows, pl.col("order"), pl.col("order")),
    )
    return recognise(without_copies(records, source.log_files), catalogue)[0]


def _unknown_warnings(unmatched: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    message = pl.col("message")
    warnings = unmatched.filter(pl.col("level").is_in(["WARNING", "ERROR", "CRITICAL"]))
    suspicious = (
        pl.col("logger").str.contains(rule.loggers)
        & message.str.contains(any_of(set(rule.words)))
        & ~message.str.contains(rule.except_)
        for rule in catalogue.unknown
    )
    return warnings.filter(pl.any_horizontal(False, *suspicious)).select("source", "line").sort("source", "line")
