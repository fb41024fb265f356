"""The command line: a module per command, loaded only when that command runs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from killtrace import __version__
from killtrace.cli.process import on_roomy_stack, quick_exit, trim_overheads
from killtrace.errors import KilltraceError, NothingRecognised, cause_of

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

GATE_FAILED, BAD_INPUT, NOTHING_RECOGNISED, INTERRUPTED = 1, 2, 3, 130

COMMANDS = {
    "analyze": "Say what killed each call, and what to change (the default).",
    "explain": "Show the effective timeouts, and why.",
    "timeline": "Draw one run, attempt by attempt.",
    "watch": "Follow the calls in flight.",
    "tune": "Recommend timeouts from your own history.",
    "check": "Fail a build on a killed or hung call.",
    "export": "Write the runs, calls and attempts as tables.",
    "rules": "List, show and test the rules.",
    "recorder": "Manage the flight recorder plugin.",
}


class Commands(click.Group):
    """Runs `analyze` when no command is named, and turns expected errors into exit codes."""

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        run = partial(super().main, args, *more, **options)
        if args is not None:
            return run()
        trim_overheads()
        with quick_exit():
            return on_roomy_stack(run)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"killtrace.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0] if args else ""
        if first in {*COMMANDS, "--version", *ctx.help_option_names} or (ctx.resilient_parsing and not args):
            return super().parse_args(ctx, args)
        if first.isalpha() and not ctx.resilient_parsing and not os.path.lexists(first):
            from killtrace.text import closest

            for meant in closest(first, [*COMMANDS, "--help"], 0.7):
                ctx.fail(f"No such command or path {first!r}. Did you mean {meant!r}?")
        return super().parse_args(ctx, ["analyze", *args])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """A first word can also be an option or a path of `analyze`."""
        from click.shell_completion import CompletionItem

        analyze = import_module("killtrace.cli.analyze").command
        options = analyze.shell_complete(click.Context(analyze, parent=ctx), incomplete)
        found = {item.value: item for item in (*super().shell_complete(ctx, incomplete), *options)}
        return list(found.values()) or [CompletionItem(incomplete, type="file")]

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KilltraceError as error:
            from killtrace.text import inert

            click.echo("killtrace: " + "\n".join(map(inert, str(error).split("\n"))), err=True)
            ctx.exit(NOTHING_RECOGNISED if isinstance(error, NothingRecognised) else BAD_INPUT)
        except BrokenPipeError:
            raise
        except OSError as error:
            click.echo(f"killtrace: {cause_of(error)}", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("killtrace: interrupted", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="killtrace")
def main() -> None:
    """Say what killed a Hermes Agent model call.

    \b
    Examples:
      killtrace                      diagnose your own Hermes home
      killtrace paste.txt            diagnose a log, paste, trace or archive
      killtrace explain              why each timeout has its value
      killtrace check recordings/    fail a build on a killed call

    \b
    Exit codes: 0 done, 1 a gate failed, 2 bad usage or unreadable input,
    3 nothing of Hermes's in the input.
    """
