"""Install, remove and inspect the flight recorder in a Hermes home."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Literal

from killtrace.errors import InputError, cause_of
from killtrace.home import own_home
from killtrace.home.files import read_text
from killtrace.model import Model
from killtrace.recorder.journal import FOLDER, PATTERN
from killtrace.text import decode
from killtrace.timeouts.documents import parse_config

NAME = "killtrace"
# Lists what `install` wrote, so that any later version removes exactly that.
RECEIPT = "installed-files.txt"

HomePath = str | PathLike[str] | None


class RecorderStatus(Model):
    schema_version: Literal[1] = 1
    home: Path
    plugin_folder: Path
    installed: bool
    up_to_date: bool
    enabled: bool
    recordings_folder: Path
    recordings: int
    recorded_bytes: int
    last_event_at: datetime | None


def install(home: HomePath = None) -> RecorderStatus:
    """Copy the plugin into the home, replacing an earlier copy. Enabling it is left to the user."""
    with _in_home(home) as root:
        folder, sources = _plugin_folder(root), _sources()
        ours = _installed(folder)
        foreign = [name for name in sources if (folder / name).exists() and name not in ours]
        if foreign:
            raise InputError(f"{folder / foreign[0]} was not installed by killtrace; move it away first")
        _remove(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / RECEIPT).write_text("\n".join(sources) + "\n", encoding="utf-8")
        for name, content in sources.items():
            (folder / name).write_bytes(content)
    return status(root)


def uninstall(home: HomePath = None) -> list[Path]:
    """Remove the files that `install` wrote, and return them. Recordings and the config stay."""
    with _in_home(home) as root:
        return _remove(_plugin_folder(root))


def status(home: HomePath = None) -> RecorderStatus:
    """Whether the plugin is installed and enabled, and when it last wrote."""
    with _in_home(home) as root:
        folder = _plugin_folder(root)
        present = {name: (folder / name).read_bytes() for name in _installed(folder)}
        recordings = [file.stat() for file in (root / FOLDER).glob(PATTERN)]
        latest = max((recording.st_mtime for recording in recordings if recording.st_size), default=None)
        return RecorderStatus(
            home=root,
            plugin_folder=folder,
            installed=bool(present),
            up_to_date=present == _sources(),
            enabled=_is_enabled(root / "config.yaml"),
            recordings_folder=root / FOLDER,
            recordings=len(recordings),
            recorded_bytes=sum(recording.st_size for recording in recordings),
            last_event_at=None if latest is None else datetime.fromtimestamp(int(latest)).astimezone(),
        )


@contextmanager
def _in_home(home: HomePath) -> Iterator[Path]:
    root = own_home() if home is None else Path(home)
    try:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder; name a Hermes home")
        yield root
    except OSError as error:
        raise InputError(f"{error.filename or root}: {cause_of(error)}") from error


def _plugin_folder(home: Path) -> Path:
    return home / "plugins" / NAME


def _sources() -> dict[str, bytes]:
    entries = sorted(files("killtrace.recorder").iterdir(), key=lambda entry: entry.name)
    return {entry.name: entry.read_bytes() for entry in entries if entry.name.endswith((".py", ".yaml"))}


def _installed(folder: Path) -> list[str]:
    """Names come from the folder's listing, so an edited receipt cannot point outside it."""
    if not (folder / RECEIPT).is_file():
        return []
    listed = decode((folder / RECEIPT).read_bytes()).splitlines()
    return sorted(file.name for file in folder.iterdir() if file.name in listed and file.is_file())


def _remove(folder: Path) -> list[Path]:
    if not (folder / RECEIPT).is_file():
        return []
    installed = [folder / name for name in _installed(folder)]
    cache = folder / "__pycache__"
    compiled = [pyc for pyc in cache.glob("*.pyc") if folder / f"{pyc.name.partition('.')[0]}.py" in installed]
    for file in (*compiled, *installed, folder / RECEIPT):
        file.unlink(missing_ok=True)
    for emptied in (cache, folder):
        with suppress(OSError):
            emptied.rmdir()
    return installed


def _is_enabled(config: Path) -> bool:
    """As in Hermes: `disabled` wins, and a config that does not parse enables nothing."""
    try:
        plugins = parse_config(read_text(config) or "", config.name).values.get("plugins")
    except InputError:
        return False
    lists = plugins.items() if isinstance(plugins, dict) else ()
    listed_in = {key for key, names in lists if isinstance(names, list) and NAME in names}
    return "enabled" in listed_in and "disabled" not in listed_in
