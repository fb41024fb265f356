"""`killtrace watch`."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from killtrace.cli import GATE_FAILED, options

if TYPE_CHECKING:
    from killtrace.api.watching.results import Tick

_USUAL_GC_THRESHOLD = 700


@click.command("watch")
@click.argument("home", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--once", is_flag=True, help="Print the present state and exit: 1 if a call is overdue.")
@options.hints
@options.rules
@options.output_format("text", "json")
@click.pass_context
def command(ctx: click.Context, /, home: Path | None, once: bool, output_format: str, **choices: Any) -> None:
    """Follow the calls in flight, and print each finding as it happens.

    Shows how long each call has been silent and which timer fires when. HOME defaults to your own Hermes home; its
    profiles are followed too. Without a terminal, writes one line or one JSON object per event. Ctrl-C stops it.
    For any home, the clock is the present unless --now sets it.

    \b
    Examples:
      killtrace watch
      killtrace watch --once || notify-send "Hermes is stuck"
      killtrace watch --format json | jq -c 'select(.event == "finding")'
    """
    from killtrace.api.watch import watch, watch_once
    from killtrace.api.watching.results import Tick
    from killtrace.report.console import console
    from killtrace.report.watch import print_status, show_live

    terminal = console()
    on_screen = output_format == "text" and sys.stdout.isatty() and terminal.is_interactive
    if once:
        status = watch_once(home, **choices)
        if on_screen:
            print_status(terminal, status)
        else:
            _write([Tick(status, [])], output_format)
        ctx.exit(GATE_FAILED if status.overdue else 0)
    # The other commands end before their garbage matters, and all but switch the collector off.
    gc.set_threshold(_USUAL_GC_THRESHOLD)
    if on_screen:
        show_live(terminal, watch(home, **choices))
    else:
        _write(watch(home, **choices), output_format)


def _write(ticks: Iterable[Tick], output_format: str) -> None:
    """The state at the start, then each event."""
    from killtrace.report.watch import status_lines, update_line

    for index, (status, updates) in enumerate(ticks):
        if output_format == "json":
            lines = [one.model_dump_json(ensure_ascii=True) for one in (updates if index else [status])]
        else:
            lines = list(map(update_line, updates) if index else status_lines(status))
        for line in lines:
            click.echo(line)
