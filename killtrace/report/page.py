"""Lines of inert text, wrapped to the terminal's width under hanging heads."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from killtrace.text import inert
from killtrace.timeouts import ConfigWarning

if TYPE_CHECKING:
    from killtrace.timeouts import Fix

SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "dim"}
_VALUE_WIDTH = 9
# Keeps a number with its unit when a line wraps.
_UNIT_GAP = re.compile(r"(?<=\d) (?=(s|min|h|kills?|tokens)\b)|(?<=→) ")
_DIFF_STYLES = {"+ ": "green", "- ": "red"}


class Page:
    def __init__(self, width: int, name_width: int = 11) -> None:
        self.width, self.name_width = width, name_width
        self.lines: list[Text] = []

    def gap(self) -> None:
        self.lines.append(Text())

    def add(self, text: str, style: str = "", *, head: str = "", hang: int = 0) -> None:
        """A long key overflows whole, so that it can be copied."""
        wrapped = textwrap.wrap(
            _UNIT_GAP.sub("\xa0", inert(text)),
            max(self.width, len(head) + 20),
            initial_indent=inert(head),
            subsequent_indent=" " * (hang or len(head)),
            break_long_words=False,
            break_on_hyphens=False,
        )
        self.lines += [Text(line.replace("\xa0", " "), style) for line in wrapped]

    def row(self, name: str, text: str, style: str = "", *, value: str | None = None) -> None:
        self.add(text, style, head=f"  {name:<{self.name_width}}" + (f"{value:<{_VALUE_WIDTH - 1}} " if value else ""))

    def print(self, terminal: Console) -> None:
        terminal.print(Text("\n").join(self.lines), soft_wrap=True)


def add_warnings(page: Page, warnings: Iterable[ConfigWarning], word: str) -> None:
    for warning in warnings:
        page.gap()
        place = ":".join(str(part) for part in (warning.file, warning.line) if part)
        page.add(f"{word}[{warning.kind}] {place}", "bold red" if warning.kind == "fatal" else "bold yellow")
        page.add(warning.sentence, head="  ")


def add_fix(page: Page, fix: Fix) -> None:
    """The diff is never wrapped, since YAML would not survive that."""
    for line in fix.diff.splitlines():
        page.lines.append(Text(" " * (2 + page.name_width) + inert(line), _DIFF_STYLES.get(line[:2], "dim")))
    page.row("", " ".join([fix.summary, *fix.notes]))
