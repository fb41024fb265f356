"""A rule's condition: one SQL expression over the facts of one subject."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache

import polars as pl

from killtrace.diagnose.facts import SCHEMA, Facts, fact_table
from killtrace.errors import InputError
from killtrace.text import nearest

# With nothing else allowed, a condition cannot hold a subquery (which could read a file), look at another subject's
# row, or build a huge string.
KEYWORDS = (
    *("AND", "OR", "NOT", "IS", "NULL", "TRUE", "FALSE", "IN", "BETWEEN", "LIKE", "ILIKE"),
    *("CASE", "WHEN", "THEN", "ELSE", "END"),
)
FUNCTIONS = (
    *("abs", "coalesce", "ends_with", "greatest", "least", "length"),
    *("lower", "nullif", "regexp_like", "round", "starts_with", "upper"),
)
_MAX_CHARS = 2000
_TOKEN = r"""(?x)
        (?P<text>(?<!\w)'(?:[^'\\]|''|\\[^'])*')
      | (?P<number>[0-9]+(?:\.[0-9]+)?\b)
      | (?P<word>[A-Za-z_][A-Za-z0-9_]*)(?P<call>\s*\()?
      | (?P<sign>\s|-(?!-)|/(?!\*)|!=|[<>=+*%(),])
      | (?P<other>--|/\*|.)"""
_HINTS = {'"': "; put text in single quotes", "&": "; write AND", "|": "; write OR", "!": "; write NOT"}


@cache
def _compiled(sql: str) -> pl.Expr:
    # In brackets, so that `hung late` is an error and not a column with an alias.
    return pl.sql_expr(f"({sql})")


def facts_named(sql: str) -> list[str]:
    return list(dict.fromkeys(_compiled(sql).meta.root_names()))


def evaluate(conditions: Iterable[str], facts: Sequence[Facts]) -> dict[str, list[bool]]:
    """For each condition, whether it holds of each subject. Null is false."""
    compiled = {sql: _compiled(sql) for sql in conditions}
    table = fact_table(facts, [name for sql in compiled for name in facts_named(sql)])
    try:
        held = table.with_columns(one.fill_null(False).alias(str(index)) for index, one in enumerate(compiled.values()))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"a rule's condition fails on this input: {_first_line(error)}") from error
    return {sql: held[str(index)].to_list() for index, sql in enumerate(compiled)}


def fault_in(sql: str) -> str | None:
    """Why the condition cannot be used. A misspelt fact is a fault, and never evaluates to false."""
    if len(sql) > _MAX_CHARS:
        return f"a condition has at most {_MAX_CHARS:,} characters"
    if fault := next(filter(None, map(_fault_in_token, re.finditer(_TOKEN, sql))), None):
        return fault
    try:
        pl.sql_expr(sql)
        result = fact_table([Facts()], facts_named(sql)).select(_compiled(sql))
    except pl.exceptions.SQLInterfaceError:
        return "not a valid condition: look for a missing AND, OR, operand or bracket"
    except pl.exceptions.PolarsError as error:
        return f"not a valid condition: {_first_line(error)}"
    return None if result.dtypes == [pl.Boolean] else "a condition must be true or false, such as `age_s > 60`"


def unknown_fact(name: str) -> str | None:
    if name in SCHEMA:
        return None
    return f"unknown fact {name!r}{nearest(name.lower(), SCHEMA) or '; `killtrace rules list facts` has them all'}"


def _fault_in_token(token: re.Match[str]) -> str | None:
    word, other = token["word"], token["other"]
    if other == "'":
        return "a quote is not closed, or has a letter or a backslash before it"
    if other:
        return f"a condition cannot hold {other!r}{_HINTS.get(other, '')}"
    if not word or word.upper() in KEYWORDS:
        return None
    if word.upper() in ("SELECT", "FROM", "WITH", "TABLE", "VALUES"):
        return f"a condition is one expression over facts, and cannot hold {word!r}"
    if token["call"] and word not in SCHEMA:
        return None if word.lower() in FUNCTIONS else f"unknown function {word!r}; there are {', '.join(FUNCTIONS)}"
    return unknown_fact(word)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(":")
