"""Unpacks the parts of a zip or tar that a diagnosis needs."""

from __future__ import annotations

import lzma
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from killtrace.errors import cause_of
from killtrace.ingest.blocks import MAX_EXPANSION, MAX_FILE_BYTES, READ_ERRORS, PastLimit, Unreadable, most_expanded

MAX_MEMBERS = 500_000
# The bulk of a home, and its private conversations.
_UNNEEDED = re.compile(
    r"(?:^|/)(?:sessions|skills|memories|node_modules|\.?venv|\.git|__MACOSX|\w*cache|cron/output)/"
    r"|(?:^|/)hermes-agent/(?!hermes_cli/__init__\.py|install-stamp\.json|agent/reasoning_timeouts\.py)"
)
_DAMAGE = (
    *READ_ERRORS,
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    RuntimeError,
    ValueError,
    NotImplementedError,
)

Member = tuple[str, int, Callable[[], IO[bytes] | None] | None]


def unpack(archive: Path, target: Path, skip: Callable[[str, str], None]) -> None:
    """Writes regular files only, and only under `target`."""
    try:
        allowance = min(MAX_FILE_BYTES, most_expanded(archive.stat().st_size))
        for number, (name, size, opener) in enumerate(_members(archive)):
            allowance -= size
            if allowance < 0 or number >= MAX_MEMBERS:
                raise PastLimit(
                    f"past the limits for an archive: {MAX_EXPANSION} times its size, "
                    f"{MAX_FILE_BYTES >> 30} GiB, {MAX_MEMBERS:,} files"
                )
            path = PurePosixPath(name.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or ":" in "".join(path.parts[:1]):
                skip(name, "names a path outside the archive")
            elif opener and not _UNNEEDED.search(str(path)) and (member := opener()):
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                with member, (target / path).open("wb") as copy:
                    # Both libraries stop at the size that the member declares.
                    shutil.copyfileobj(member, copy)
    except _DAMAGE as error:
        raise Unreadable(
            f"damaged archive: {cause_of(error).splitlines()[0] if str(error) else 'cut short'}"
        ) from error


def _members(archive: Path) -> Iterator[Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                yield entry.filename, entry.file_size, None if entry.is_dir() else partial(zipped.open, entry)
    else:
        with tarfile.open(archive) as tar:
            for item in tar:
                yield item.name, item.size, partial(tar.extractfile, item) if item.isreg() else None
