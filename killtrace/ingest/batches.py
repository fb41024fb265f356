"""Recognises sifted lines a batch at a time, while later blocks are sifted, so that their text can be freed."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import polars as pl

from killtrace.ingest.catalogue import Catalogue, Wording, any_of
from killtrace.ingest.envelope import LINE_SCHEMA, RECORD_SCHEMA
from killtrace.ingest.lines import Numbered, numbered
from killtrace.ingest.merge import TRAITS
from killtrace.ingest.messages import by_marker, recognise_groups
from killtrace.ingest.sieve import OWN_TEXT
from killtrace.ingest.threads import pool

_BATCH_LINES = 30_000
# To try a rule costs as much as to match this many lines, so those of a rarer marker are put aside until the end.
_COMMON_LINES = 1500


class Batch(NamedTuple):
    """Every frame has its records' `row`, by which it learns in the end which were quotations or copies."""

    traits: pl.DataFrame
    events: list[pl.DataFrame]
    unmatched: pl.DataFrame
    worded: list[tuple[Wording, pl.Series]]
    put_aside: pl.DataFrame


class Batches:
    def __init__(self, catalogue: Catalogue, keep_text: bool) -> None:
        self.catalogue, self.keep_text = catalogue, keep_text
        self._waiting: list[Numbered] = []
        self._working: list[Future[Batch]] = []
        self._headless: list[pl.DataFrame] = []
        self._first_waiting_row = self._rows = 0

    def take(self, lines: Numbered) -> None:
        self._waiting.append(lines)
        self._rows += lines.lines.height
        if self._rows - self._first_waiting_row >= _BATCH_LINES:
            records = self._headed().with_row_index("row", self._first_waiting_row)
            self._working.append(pool().submit(self._of_records, records, _COMMON_LINES))
            self._first_waiting_row = self._rows

    def hand_over(self, read_headless: Callable[[pl.DataFrame], pl.DataFrame]) -> list[Batch]:
        """Lines without a header can only be read beside their neighbours, so they join the last batch."""
        records = pl.concat([self._headed(), read_headless(pl.concat(self._headless))])
        records = records.with_row_index("row", self._first_waiting_row)
        working, self._working, self._headless = self._working, [], []
        last = self._of_records(records, _COMMON_LINES if working else 0)
        done = [*(future.result() for future in working), last]
        if working:
            rare = self._of_records(pl.concat(batch.put_aside for batch in done), 0)
            done.append(rare._replace(traits=rare.traits.clear()))
        return done

    def _headed(self) -> pl.DataFrame:
        """Takes the waiting lines that have the header of Hermes's log files, and puts the others aside."""
        blocks = [numbered(self._waiting).drop("block")] if self._waiting else []
        self._waiting = []
        lines = pl.concat([pl.DataFrame(schema=RECORD_SCHEMA), *blocks], how="diagonal")
        self._headless.append(lines[LINE_SCHEMA.names()].filter(lines["message"].is_null()).with_columns(OWN_TEXT))
        return lines.drop_nulls("message")

    def _of_records(self, records: pl.DataFrame, least: int) -> Batch:
        groups, none = by_marker(records, self.catalogue), records.clear()
        common = [group for group in groups if group.height >= least]
        rare = pl.concat([none, *(group[none.columns] for group in groups if group.height < least)])
        events, unmatched, worded = recognise_groups(common, self.catalogue, self.keep_text)
        described = _described(pl.concat([none, *unmatched]), self.catalogue)
        # Copied, since a view would keep the batch's text in memory.
        put_aside = rare.with_columns(pl.col(pl.String) + "") if least else none
        return Batch(records.select("row", *TRAITS), events, described, worded, put_aside)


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
