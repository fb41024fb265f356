"""An event as a line of evidence, rebuilt from its checked fields so that no free text is quoted."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache

from killtrace.clock import stamp
from killtrace.diagnose.results import Evidence
from killtrace.events import Channel, Event
from killtrace.ingest.catalogue import PLACEHOLDER
from killtrace.ingest.reading import Input
from killtrace.text import inert

_RAW_CHARS = 2000
_STRUCTURED = (
    "[ {killer}][ model={model}][ tool={tool}][ error_type={error_type}][ HTTP {status}][ ({cause})]"
    "[ after {seconds}s][ (threshold {threshold}s)]"
)


def cite(event: Event, found: Input, raw: bool) -> Evidence:
    text = inert(event.text[:_RAW_CHARS]) if raw and event.text else describe(event, found)
    return Evidence(file=found.sources[event.source].name, line=event.line, time=stamp(event.t), text=text)


def describe(event: Event, found: Input) -> str:
    if event.channel in (Channel.TRACE, Channel.RECORDING):
        template = event.rule.replace(".", ": ").replace("_", " ") + _STRUCTURED
        # Only a recorded kill names its killer; any other line's is our reading of its error.
        event = event if event.rule == "recording.kill" else replace(event, killer=None)
    else:
        template = found.catalogue.messages[event.rule].shows
    pieces = []
    for text, names, optional in _parts(template):
        values = [getattr(event, name) for name in names]
        if not (optional and None in values):
            pieces.append(text.format(*map(_spell, names, values)))
    return "".join(pieces)


@cache
def _parts(template: str) -> list[tuple[str, list[str], bool]]:
    """A part in square brackets is left out unless all of its fields are known."""
    parts = re.split(r"\[([^\]]*)\]", template)
    literal = (re.sub(r"[{}]", r"\g<0>\g<0>", PLACEHOLDER.sub("\0", part)).replace("\0", "{}") for part in parts)
    return [
        (text, PLACEHOLDER.findall(part), bool(index % 2))
        for index, (text, part) in enumerate(zip(literal, parts, strict=True))
    ]


def _spell(name: str, value: object) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):.10g}"
    return "?" if value is None else f"{value:,}" if name == "tokens" else str(value)
