"""The terminal that every text report is printed on."""

from __future__ import annotations

import io
import sys
from typing import TextIO

from rich.console import Console

MAX_WIDTH = 120


def console(file: TextIO | None = None) -> Console:
    """Markup, emoji codes and highlighting are off: a string from the input is only ever text."""
    if isinstance(stream := file or sys.stdout, io.TextIOWrapper):
        # A redirect on Windows, or an old locale, cannot encode every character.
        stream.reconfigure(errors="replace")
    terminal = Console(file=file, markup=False, emoji=False, highlight=False)
    terminal.width = min(terminal.width, MAX_WIDTH)
    return terminal
