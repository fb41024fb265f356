"""Where a command's results and its progress go."""

from __future__ import annotations

import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from killtrace.errors import InputError, cause_of

_QUIET_FOR_S = 1.0


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO]:
    """The file given with `-o`, or stdout."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Windows gives a redirect its legacy code page, which has no arrows or ticks.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        yield sys.stdout
        return
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {cause_of(error)}") from error


@contextmanager
def reading_progress() -> Iterator[Callable[[int, int], None] | None]:
    """Shows on a terminal how far a long read has come, and wipes that afterwards."""
    started, shown = time.monotonic(), ""

    def show(done: int, total: int) -> None:
        nonlocal shown
        text = f"reading {min(done / max(total, 1), 1):4.0%} of {total / 1e6:,.0f} MB"
        if text != shown and time.monotonic() - started > _QUIET_FOR_S:
            click.echo(f"\r{(shown := text)}", err=True, nl=False)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if shown:
            click.echo(f"\r{' ' * len(shown)}\r", err=True, nl=False)
