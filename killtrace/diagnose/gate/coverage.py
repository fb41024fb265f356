"""Makes sure that the gate never passes on something that it did not judge."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from killtrace.diagnose.gate.results import Unjudged
from killtrace.diagnose.results import Skipped
from killtrace.errors import InputError
from killtrace.ingest.discovery import STDIN
from killtrace.ingest.reading import Input

_NO_CALL = "it shows no provider call"
_PROFILE = re.compile(r"(?:^|/)profiles/[^/]+$")
_RUN_FILE = re.compile(r"(?:(?:^|/)agent\.log|\.jsonl|\.ndjson)(?:\.gz)?$")
_EVIDENCE = re.compile(r"\.(?:log|txt|out|json|jsonl|ndjson|db)(?:\.[0-9]+)?(?:\.gz)?$")


class Coverage:
    def __init__(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        self._paths = [os.fspath(path) for path in paths]
        # An empty glob or an unset variable must not come to mean the user's own home, or the working folder.
        if not self._paths or not all(self._paths):
            raise InputError("no path to check; give a Hermes home, a log, a recording or a trace")
        self.root = _root(self._paths[0]) if len(self._paths) == 1 else ""
        """What a file's name is relative to."""
        self._judged: dict[str, Input] = {}
        self._idle: dict[str, Input] = {}

    def name(self, found: Input) -> str:
        if found.name:
            return self.root + found.name
        if len(self._paths) == 1:
            return _shown(self._paths[0])
        return found.prefix.rstrip("/") or (found.sources[0].name if found.sources else self._paths[0])

    def add(self, found: Input, judged: bool) -> None:
        (self._judged if judged else self._idle)[self.name(found)] = found

    def gaps(self, skipped: Sequence[Skipped]) -> tuple[list[Unjudged], list[Skipped]]:
        """What keeps the gate from passing, and the other files that belong to no judged input."""
        errors = {
            os.path.normpath(path): Unjudged(path=path, kind="unreadable", cause=one.cause)
            for one in skipped
            if _is_lost(one) and (path := self._path(one.file))
        }
        owned = {source.name for found in (*self._judged.values(), *self._idle.values()) for source in found.sources}
        strays = [one for one in skipped if one.file not in owned and not _is_lost(one)]
        # A profile that was never used is no fault, and neither is a note that quotes a config.
        homes = {_home(name) for name in self._judged}
        idle = {name: found for name, found in self._idle.items() if _home(name) not in homes}
        for path in (
            *(name for name, found in idle.items() if _is_of_a_run(found)),
            *(self._path(one.file) for one in strays if _RUN_FILE.search(one.file)),
            *self._idle_paths(),
        ):
            hint = "; to judge calls under a config, give it as --config" if path.endswith((".yaml", ".yml")) else ""
            errors.setdefault(os.path.normpath(path), Unjudged(path=path, kind="no-calls", cause=_NO_CALL + hint))
        others = [one.model_copy(update={"file": self._path(one.file)}) for one in strays]
        others += [Skipped(file=name, cause=_NO_CALL, unreadable=False) for name in idle]
        return list(errors.values()), [one for one in others if os.path.normpath(one.file) not in errors]

    def _path(self, file: str) -> str:
        return file if file in self._paths else self.root + file

    def _idle_paths(self) -> Iterator[str]:
        """Each path that was given must hold a file of an input that was judged."""
        if len(self._paths) == 1:
            yield from () if self._judged else map(_shown, self._paths)
            return
        files = {source.name for found in self._judged.values() for source in found.sources}
        spellings = {path for file in files for path in _spellings(file)}
        covered = spellings | {folder for file in spellings for folder in file.parents}
        for name in map(_shown, self._paths):
            if covered.isdisjoint(_spellings(name)):
                yield name


def _is_of_a_run(found: Input) -> bool:
    return found.home.path != Path() or any(source.form != "text" for source in found.sources)


def _is_lost(skipped: Skipped) -> bool:
    """Whether evidence may have gone unread. A screenshot among a job's artifacts is none."""
    return skipped.unreadable and (skipped.cause != "a binary file" or bool(_EVIDENCE.search(skipped.file)))


def _shown(given: str) -> str:
    return "stdin" if given == STDIN else given.rstrip("/\\") or given


def _home(name: str) -> str:
    return os.path.normpath(_PROFILE.sub("", name))


def _spellings(name: str) -> tuple[Path, Path]:
    return Path(name).absolute(), Path(os.path.realpath(name))


def _root(given: str) -> str:
    path = Path(given)
    folder = path if os.path.isdir(path.expanduser()) else path.parent if os.path.isfile(path.expanduser()) else Path()  # noqa: PTH112, PTH113
    return "" if folder == Path() else folder.as_posix().rstrip("/") + "/"
