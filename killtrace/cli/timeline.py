"""`killtrace timeline`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from killtrace.cli import options
from killtrace.cli.streams import destination, echo_json, reading_progress


@click.command("timeline")
@options.paths
@options.filters
@click.option(
    "--run",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Draw the Nth run: the troubled ones come first, each kind latest first.",
)
@click.option("--all", "unfold", is_flag=True, help="Give every call and tool its own row.")
@options.hints
@options.rules
@options.output_format("text", "json")
@options.output
def command(paths: tuple[str, ...], unfold: bool, output_format: str, output: Path | None, **choices: Any) -> None:
    """Draw one run as a waterfall: its calls, attempts, back-off and tools, with their deadlines.

    By default the run is the latest troubled one, or else the latest. PATH is as for `killtrace analyze`.

    \b
    Examples:
      killtrace timeline
      killtrace timeline --job digest          that job's latest troubled run
      killtrace timeline --job digest --run 2  the one before it
      killtrace timeline --session a1b2c3 --all
    """
    from killtrace.api.timeline import draw_run

    with reading_progress("killtrace.report.timeline" if output_format == "text" else None) as progress:
        timeline = draw_run(paths, fold=not unfold, progress=progress, **choices)
    with destination(output) as file:
        if output_format == "json":
            echo_json(timeline, file)
        else:
            from killtrace.report.console import console
            from killtrace.report.timeline import print_timeline

            print_timeline(console(file), timeline)
