"""Where a command's results and its progress go."""

from __future__ import annotations

import io
import os
import re
import select
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, TextIO, cast

import click

from killtrace.errors import InputError, cause_of

if TYPE_CHECKING:
    from pydantic import BaseModel

_QUIET_FOR_S = 1.0
_PIPE_WAIT_S = 2.0
_HERMES_FILE = re.compile(r"config\.ya?ml|\.env|jobs\.json|\w+\.db|\w+\.log\b.*|(?:recording|trace).*\.jsonl?")
_ONLY_A_REPORT = re.compile(r".*\.(?:html|xml|sarif|csv|parquet)|(?:report|killtrace).*")


def refuse_input(path: Path) -> None:
    """A report never replaces a file that may have been read, or that is named like one of Hermes's."""
    if not path.is_file():
        return
    real = path.resolve()
    given = [Path(one).resolve() for one in click.get_current_context().params.get("paths", ())]
    inside = any(one in real.parents for one in given) and not _ONLY_A_REPORT.fullmatch(path.name)
    if inside or real in given or _HERMES_FILE.fullmatch(path.name):
        raise InputError(f"{path}: this is among the inputs, and -o would overwrite it")


def piped_in() -> bool:
    """Whether something is being piped to us. A caller may also leave a pipe open and never write to it."""
    # Neither a stream in memory nor a pipe on Windows can be waited on.
    with suppress(OSError, ValueError):
        mode = os.fstat(sys.stdin.fileno()).st_mode if sys.stdin else 0
        if (stat.S_ISFIFO(mode) or stat.S_ISREG(mode)) and select.select([sys.stdin], [], [], _PIPE_WAIT_S)[0]:
            return bool(cast("io.BufferedReader", sys.stdin.buffer).peek(1))
    return False


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO]:
    """The file given with `-o`, or stdout."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # Windows gives a redirect its legacy code page, which has no arrows or ticks.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        yield sys.stdout
        return
    refuse_input(path)
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {cause_of(error)}") from error


def echo_json(result: BaseModel, file: TextIO | None = None) -> None:
    """In ASCII, so that no character of the input can steer a terminal."""
    click.echo(result.model_dump_json(indent=2, ensure_ascii=True), file)


@contextmanager
def reading_progress(renderer: str | None = None) -> Iterator[Callable[[int, int], None]]:
    """Shows on a terminal how far a long read has come, and wipes that afterwards.

    Reading leaves the interpreter mostly idle, so the module that will show the result is imported meanwhile.
    """
    started, shown, is_watched = time.monotonic(), "", sys.stderr.isatty()
    importing = Thread(target=import_module, args=[renderer])

    def show(done: int, total: int) -> None:
        nonlocal shown
        if renderer and importing.ident is None:
            importing.start()
        text = f"reading {min(done / max(total, 1), 1):4.0%} of {total / 1e6:,.0f} MB"
        if is_watched and text != shown and time.monotonic() - started > _QUIET_FOR_S:
            click.echo(f"\r{(shown := text)}", err=True, nl=False)

    try:
        yield show
    finally:
        if shown:
            click.echo(f"\r{' ' * len(shown)}\r", err=True, nl=False)
