"""`killtrace tune`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from killtrace.cli import options
from killtrace.cli.streams import destination, echo_json, reading_progress


@click.command("tune")
@options.paths
@options.overrides
@click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", help="Try this file in place of config.yaml."
)
@click.option("--hermes-version", metavar="VERSION", help="Try this Hermes release.")
@click.option("--ran-on", metavar="VERSION", help="The release that made the calls, instead of the one in the input.")
@options.run_budget
@options.now
@options.filters
@options.rules
@options.output_format("text", "json")
@options.output
def command(paths: tuple[str, ...], output_format: str, output: Path | None, **choices: Any) -> None:
    """Recommend timeouts from your own history.

    For each model: how long its calls take, how much of the limit is left, and the smallest change that helps. With
    --set, --config or --hermes-version: which of those calls would have been killed or spared. PATH is as for analyze;
    by default, your own home. Nothing is ever written to it.

    \b
    Examples:
      killtrace tune
      killtrace tune --since 7d --job digest
      killtrace tune --set providers.openrouter.stale_timeout_seconds=120
      killtrace tune --config new-config.yaml --hermes-version 0.22.2
    """
    from killtrace.api.tune import tune

    with reading_progress("killtrace.report.tune" if output_format == "text" else None) as progress:
        tuning = tune(paths, progress=progress, **choices)
    with destination(output) as file:
        if output_format == "json":
            echo_json(tuning, file)
        else:
            from killtrace.report.console import console
            from killtrace.report.tune import print_tuning

            print_tuning(console(file), tuning)
