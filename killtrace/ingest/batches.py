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
from killtrace.ingest.sieve import TEXTS_COPIED
from killtrace.ingest.threads import pool

_BATCH_LINES = 40_000
# To try a rule costs as much as to match this many lines, so those of a rarer marker wait for the last batch.
_COMMON_LINES = 1500


class Batch(NamedTuple):
    """Every frame has its records' `row`, by which it learns in the end which were quotations or copies."""

    traits: pl.DataFrame
    events: list[pl.DataFrame]
    unmatched: pl.DataFrame
    worded: list[tuple[Wording, pl.Series]]


class _Early(NamedTuple):
    """A batch before the last, and what it leaves to that."""

    batch: Batch
    rare: pl.DataFrame
    headless: pl.DataFrame


class Batches:
    def __init__(self, catalogue: Catalogue, keep_text: bool) -> None:
        self.catalogue, self.keep_text = catalogue, keep_text
        self._waiting: list[Numbered] = []
        self._working: list[Future[_Early]] = []
        self._first_waiting_row = self._rows = 0

    def take(self, lines: Numbered) -> None:
        self._waiting.append(lines)
        self._rows += lines.lines.height
        if self._rows - self._first_waiting_row >= _BATCH_LINES:
            self._submit()

    def hand_over(self, read_headless: Callable[[pl.DataFrame], pl.DataFrame]) -> list[Batch]:
        """Lines without a header can only be read beside their neighbours, so they join the last batch."""
        if self._working:
            self._submit()
        early = [future.result() for future in self._working]
        headed, headless = _parted(self._waiting)
        self._waiting, self._working = [], []
        records = pl.concat([headed, read_headless(pl.concat([*(one.headless for one in early), headless]))])
        records = records.with_row_index("row", self._first_waiting_row)
        groups = by_marker(pl.concat([*(one.rare for one in early), records]), self.catalogue)
        return [*(one.batch for one in early), self._batch(records, groups)]

    def _submit(self) -> None:
        self._working.append(pool().submit(self._early, self._waiting, self._first_waiting_row))
        self._waiting, self._first_waiting_row = [], self._rows

    def _early(self, blocks: list[Numbered], first_row: int) -> _Early:
        headed, headless = _parted(blocks)
        records = headed.with_row_index("row", first_row)
        groups = by_marker(records, self.catalogue)
        rare = pl.concat([records.clear(), *(one[records.columns] for one in groups if one.height < _COMMON_LINES)])
        batch = self._batch(records, [one for one in groups if one.height >= _COMMON_LINES])
        return _Early(batch, rare.with_columns(TEXTS_COPIED), headless.with_columns(TEXTS_COPIED))

    def _batch(self, records: pl.DataFrame, groups: list[pl.DataFrame]) -> Batch:
        events, unmatched, worded = recognise_groups(groups, self.catalogue, self.keep_text)
        described = _described(pl.concat([records.clear(), *unmatched]), self.catalogue)
        return Batch(records.select("row", *TRAITS), events, described, worded)


def _parted(blocks: list[Numbered]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The lines that have the header of Hermes's log files, and the others."""
    parts = [numbered(blocks).drop("block")] if blocks else []
    lines = pl.concat([pl.DataFrame(schema=RECORD_SCHEMA), *parts], how="diagonal")
    return lines.drop_nulls("message"), lines[LINE_SCHEMA.names()].filter(lines["message"].is_null())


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
