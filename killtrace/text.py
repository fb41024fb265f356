"""Text on its way in and out: decoding, making it inert, and wording numbers, places, lists and hints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import webencodings

# C0 and C1 controls, line separators, bidirectional overrides, lone surrogates and XML's two non-characters.
_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
# GitHub obeys a line that starts with `::` and, like Azure, `##[` anywhere. It ignores invisible characters in them.
_CI_COMMAND = r"(?<!\S):(?=:)|#(?=#(?:vso)?\[)"


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 with a byte order mark; bad bytes are replaced."""
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


def inert(text: str) -> str:
    """One line of text that cannot steer a terminal, a CI runner or an XML parser."""
    text = text if text.isprintable() else re.sub(_CONTROLS, "\ufffd", text)
    return re.sub(_CI_COMMAND, r"\g<0> ", text) if "::" in text or "##" in text else text


def seconds(value: float) -> str:
    """A limit as it is configured: `180 s`, `75.5 s`."""
    return f"{round(value, 1):.10g} s"


def duration(value: float) -> str:
    """A length of time as people say it: `241 s`, `44 min`, `6 h 10 min`."""
    if value < 1000:
        return seconds(round(value, 1 if value < 10 else 0))
    hours, minutes = divmod(round(value / 60), 60)
    if hours >= 72:
        return f"{round(hours / 24)} days"
    return " ".join(f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min")) if amount)


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def located(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file


def first_few(names: Sequence[str], most: int) -> str:
    """`a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def closest(word: str, known: Iterable[str], likeness: float) -> list[str]:
    """At most one."""
    from difflib import get_close_matches

    return get_close_matches(word, list(known), n=1, cutoff=likeness)


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint to append to a message about a misspelt name; empty when nothing is near."""
    return "".join(f" (did you mean {match}?)" for match in closest(word, known, 0.5))
