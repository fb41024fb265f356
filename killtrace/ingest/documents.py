"""Documents that Hermes writes, such as a cron job's output, whose headings say what the lines under them are."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import polars as pl

from killtrace.events import within
from killtrace.ingest.catalogue import DOCUMENT_PATTERNS, PLACEHOLDER, Catalogue, Document
from killtrace.ingest.matching import first_match

# Bounds the search for a heading's document, so that a file of titles alone takes no longer than its size.
_DEEPEST = 20
_FENCE = re.compile(r"```\w*\s*$")
_TRACEBACK, _EXCEPTION = "Traceback (most recent call last):", re.compile(r"(?:\w+\.)*[A-Z]\w*: ")


@dataclass
class _Found:
    """One document, by the indexes of its lines."""

    rule: Document
    title: dict[str, Any]
    end: int = 0
    """Where the next document or source begins."""
    date: str | None = None
    clock: str | None = None
    quoted_from: int | None = None
    closings: list[int] = field(default_factory=list)
    """The headings that may end its quoted text."""


def with_documents(lines: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Without the text that a document quotes, and with its time and title on the line that gives its outcome."""
    if not (is_title := lines["message"].str.contains(catalogue.title)).any():
        return lines
    # In other text, such as an issue, nothing shows where a document ends.
    own_files = set(lines["source"].filter(is_title & lines["source"].is_first_distinct()))
    lines, texts = lines.with_row_index("index"), lines["text"].str.strip_chars_start(" \t>").to_list()
    closed, open_ended, outcomes = [], [], []
    for one in _documents(lines, catalogue):
        if not one.closings:
            open_ended.append((one.quoted_from, one.end - 1))
            continue
        is_own_file = one.title["source"] in own_files
        heading = _closing(texts, one) if is_own_file else one.closings[0]
        closed.append((one.quoted_from, heading))
        if (outcome := _outcome(texts, heading, one.end)) and one.rule.then_reads_as:
            outcomes.append((outcome, _words(one), one.date, one.clock))
        # Log lines show that someone pasted more under it.
        if outcome and one.rule.then_quotes and is_own_file and not lines["level"][outcome : one.end].count():
            open_ended.append((outcome + 1, one.end - 1))
    # What follows a document may be a log.
    quoted = _inside(closed) | (_inside(open_ended) & pl.col("level").is_null())
    return _with_outcomes(lines, outcomes).filter(~quoted).drop("index")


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
            _close_innermost(nested or found[-1:], pattern, line)
    ends = dict(lines.group_by("source").agg(pl.col("index").max() + 1).rows())
    for one in reversed(found):
        one.end, ends[one.title["source"]] = ends[one.title["source"]], one.title["index"]
    return [one for one in found if one.quoted_from]


def _close_innermost(nested: list[_Found], heading: str, line: dict[str, Any]) -> None:
    for depth in reversed(range(len(nested))[-_DEEPEST:]):
        if nested[depth].rule.quoted_until == heading and nested[depth].title["source"] == line["source"]:
            nested[depth].closings.append(line["index"])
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


def _written(texts: Sequence[str], after: int, before: int) -> Iterator[int]:
    return (index for index in range(after + 1, before) if texts[index].strip())


def _closing(texts: Sequence[str], document: _Found) -> int:
    """Hermes fences an error and writes it last, whereas an answer may have any heading in it."""
    fenced = (index for index in reversed(document.closings) if _is_fenced(texts, index, document.end))
    return document.closings[0] if document.rule.then_quotes else next(fenced, document.closings[0])


def _is_fenced(texts: Sequence[str], heading: int, end: int) -> bool:
    return bool(_FENCE.match(texts[next(_written(texts, heading, end), heading)]))


def _outcome(texts: Sequence[str], heading: int, end: int) -> int | None:
    """The first line under the heading or, if that begins a traceback, the exception that it ends in."""
    under = _written(texts, heading, end)
    first = next((index for index in under if not _FENCE.match(texts[index])), None)
    if first is None or not texts[first].startswith(_TRACEBACK):
        return first
    raised = None
    for index in takewhile(lambda index: not _FENCE.match(texts[index]), under):
        if texts[index].startswith(_TRACEBACK):
            raised = None
        elif raised is None and _EXCEPTION.match(texts[index]):
            raised = index
    return raised


def _with_outcomes(lines: pl.DataFrame, outcomes: list[Any]) -> pl.DataFrame:
    schema = {"index": pl.UInt32, "words": pl.String, "date": pl.String, "clock": pl.String}
    given = pl.DataFrame(outcomes, schema, orient="row")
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
