"""Which Hermes a home runs, and that Hermes's own floor table. Its source is parsed, never imported."""

from __future__ import annotations

import ast
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from killtrace.errors import InputError
from killtrace.home.files import Problems, noting, read_json, read_text
from killtrace.home.locate import root_of
from killtrace.timeouts import Behaviour, Release, Settings

_SYSTEM_CHECKOUTS = (Path("/usr/local/lib/hermes-agent"), Path("/opt/hermes"))
_SITE_PACKAGES = ("*venv/lib/python*/site-packages", "*venv/Lib/site-packages")
_VERSION_LINE = r"""(?m)^__version__\s*=\s*["']([^"']+)"""
_FLOORS_FILE, _FLOORS_NAME = "agent/reasoning_timeouts.py", "_REASONING_STALE_TIMEOUT_FLOORS"


class Evidence(NamedTuple):
    release: Release
    source: str
    exact: bool


class Installation(NamedTuple):
    folder: Path
    release: Release


def find_installation(home: Path, *, own: bool) -> Installation | None:
    root = root_of(home)
    checkouts = [root / "hermes-agent", *(_SYSTEM_CHECKOUTS if own else ())]
    for checkout in checkouts:
        bases = [checkout, root] if os.path.lexists(checkout) else [root]
        folders = [*bases[:-1], *(f for base in bases for pattern in _SITE_PACKAGES for f in base.glob(pattern))]
        if release := next((release for folder in folders for release in _releases_in(folder)), None):
            with_source = (folder for folder in folders if os.path.lexists(folder / "hermes_cli"))
            return Installation(next(with_source, checkout), release)
    return None


def detect_release(
    home: Path, installation: Installation | None, settings: Settings, behaviour: Behaviour, problems: Problems
) -> Evidence | None:
    if release := _json_release(home / "gateway_state.json", "code_version"):
        return Evidence(release, "gateway_state.json", True)
    if installation:
        return Evidence(installation.release, "the installed Hermes", True)
    # Each of these stays behind after an upgrade, so the highest is nearest the truth.
    bounds = [
        (_json_release(home / ".update_check", "ver"), ".update_check"),
        (
            _first_with(behaviour, "config_version", settings.config.values.get("_config_version")),
            "_config_version in config.yaml",
        ),
    ]
    if not any(release and release >= behaviour.releases[-1] for release, _ in bounds):
        version = _schema_version(home, problems)
        bounds.append((_first_with(behaviour, "schema_version", version), "the schema of state.db"))
    found = [Evidence(release, source, False) for release, source in bounds if release]
    return max(found, key=lambda evidence: evidence.release, default=None)


def installed_floors(installation: Installation, problems: Problems) -> dict[str, float]:
    """Empty where the release has no table, or it cannot be understood."""
    with noting(problems, f"{installation.folder.name}/{_FLOORS_FILE}"):
        if source := read_text(installation.folder / _FLOORS_FILE):
            return _parse_floors(source)
    return {}


def _parse_floors(source: str) -> dict[str, float]:
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError, OverflowError):
        for node in ast.parse(source).body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                    if name == _FLOORS_NAME:
                        return _floors_in(ast.literal_eval(value))
    raise InputError("its floor table is in a form that killtrace does not know, so the built-in one is used")


def _floors_in(table: Any) -> dict[str, float]:
    # Earlier releases list (name, seconds) pairs; later ones map seconds to names.
    pairs = [(name, s) for s, names in table.items() for name in names] if isinstance(table, dict) else table
    floors = {name: float(seconds) for name, seconds in pairs}
    if not all(isinstance(name, str) and name[1:] and 0 < seconds < math.inf for name, seconds in floors.items()):
        raise ValueError("not names and seconds")
    return floors


def _releases_in(folder: Path) -> Iterator[Release]:
    texts = []
    with suppress(InputError):
        texts = re.findall(_VERSION_LINE, read_text(folder / "hermes_cli/__init__.py") or "")
    stamped = _json_release(folder / "install-stamp.json", "baseVersion")
    packaged = (_release(path.stem.rpartition("-")[2]) for path in folder.glob("hermes_agent*.dist-info"))
    yield from filter(None, (*map(_release, texts), stamped, *packaged))


def _json_release(path: Path, key: str) -> Release | None:
    with suppress(InputError):
        data = read_json(path)
        return _release(data.get(key)) if isinstance(data, dict) else None
    return None


def _release(text: object) -> Release | None:
    with suppress(InputError):
        release = Release.parse(str(text))
        # An unstamped checkout calls itself 0.0.0.
        return release if any(release.number) else None
    return None


def _schema_version(home: Path, problems: Problems) -> object:
    if os.path.lexists(path := home / "state.db"):
        from killtrace.home import database  # sqlite3 is slow to import, and seldom needed

        with noting(problems, "state.db"):
            if "version" in database.columns(path, "schema_version"):
                return database.query(path, "SELECT max(version) AS version FROM schema_version")[0]["version"]
    return None


def _first_with(behaviour: Behaviour, name: str, version: object) -> Release | None:
    """The earliest release that writes this version, or the highest known one below it."""
    if not isinstance(version, int):
        return None
    versions = {release: getattr(behaviour.rules(release), name) for release in behaviour.releases}
    reached = max((value for value in versions.values() if value <= version), default=None)
    return next((release for release, value in versions.items() if value == reached), None)
