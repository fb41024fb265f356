"""Documents that Hermes writes, such as a cron job's output, whose headings say what the lines under them are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

from killtrace.events import within
from killtrace.ingest.catalogue import DOCUMENT_PATTERNS, PLACEHOLDER, Catalogue, Document
from killtrace.ingest.matching import first_match

# Bounds the search for a heading's document, so that a file of titles alone takes no longer than its size.
_DEEPEST = 20
_BLANK_OR_FENCE = r"^[\s>]*(?:```\w*)?\s*$"


@dataclass
class _Found:
    """One document, by the indexes of its lines."""

    rule: Document
    title: dict[str, Any]
    date: str | None = None
    clock: str | None = None
    quoted_from: int | None = None
    quoted_until: int | None = None


def with_documents(lines: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Without the text that a document quotes, and with its time and title on the line that gives its outcome."""
    if not lines["message"].str.contains(catalogue.title).any():
        return lines
    lines = lines.with_row_index("index")
    ends = dict(lines.group_by("source").agg(pl.col("index").max()).rows())
    found = _documents(lines, catalogue)
    closed = [(one.quoted_from, one.quoted_until) for one in found if one.quoted_until]
    cut_off = [(one.quoted_from, ends[one.title["source"]]) for one in found if not one.quoted_until]
    # What follows a document that was cut off may be a log.
    quoted = _inside(closed) | (_inside(cut_off) & pl.col("level").is_null())
    return _with_outcomes(lines, found).filter(~quoted).drop("index")


def _inside(spans: list[Any]) -> pl.Expr:
    index = pl.col("index").cast(pl.Float64)
    return within(pl.DataFrame(spans, {"start": pl.Float64, "end": pl.Float64}, orient="row"), index, index)


def _documents(lines: pl.DataFrame, catalogue: Catalogue) -> list[_Found]:
    """The outermost ones: a prompt may quote another job's output, whole or cut off."""
    found: list[_Found] = []
    nested: list[_Found] = []
    for key, pattern, line in _landmarks(lines, catalogue):
        if nested and (nested[0].title["source"] != line["source"] or (key == "title" and not nested[0].quoted_from)):
            nested.clear()
        if key == "title":
            nested.append(_Found(next(rule for rule in catalogue.documents if rule.title == pattern), line))
            found += nested if len(nested) == 1 else []
        elif nested and key == "time" and not nested[-1].quoted_from:
            nested[-1].date, nested[-1].clock = line["date"], line["clock"]
        elif nested and key == "quoted_from":
            nested[-1].quoted_from = nested[-1].quoted_from or line["index"]
        elif key == "quoted_until":
            _close_innermost(nested, pattern, line["index"])
    return [one for one in found if one.quoted_from]


def _close_innermost(nested: list[_Found], heading: str, index: int) -> None:
    for depth in reversed(range(len(nested))[-_DEEPEST:]):
        if nested[depth].rule.quoted_until == heading:
            nested[depth].quoted_until = index
            del nested[depth:]
            return


def _landmarks(lines: pl.DataFrame, catalogue: Catalogue) -> list[tuple[str, str, dict[str, Any]]]:
    """In file order, each line that a rule names, with the rule's key and pattern."""
    named = dict.fromkeys(
        (key, getattr(rule, key)) for key in DOCUMENT_PATTERNS for rule in catalogue.documents if getattr(rule, key)
    )
    parts = first_match(lines, "message", [(mark, mark[1]) for mark in named])
    marks = [(*mark, line) for mark, part in parts if mark for line in part.iter_rows(named=True)]
    return sorted(marks, key=lambda mark: mark[2]["index"])


def _with_outcomes(lines: pl.DataFrame, found: list[_Found]) -> pl.DataFrame:
    said = lines.filter(~pl.col("text").str.contains(_BLANK_OR_FENCE)).select(
        "source", heading=pl.col("index").shift(), index="index"
    )
    outcomes = [
        (one.title["source"], one.quoted_until, _words(one), one.date, one.clock)
        for one in found
        if one.quoted_until and one.rule.then_reads_as
    ]
    schema = {"source": pl.Int64, "heading": pl.UInt32, "words": pl.String, "date": pl.String, "clock": pl.String}
    given = pl.DataFrame(outcomes, schema, orient="row").join(said, on=["source", "heading"]).drop("source", "heading")
    return (
        lines.join(given, on="index", how="left", suffix="_given", maintain_order="left")
        .with_columns(
            *(pl.coalesce(f"{name}_given", name).alias(name) for name in ("date", "clock")),
            message=pl.col("words").fill_null("") + pl.col("message"),
        )
        .select(lines.columns)
    )


def _words(document: _Found) -> str:
    return PLACEHOLDER.sub(lambda name: document.title[name[1]] or "", document.rule.then_reads_as or "")
