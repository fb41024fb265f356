"""`killtrace export`."""

from __future__ import annotations

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from killtrace.cli import options
from killtrace.cli.streams import reading_progress, refuse_input
from killtrace.errors import InputError, cause_of

if TYPE_CHECKING:
    import polars as pl

_TABLES = ("runs", "calls", "attempts")
_SUFFIXES = {"text": ".txt", "csv": ".csv", "jsonl": ".jsonl", "parquet": ".parquet"}
_FORMATS = {suffix: name for name, suffix in _SUFFIXES.items()} | {".ndjson": "jsonl"}


@click.command("export")
@options.paths
@click.option(
    "--table",
    type=click.Choice(_TABLES),
    help="A row per turn, call or request. Default: all three for a folder, else as the file is named, else calls.",
)
@options.output_format(*_SUFFIXES)
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    metavar="PATH",
    help="Write to this file, in the format of its suffix, or to this folder, by default as CSV.",
)
@options.hints
@options.filters
@options.rules
@click.pass_context
def command(
    ctx: click.Context,
    /,
    paths: tuple[str, ...],
    table: str | None,
    output_format: str,
    output: str | None,
    **choices: Any,
) -> None:
    """Write the runs, calls and attempts as tables.

    PATH is anything that `killtrace analyze` reads; by default, your own home. The tables hold every call, healthy or
    not, and no prompt, URL or secret. The text format shows only the main columns.

    \b
    Examples:
      killtrace export --since 2h
      killtrace export -o calls.csv
      killtrace export --table attempts --format jsonl | jq 'select(.killer)'
      killtrace export --format parquet -o tables/     all three, a file each
    """
    chosen = None if ctx.get_parameter_source("output_format") == ParameterSource.DEFAULT else output_format
    output_format, targets = _plan(output, table, chosen)
    if output is None and output_format == "parquet" and sys.stdout.isatty():
        raise click.UsageError("Parquet is binary: give -o FILE, or redirect it.")
    for target in filter(None, targets.values()):
        refuse_input(target)

    from killtrace.api.export import export
    from killtrace.text import count, inert

    with reading_progress() as progress:
        tables = export(paths, progress=progress, **choices)
    for skipped in (one for one in tables.skipped if one.unreadable):
        click.echo(inert(f"killtrace: skipped {skipped.file}: {skipped.cause}"), err=True)
    for name, path in targets.items():
        frame = getattr(tables, name)
        _write(_encoded(frame, output_format), path)
        if path or frame.is_empty():
            click.echo(count(frame.height, name[:-1]) + (inert(f" written to {path}") if path else ""), err=True)


def _plan(output: str | None, table: str | None, chosen: str | None) -> tuple[str, dict[str, Path | None]]:
    """The format, and where each table goes."""
    if output in (None, "-"):
        return chosen or "text", {table or "calls": None}
    path = Path(output or "")
    new_folder = str(output).endswith(("/", os.sep)) or not (path.suffix or table or os.path.lexists(path))
    if new_folder or os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        suffix = _SUFFIXES[chosen or "csv"]
        return chosen or "csv", {name: path / (name + suffix) for name in _TABLES if table in (None, name)}
    output_format = chosen or _FORMATS.get(path.suffix.lower())
    if output_format is None:
        raise click.UsageError(f"Give --format, or end the file's name in {', '.join(_SUFFIXES.values())}.")
    return output_format, {table or (path.stem if path.stem in _TABLES else "calls"): path}


def _encoded(table: pl.DataFrame, output_format: Any) -> bytes:
    from killtrace.api.export import write_table
    from killtrace.report.tables import as_text

    if output_format == "text":
        return f"{as_text(table)}\n".encode()
    # Through a buffer, so that a full disk or a closed pipe is an ordinary OSError.
    buffer = io.BytesIO()
    write_table(table, buffer, output_format)
    return buffer.getvalue()


def _write(data: bytes, path: Path | None) -> None:
    try:
        if path is None:
            click.echo(data, nl=False)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    except BrokenPipeError:
        raise  # click ends quietly on it
    except OSError as error:
        raise InputError(f"{path or 'stdout'}: {cause_of(error)}") from error
