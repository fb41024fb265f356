"""Where Hermes keeps its files."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

from killtrace.errors import InputError
from killtrace.home.files import read_text

_SIGNS = (
    "config.yaml",
    "state.db",
    "gateway_state.json",
    "active_profile",
    "cron/jobs.json",
    "cron/executions.db",
    "logs/agent.log",
    "logs/errors.log",
    "logs/gateway.log",
    "hermes-agent/hermes_cli",
)
_DOCKER_HOME = Path("/opt/data")


def own_home() -> Path:
    """The home that `hermes` would use in this shell. It may not exist."""
    if configured := os.environ.get("HERMES_HOME", "").strip():
        root = Path(configured).expanduser()
    else:
        windows = [Path(os.environ.get("LOCALAPPDATA", "")) / "hermes"] if sys.platform == "win32" else []
        defaults = [*windows, Path.home() / ".hermes", _DOCKER_HOME]
        root = next(filter(is_home, defaults), defaults[0])
    return active_profile(root) or root


def is_own(home: Path) -> bool:
    """Whether it is this shell's Hermes: its home, or another profile of that."""
    return root_of(Path(os.path.realpath(home))) == root_of(Path(os.path.realpath(own_home())))


def active_profile(root: Path) -> Path | None:
    with suppress(InputError):
        if active := (read_text(root / "active_profile") or "").strip():
            return next((profile for profile in profiles(root) if profile.name == active), None)
    return None


def is_home(path: Path) -> bool:
    return any(os.path.lexists(path / sign) for sign in _SIGNS)


def profiles(root: Path) -> list[Path]:
    """The homes under `<root>/profiles/`, by name."""
    return sorted(filter(is_home, root.glob("profiles/*")))


def root_of(home: Path) -> Path:
    """The folder that holds the installation, which a profile shares."""
    return home.parent.parent if home.parent.name == "profiles" else home
