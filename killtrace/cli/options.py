"""Options that several commands share, so that each is spelt and explained once."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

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
