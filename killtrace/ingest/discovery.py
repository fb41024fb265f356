"""Paths to groups of files that are judged together: a home, or loose files."""

from __future__ import annotations

import os
import posixpath
import re
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from killtrace.errors import InputError, cause_of
from killtrace.home import is_home, is_own, own_home, profiles
from killtrace.ingest.blocks import MAX_FILE_BYTES, PastLimit, Unreadable

STDIN = "-"
MAX_LOOSE_FILES = 20_000
_MAX_DEPTH = 6
_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_HOME_LOGS = ("logs/*", "logs/killtrace/*", "logs/gateways/*/*", "plugins/hermes_otel/live.db")
# Output of other programs, and files that hold no calls.
_OTHER_LOGS = re.compile(r"(?:mcp-stderr|update|install|bootstrap|subagent-timeout-)|.*\.(?:lock|pid)$|(?:lock|state)$")
_BESIDE_LOGS = re.compile(
    r".*\.(?:log|txt|out|jsonl|ndjson)(?:\.[0-9]+)?(?:\.gz)?$|.*(?:trace|otlp|span).*\.json(?:\.gz)?$|.*[a-z].*\.md$"
)
_READ_BY_HOME = {"config.yaml", "state.db", "gateway_state.json", "active_profile", "cron", "auth.json", "profiles"}
_NEVER_ENTERED = {"node_modules", "venv", "__pycache__", "__MACOSX", "sessions", "skills", "memories", "hermes-agent"}


class File(NamedTuple):
    name: str
    """As reports show it."""
    path: Path


@dataclass
class Group:
    home: Path | None = None
    prefix: str = ""
    """What to put before a name that is relative to the home."""
    own: bool = False
    whole: bool = False
    """The home was given, not only some of its logs."""
    files: list[File] = field(default_factory=list)

    @property
    def name(self) -> str:
        if self.home:
            return self.prefix.replace("../", "").rstrip("/")
        return self.files[0].name if len(self.files) == 1 else posixpath.dirname(self.files[0].name)


@dataclass
class Discovery:
    """Archives are unpacked into temporary folders, which `stack` removes."""

    stack: ExitStack
    separately: bool = False
    groups: dict[object, Group] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)
    _unpacked: list[Path] = field(default_factory=list)

    def add(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        if not paths:
            home = own_home()
            if not is_home(home):
                raise InputError(f"no Hermes home at {home}; give the path of a home or a log, or set HERMES_HOME")
            self._home(home, "", own=True)
        for given in (os.fspath(path) for path in paths):
            try:
                self._given(given, alone=len(paths) == 1)
            except (OSError, ValueError) as error:
                self.skipped.append((given, cause_of(error)))
        self._spell_names()
        homes = [group for group in self.groups.values() if group.home and group.prefix.count("profiles/") == 0]
        if len(homes) == 1 and not self.separately:
            # A trace or paste given with one home is most likely of the same runs, which must count once.
            homes[0].files += self.groups.pop(False, Group()).files

    def _spell_names(self) -> None:
        """A file's name need not be valid text."""

        def spelt(name: str) -> str:
            return name.encode(errors="replace").decode()

        self.skipped = [(spelt(name), cause) for name, cause in self.skipped]
        for group in self.groups.values():
            group.prefix, group.files = spelt(group.prefix), [File(spelt(one.name), one.path) for one in group.files]

    def _given(self, given: str, alone: bool) -> None:
        path = Path(given).expanduser()
        if given == STDIN:
            self._pipe(sys.stdin.buffer, "stdin")
        elif path.stat() and path.is_dir():
            self._folder(path, "" if alone else given.rstrip("/\\") + "/", 0)
        elif path.is_file():
            self._file(File(path.name if alone else given, path), _home_of(path.absolute().parent))
        elif path.is_fifo():
            with path.open("rb") as pipe:
                self._pipe(pipe, given)
        else:
            self.skipped.append((given, "not a file, folder or pipe"))

    def _folder(self, folder: Path, prefix: str, depth: int) -> None:
        if not self._first_visit(folder):
            return
        if is_home(folder):
            self._home(folder, prefix, own=is_own(folder))
            return
        home = _home_of(folder.absolute())
        for entry in self._entries(folder, prefix):
            if not os.path.isdir(entry):  # noqa: PTH112 - Path.is_dir raises where there is no permission
                if not (home and _OTHER_LOGS.match(entry.name)):
                    self._found(entry, prefix + entry.name, home)
            elif depth >= _MAX_DEPTH:
                self.skipped.append((prefix + entry.name, f"more than {_MAX_DEPTH} folders deep"))
            elif entry.name not in _NEVER_ENTERED:
                self._folder(entry, f"{prefix}{entry.name}/", depth + 1)

    def _home(self, home: Path, prefix: str, own: bool) -> None:
        group = self.groups.setdefault(os.path.realpath(home), Group(home))
        group.prefix, group.own, group.whole = prefix, own, True
        self._entries(home / "logs", prefix + "logs/")
        logs = [
            path for pattern in _HOME_LOGS for path in sorted(home.glob(pattern)) if not _OTHER_LOGS.match(path.name)
        ]
        # A folder that only holds a config beside some pastes is no home of Hermes's making: any file may be evidence.
        made_by_hermes = any(os.path.lexists(home / name) for name in ("logs/agent.log", "state.db", "sessions"))
        for entry in self._entries(home, prefix):
            if entry.name not in _READ_BY_HOME and (not made_by_hermes or _BESIDE_LOGS.match(entry.name)):
                logs.append(entry)
        for path in logs:
            if not os.path.isdir(path) and not path.name.startswith("."):  # noqa: PTH112
                self._found(path, prefix + path.relative_to(home).as_posix(), home)
        for profile in profiles(home):
            if self._first_visit(profile):
                self._home(profile, f"{prefix}profiles/{profile.name}/", own)

    def _entries(self, folder: Path, prefix: str) -> list[Path]:
        try:
            return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.skipped.append((prefix or str(folder), cause_of(error)))
            return []

    def _found(self, path: Path, name: str, home: Path | None) -> None:
        if len(self._seen) > MAX_LOOSE_FILES:
            raise InputError(f"more than {MAX_LOOSE_FILES:,} files and folders; give the home or the logs themselves")
        try:
            if path.stat() and path.is_file():
                self._file(File(name, path), home)
            else:
                self.skipped.append((name, "not a regular file"))
        except OSError as error:
            self.skipped.append((name, cause_of(error)))

    def _file(self, file: File, home: Path | None) -> None:
        if not self._first_visit(file.path):
            return
        with file.path.open("rb") as stream:
            packed = _is_archive(file.name, stream.read(512))
        if packed:
            self._archive(file.path, file.name)
            return
        apart = self.separately and (file.path.parent if _is_rotation(file.path) else file.path)
        group = self.groups.setdefault(os.path.realpath(home) if home else apart, Group(home))
        if home and not group.whole:
            inside = file.path.absolute().relative_to(home).as_posix()
            group.own = is_own(home)
            climbs = inside.count("/") - file.name.count("/")
            group.prefix = file.name.removesuffix(inside) if file.name.endswith(inside) else "../" * climbs
        group.files.append(file)

    def _pipe(self, stream: IO[bytes], name: str) -> None:
        """Copied first: a pipe can be read only once, and a zip's index is at its end."""
        copy = self._scratch() / "piped"
        with copy.open("wb") as target:
            while chunk := stream.read(1 << 20):
                target.write(chunk)
                if target.tell() > MAX_FILE_BYTES:
                    raise InputError(f"{name}: larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        self._file(File(name, copy), None)

    def _archive(self, path: Path, name: str) -> None:
        from killtrace.ingest.archives import unpack

        if any(folder in path.parents for folder in self._unpacked):
            self.skipped.append((name, "an archive inside an archive"))
            return
        target = self._scratch()
        self._unpacked.append(target)
        try:
            unpack(path, target, lambda member, cause: self.skipped.append((f"{name}/{member}", cause)))
        except Unreadable as error:
            self.skipped.append((name, str(error)))
            if isinstance(error, PastLimit):
                return
        # `zip -r home.zip ~/.hermes` stores the home under a hidden name, which a walk would pass over.
        for hidden in sorted(target.rglob(".hermes*")):
            if hidden.is_dir():
                self._folder(hidden, f"{name}/{hidden.name}/", 0)
        self._folder(target, f"{name}/", 0)

    def _scratch(self) -> Path:
        return Path(
            self.stack.enter_context(tempfile.TemporaryDirectory(prefix="killtrace-", ignore_cleanup_errors=True))
        )

    def _first_visit(self, path: Path) -> bool:
        real = os.path.realpath(path)
        first = real not in self._seen
        self._seen.add(real)
        return first


def _home_of(folder: Path) -> Path | None:
    """The home, if this is its `logs/` or the recorder's folder inside that."""
    logs = folder.parent if folder.name == "killtrace" else folder
    return logs.parent if logs.name == "logs" and is_home(logs.parent) else None


def _is_archive(name: str, head: bytes) -> bool:
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    return is_zip or head[257:262] == b"ustar" or name.lower().endswith(_TAR_SUFFIXES)


def _is_rotation(path: Path) -> bool:
    """One of several files that Hermes or the recorder wrote as one log."""
    return bool(re.match(r"(?:agent|errors|gateway|gui)\.log|recording-[0-9]", path.name))
