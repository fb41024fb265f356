"""Reads a home's small files."""

from __future__ import annotations

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from killtrace.errors import InputError, cause_of
from killtrace.text import decode

MAX_BYTES = 16 * 2**20
Problems = list[tuple[str, str]]
"""Files that could not be used, each with the cause."""


def read_text(path: Path) -> str | None:
    """None if there is no such file. The InputError for any other failure holds only the cause."""
    try:
        status = path.stat()
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise InputError("not a regular file")
        if status.st_size > MAX_BYTES:
            raise InputError(f"larger than {MAX_BYTES // 2**20} MB")
        return decode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(cause_of(error)) from error


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return None if text is None else json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON at line {error.lineno}") from None
    except (RecursionError, ValueError):
        raise InputError("not valid JSON: nested too deeply, or a number is too long") from None


@contextmanager
def noting(problems: Problems, file: str) -> Iterator[None]:
    """Records a failure to read one file, so that the rest of the home is still used."""
    try:
        yield
    except InputError as error:
        problems.append((file, str(error)))
