"""`killtrace explain`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import click

from killtrace.cli import GATE_FAILED, options


@click.command("explain")
@click.argument("home", required=False, type=click.Path(path_type=Path))
@click.option("--profile", metavar="NAME", help="A profile of that home, as `hermes --profile` takes it.")
@options.hermes_version
@click.option("--provider", metavar="ID", help="The provider's runtime id, as Hermes logs it after provider=.")
@click.option("--model", metavar="NAME", help="The model's runtime name, as Hermes logs it after model=.")
@click.option("--base-url", metavar="URL", help="The endpoint; a local one has other limits.")
@click.option(
    "--api-mode", metavar="MODE", help="chat_completions, codex_responses, anthropic_messages or bedrock_converse."
)
@click.option("--platform", metavar="NAME", help="Where the call is made: cli, cron, subagent, telegram and so on.")
@click.option(
    "--context-tokens",
    type=click.IntRange(min=0),
    metavar="N",
    help="The size of the request. Without it, every size is shown.",
)
@click.option("--effort", metavar="LEVEL", help="The reasoning effort, such as low, medium or high.")
@options.run_budget
@click.option("--elapsed", type=click.FloatRange(min=0), metavar="SECONDS", help="How much of the run budget is spent.")
@options.overrides
@click.option("--compare", metavar="VERSION", help="Show only what changes under another Hermes release.")
@click.option("--strict", is_flag=True, help="Exit 1 on any warning about the settings, or a file that cannot be used.")
@options.rules
@options.output_format("text", "json")
@click.pass_context
def command(ctx: click.Context, /, home: Path | None, strict: bool, output_format: str, **choices: Any) -> None:
    """Show the effective timeouts, and why.

    HOME is a Hermes home or a config file; by default, your own home. Whatever an option leaves out comes from
    there. Nothing is ever written to it.

    \b
    Examples:
      killtrace explain
      killtrace explain --platform cron --context-tokens 80000
      killtrace explain --set providers.custom.stale_timeout_seconds=600
      killtrace explain --compare 0.22.2
      killtrace explain deploy/config.yaml --hermes-version 0.21.5 --strict
    """
    from killtrace.api.explain import explain

    explanation = explain(home, **choices)
    if output_format == "json":
        click.echo(json.dumps(explanation.model_dump(), indent=2))
    else:
        from killtrace.report.console import console
        from killtrace.report.explain import print_explanation

        print_explanation(console(), explanation)
    if strict and (explanation.config_warnings or explanation.problems):
        ctx.exit(GATE_FAILED)
