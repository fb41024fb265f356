"""`killtrace recorder`: manage the flight recorder plugin."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from killtrace.cli import options

if TYPE_CHECKING:
    from killtrace.api.recorder import RecorderStatus

home_argument = click.argument("home", required=False, type=click.Path(path_type=Path))


@click.group("recorder")
def command() -> None:
    """Manage the flight recorder, a Hermes plugin that records what the logs cannot.

    It notes when each request goes out, what ended it and the limits then in force, even under `hermes -z`. It
    records no prompt, reply or secret. HOME defaults to your own Hermes home.

    \b
    Examples:
      killtrace recorder install
      killtrace recorder status --format json
      killtrace recorder uninstall ~/.hermes/profiles/work
    """


@command.command()
@home_argument
def install(home: Path | None) -> None:
    """Copy the plugin into HOME, or update it.

    \b
    Examples:
      killtrace recorder install
      killtrace recorder install ~/.hermes/profiles/work
    """
    from killtrace.api import recorder

    state = recorder.install(home)
    _say(f"Installed the recorder in {state.plugin_folder}.", f"It will write to {state.recordings_folder}.")
    _say("Restart Hermes to load it." if state.enabled else _how_to_enable(state))


@command.command()
@home_argument
def uninstall(home: Path | None) -> None:
    """Remove the files that install wrote. Recordings and config.yaml stay.

    \b
    Examples:
      killtrace recorder uninstall
    """
    from killtrace.api import recorder

    removed = recorder.uninstall(home)
    state = recorder.status(home)
    _say(f"Removed the recorder from {state.plugin_folder}." if removed else "The recorder is not installed.")
    if state.recordings:
        _say(f"Its recordings remain in {state.recordings_folder}.")
    if state.enabled:
        _say(f"You can take killtrace out of plugins.enabled in {state.home / 'config.yaml'}.")


@command.command()
@home_argument
@options.output_format("text", "json")
def status(home: Path | None, output_format: str) -> None:
    """Say whether the plugin is installed, enabled and writing.

    \b
    Examples:
      killtrace recorder status
      killtrace recorder status --format json
    """
    from killtrace.api import recorder
    from killtrace.text import count

    state = recorder.status(home)
    if output_format == "json":
        click.echo(state.model_dump_json(indent=2))
        return
    size = f"{count(state.recordings, 'file')}, {state.recorded_bytes / 1024:,.0f} KiB in {state.recordings_folder}"
    _say(
        f"installed   {f'yes, in {state.plugin_folder}' if state.installed else 'no'}",
        f"enabled     {'yes' if state.enabled else 'no'}",
        f"last event  {f'{state.last_event_at:%Y-%m-%d %H:%M:%S} ({size})' if state.last_event_at else 'none'}",
    )
    if advice := _next_step(state):
        _say("", advice)


def _next_step(state: RecorderStatus) -> str | None:
    if not state.installed:
        return "Install it with `killtrace recorder install`."
    if not state.up_to_date:
        return "The installed copy differs from this version's. Update it with `killtrace recorder install`."
    if not state.enabled:
        return _how_to_enable(state)
    return None if state.last_event_at else "It writes from the first turn after Hermes is restarted."


def _how_to_enable(state: RecorderStatus) -> str:
    return (
        "To enable it, run `hermes plugins enable killtrace` or list killtrace under plugins.enabled in "
        f"{state.home / 'config.yaml'}. Then restart Hermes."
    )


def _say(*lines: str) -> None:
    from killtrace.text import inert

    click.echo("\n".join(map(inert, lines)))
