"""`killtrace analyze`, the default command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from killtrace.cli import options
from killtrace.cli.streams import destination, echo_json, reading_progress

_FORMAT_OF_SUFFIX = {".html": "html", ".json": "json", ".md": "markdown"}


@click.command("analyze")
@options.paths
@options.hints
@options.filters
@options.rules
@click.option("--raw", is_flag=True, help="Quote lines verbatim. They can hold prompts and secrets: do not post this.")
@options.output_format("text", "json", "markdown", "html")
@options.output
def command(paths: tuple[str, ...], output_format: str, output: Path | None, **choices: Any) -> None:
    """Say what killed each call, and what to change.

    PATH is a Hermes home, a log, a paste, a trace, a recording, a zip or tar of these, or - for standard input. By
    default, your own home. Nothing is ever written to it.

    \b
    Examples:
      killtrace
      killtrace --since 12h --job digest
      journalctl --user -u hermes-gateway | killtrace -
      killtrace --format markdown          the report to post in an issue
      killtrace -o report.html
    """
    if output and click.get_current_context().get_parameter_source("output_format") == ParameterSource.DEFAULT:
        output_format = _FORMAT_OF_SUFFIX.get(output.suffix.lower(), output_format)
    if output_format == "html":
        _write_page(paths, output, choices)
    elif output_format == "json":
        _write_json(paths, output, choices)
    else:
        _write_digest(paths, output, choices, output_format)


def _write_json(paths: tuple[str, ...], output: Path | None, choices: dict[str, Any]) -> None:
    from killtrace.api.analyze import analyze

    with reading_progress() as progress:
        report = analyze(paths, progress=progress, **choices)
    with destination(output) as file:
        echo_json(report, file)


def _write_digest(paths: tuple[str, ...], output: Path | None, choices: dict[str, Any], output_format: str) -> None:
    from killtrace.api.analyze import digest

    with reading_progress("killtrace.report.diagnosis" if output_format == "text" else None) as progress:
        report = digest(paths, progress=progress, **choices)
    with destination(output) as file:
        if output_format == "markdown":
            from killtrace.report.markdown import as_markdown

            click.echo(as_markdown(report), file, nl=False)
        else:
            from killtrace.report.console import console
            from killtrace.report.diagnosis import print_report

            print_report(console(file), report)


def _write_page(paths: tuple[str, ...], output: Path | None, choices: dict[str, Any]) -> None:
    from killtrace.api.illustrate import illustrate
    from killtrace.report.html import as_html, to_draw

    with reading_progress() as progress:
        page = as_html(illustrate(paths, progress=progress, choose=to_draw, **choices))
    with destination(output) as file:
        click.echo(page, file, nl=False)
