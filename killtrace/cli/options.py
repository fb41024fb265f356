"""Options that several commands share, so that each is spelt and explained once."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from killtrace.cli.streams import piped_in
from killtrace.cli.warming import map_memory_for

F = TypeVar("F", bound=Callable[..., Any])

hermes_version = click.option(
    "--hermes-version", metavar="VERSION", help="The Hermes release to assume, instead of the one found in the input."
)
run_budget = click.option(
    "--run-budget",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="The --run-budget that Hermes was started with; it does not log it.",
)
rules = click.option(
    "--rules",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="A folder of your own rules, which add to or override the built-in ones. Repeatable.",
)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Try a config key or a HERMES_* variable; an empty value removes it. Repeatable.",
)


def output_format(*choices: str) -> Callable[[F], F]:
    """`--format`, defaulting to the first choice."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(choices),
        default=choices[0],
        show_default=True,
        help="Output format.",
    )


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    return lambda function: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), function)


def _inputs(ctx: click.Context, _: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    if ctx.resilient_parsing:
        return given
    paths = given if given or not piped_in() else ("-",)
    map_memory_for(paths)
    return paths


paths = click.argument(
    "paths", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[PATH]...", callback=_inputs
)
now = click.option(
    "--now",
    metavar="TIME",
    help="When the input was captured, on its own clock. Default: the present for your own home, else its last line.",
)
hints = _together(hermes_version, run_budget, now)
"""What a log does not say. Every command that reads logs takes these."""
filters = _together(
    click.option("--since", metavar="TIME", help="Only turns after this: 2027-01-02T02:00, 02:00, or 2h before --now."),
    click.option("--until", metavar="TIME", help="Only turns that began before this."),
    click.option("--session", metavar="ID", help="Only this session; part of its id is enough."),
    click.option("--job", metavar="NAME", help="Only this cron job, by name or id."),
)
output = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write here, not to stdout."
)
