"""The sections of a document that Hermes writes, whose headings say what the lines under them are."""

from __future__ import annotations

import polars as pl

from killtrace.ingest.catalogue import PLACEHOLDER, Catalogue, Section, regex

_message = pl.col("message")


def with_sections(lines: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Without quoted sections, and with the words that a heading stands for."""
    for section in catalogue.sections:
        is_title = lines["message"].str.contains(_whole(section.title))
        if is_title.any():
            # Each title begins a document, and what stands before a source's first is in none.
            number = pl.lit(is_title).cum_sum()
            first = pl.col("source").ne_missing(pl.col("source").shift())
            titled = pl.when(pl.lit(is_title) | first).then(pl.lit(is_title)).forward_fill()
            placed = lines.with_columns(document=pl.when(titled).then(number))
            lines = (_unquoted(placed, section) if section.until else _reworded(placed, section)).drop("document")
    return lines


def _whole(pattern: str) -> str:
    return f"^(?:{regex(pattern, capture=False)})"


def _under(section: Section) -> pl.Expr:
    return (_message.str.contains(_whole(section.heading)).cum_sum() > 0) & pl.col("document").is_not_null()


def _unquoted(lines: pl.DataFrame, section: Section) -> pl.DataFrame:
    """Up to the last closing heading, since a prompt may have such a heading of its own."""
    closed_later = _message.str.contains(_whole(section.until or "")).shift(-1).fill_null(False).cum_sum(reverse=True)
    return lines.filter(~(_under(section) & (closed_later > 0)).over("document"))


def _reworded(lines: pl.DataFrame, section: Section) -> pl.DataFrame:
    heading = _message.str.contains(_whole(section.heading))
    after_last = _under(section) & (heading.cum_sum(reverse=True) == 0)
    said = after_last & ~pl.col("text").str.contains(r"^[\s>]*(?:```\w*)?\s*$")
    title = _message.first().str.extract_groups(regex(section.title))
    pieces = PLACEHOLDER.split(section.reads_as or "")
    words = [title.struct.field(piece) if index % 2 else pl.lit(piece) for index, piece in enumerate(pieces)]
    reworded = pl.when(said & (said.cum_sum() == 1)).then(pl.concat_str(*words, _message)).otherwise(_message)
    return lines.with_columns(message=reworded.over("document"))
