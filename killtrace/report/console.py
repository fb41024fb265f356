"""The terminal that every text report is printed on."""

from __future__ import annotations

from typing import TextIO

from rich.console import Console

MAX_WIDTH = 120


def console(file: TextIO | None = None) -> Console:
    """Markup, emoji codes and highlighting are off: a string from the input is only ever text."""
    terminal = Console(file=file, markup=False, emoji=False, highlight=False)
    terminal.width = min(terminal.width, MAX_WIDTH)
    return terminal
