"""Reads config.yaml and .env into `Settings`."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from killtrace.errors import InputError
from killtrace.home.files import Problems, noting, read_text
from killtrace.timeouts import Settings
from killtrace.timeouts.documents import Document, parse_config, parse_env

_SECTIONS = {
    "model",
    "providers",
    "custom_providers",
    "fallback_providers",
    "fallback_model",
    "agent",
    "delegation",
    "cron",
}


def read_settings(config_path: Path | None, env_path: Path | None) -> Settings:
    """Files that the user named, so that one that cannot be used raises InputError.

    The settings hold for any release: the resolver applies the differences in how releases read them.
    """
    problems: Problems = []
    settings = Settings.unknown()
    if config_path:
        with noting(problems, str(config_path)):
            settings = Settings(parse_config(_required(config_path), str(config_path)))
    if env_path:
        with noting(problems, str(env_path)):
            settings = replace(settings, env=parse_env(_required(env_path), str(env_path)))
    if problems:
        raise InputError("\n".join(f"{file}: {cause}" for file, cause in problems))
    return settings


def settings_from_text(text: str, file: str, first_line: int) -> Settings | None:
    """A config quoted in another file, or None if the text is not a Hermes config."""
    try:
        config = parse_config(text, file, first_line)
    except InputError:
        return None
    return Settings(config) if is_hermes_config(config) else None


def is_hermes_config(config: Document) -> bool:
    # A flat `model: x` is as likely to be a row of `hermes dump`, or prose.
    return any(isinstance(config.values.get(section), dict | list) for section in _SECTIONS)


def home_settings(home: Path, problems: Problems, *, own: bool) -> Settings:
    shell = dict(os.environ) if own else {}
    settings = _read_folder(home, "", shell, problems, absent_is_unset=own)
    if not settings.known or settings.config.duplicates:
        settings = replace(settings, last_good=_last_good(home))
    if own:
        folder = Path(shell.get("HERMES_MANAGED_DIR") or "/etc/hermes")
        managed = _read_folder(folder, f"{folder}{os.sep}", shell, problems, absent_is_unset=True)
        settings = replace(settings, managed=managed if managed.config.values or managed.env.values else None)
    return settings


def _read_folder(
    folder: Path, prefix: str, shell: dict[str, str], problems: Problems, *, absent_is_unset: bool
) -> Settings:
    settings = Settings(known=False, shell=shell)
    with noting(problems, f"{prefix}config.yaml"):
        text = read_text(folder / "config.yaml")
        if text is not None or absent_is_unset:
            settings = replace(settings, config=parse_config(text or "", f"{prefix}config.yaml"), known=True)
    with noting(problems, f"{prefix}.env"):
        return replace(settings, env=parse_env(read_text(folder / ".env") or "", f"{prefix}.env", shell))
    return settings


def hermes_can_decode(config_path: Path) -> bool:
    """killtrace reads UTF-16 and replaces bad bytes; Hermes reads a config only as UTF-8."""
    try:
        config_path.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        return isinstance(error, OSError)
    return True


def _last_good(home: Path) -> Document | None:
    if newest := max(home.glob("backups/config/config.yaml.good.*"), default=None):
        with suppress(InputError):
            return parse_config(read_text(newest) or "", newest.relative_to(home).as_posix())
    return None


def _required(path: Path) -> str:
    if (text := read_text(path)) is None:
        raise InputError("no such file")
    return text
