"""`killtrace check`, the CI gate."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from killtrace.cli import BAD_INPUT, GATE_FAILED, NOTHING_RECOGNISED, options
from killtrace.cli.streams import destination, echo_json, reading_progress
from killtrace.errors import cause_of

if TYPE_CHECKING:
    from killtrace.diagnose.gate.results import CheckResult

_FILE = click.Path(readable=False, path_type=Path)


def _exceptions(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(model.strip() and reason.strip() for model, reason in pairs):
        raise click.BadParameter("give a model and a reason, such as 'qwen3*=slow on the CI runner'")
    return dict(pairs)


@click.command("check")
@click.argument("paths", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False), metavar="PATH...")
@click.option(
    "--fail-on",
    multiple=True,
    metavar="NAME,...",
    help="Verdicts, or the least severity: error, warning or note. Default: warning. Repeatable.",
)
@click.option("--min-confidence", type=click.Choice(["low", "medium", "high"]), help="Let less sure findings pass.")
@click.option("--max-kills", type=int, metavar="N", help="Allow this many killed attempts in each input.")
@click.option("--max-time-lost", metavar="TIME", help="Allow each input to lose this much to kills: 90s, 15m, 2h.")
@click.option("--headroom", type=float, metavar="PERCENT", help="Fail if a completed call came this near its limit.")
@click.option(
    "--except",
    "exceptions",
    multiple=True,
    callback=_exceptions,
    metavar="MODEL=REASON",
    help="Let this model's findings pass; * matches any text. Repeatable.",
)
@click.option("--policy", type=_FILE, metavar="FILE", help="Default: the nearest killtrace.toml or [tool.killtrace].")
@click.option("--baseline", type=_FILE, metavar="FILE", help="The accepted findings. Default: killtrace-baseline.json.")
@click.option("--update-baseline", is_flag=True, help="Accept today's findings, so that only new ones fail.")
@click.option("--isolated", is_flag=True, help="Use no policy or baseline but those named here.")
@click.option("--config", type=_FILE, metavar="FILE", help="Fail if this config.yaml would kill a call that completed.")
@options.overrides
@options.hints
@options.rules
@options.output_format("text", "json", "junit", "sarif", "github")
@options.output
def command(
    paths: tuple[str, ...], fail_on: tuple[str, ...], output_format: str, output: Path | None, **choices: Any
) -> None:
    """Fail a build on a killed or hung call.

    PATH is a Hermes home, a recording, a log, a trace, or a folder or archive of them; each is judged separately.
    Kills, hangs and errors that cost a call its answer fail. Interrupts and errors that Hermes recovered from do not.
    With --config, --set or --hermes-version, so does a completed call that the change would kill.

    \b
    Examples:
      killtrace check recordings/
      killtrace check "$HERMES_HOME" --headroom 20 --format github
      killtrace check recordings/ --update-baseline
      killtrace check recordings/ --config deploy/config.yaml

    \b
    Exit codes: 0 passed, 1 failed, 2 bad usage or an unreadable file,
    3 an input with no provider call.
    """
    from killtrace.api.check import check

    with reading_progress() as progress:
        result = check(paths, fail_on=fail_on or None, progress=progress, **choices)
    with destination(output) as file:
        _write(result, output_format, file)
    # The job's log says why it failed, even where the report went to a file or a program.
    if output or (not result.passed and output_format not in ("text", "github")):
        _write(result, "text", sys.stderr)
    click.get_current_context().exit(_exit_code(result))


def _write(result: CheckResult, output_format: str, file: TextIO) -> None:
    from killtrace.report.console import console
    from killtrace.report.gate import github, junit, sarif, text

    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ""))
    match output_format:
        case "json":
            echo_json(result, file)
        case "junit":
            click.echo(junit.as_junit(result), file, nl=False)
        case "sarif":
            click.echo(sarif.as_sarif(result, workspace), file, nl=False)
        case "github":
            click.echo(github.as_annotations(result, workspace), file, nl=False)
            text.print_result(console(file), result)
            if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
                _append(Path(summary), github.as_summary(result))
        case _:
            text.print_result(console(file), result)


def _append(path: Path, text: str) -> None:
    """Only warns, since the format never changes the exit code."""
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        click.echo(f"killtrace: the step summary was not written: {cause_of(error)}", err=True)


def _exit_code(result: CheckResult) -> int:
    if any(error.kind == "unreadable" for error in result.errors):
        return BAD_INPUT
    return GATE_FAILED if result.failures else NOTHING_RECOGNISED if result.errors else 0
