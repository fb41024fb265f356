"""Reads config.yaml and .env into `Settings`."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from killtrace.errors import InputError
from killtrace.home.files import Problems, noting, read_text
from killtrace.timeouts import Settings
from killtrace.timeouts.documents import Document, parse_config, parse_env

_YAML_FENCE = r"(?ms)^ *(?:```|~~~) *(?:ya?ml)? *\r?\n(?=(?:#[^\n]*\n)*[a-z_]+:)(.*?)^ *(?:```|~~~)"
_PASTED_VARIABLE = re.compile(r"\s*(?:export )?HERMES_[A-Z_]+=\S*\s*(?:#.*)?$")
_ELIDED = r"(?m)^ *(?:\.\.\.|…) *(?=\r?$)"
_MASKED = r"(: +)\*\*[^\r\n]*"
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
            settings = Settings(parse_config(_unmasked(_required(config_path)), str(config_path)))
    if env_path:
        with noting(problems, str(env_path)):
            settings = replace(settings, env=parse_env(_required(env_path), str(env_path)))
    if problems:
        raise InputError("\n".join(f"{file}: {cause}" for file, cause in problems))
    return settings


def settings_from_text(text: str, file: str) -> Settings:
    """What a paste quotes: fenced YAML that is a Hermes config, and lines that set a variable of Hermes's."""
    variables = "\n".join(line.strip() if _PASTED_VARIABLE.match(line) else "" for line in text.split("\n"))
    settings = Settings(known=False)
    if variables.strip():
        settings = replace(settings, env=parse_env(variables, file, {}))
    quoted = ""
    for fence in re.finditer(_YAML_FENCE, text):
        # Blank lines keep each key at its line in the paste.
        more = quoted + "\n" * (text.count("\n", 0, fence.start(1)) - quoted.count("\n")) + _unmasked(fence[1])
        with suppress(InputError):
            config = parse_config(more, file)
            # A later block that repeats a section is another attempt at it, not more of the same file.
            if is_hermes_config(config) and not (quoted and config.duplicates):
                quoted, settings = more, replace(settings, config=config, known=True)
    return settings


def _unmasked(text: str) -> str:
    """People who share a config leave lines out and mask keys in ways that are not YAML."""
    return re.sub(_MASKED, r"\1masked", re.sub(_ELIDED, "", text))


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
    shared = str if absent_is_unset else _unmasked
    with noting(problems, f"{prefix}config.yaml"):
        text = read_text(folder / "config.yaml")
        if text is not None or absent_is_unset:
            settings = replace(settings, config=parse_config(shared(text or ""), f"{prefix}config.yaml"), known=True)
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
