"""`killtrace timeline` for the terminal."""

from __future__ import annotations

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from killtrace.diagnose.drawing.results import Bar, RunTimeline, Waterfall
from killtrace.diagnose.problems import problems
from killtrace.report import waterfall as words
from killtrace.report.page import SEVERITY_STYLES, Page
from killtrace.report.waterfall import Scale
from killtrace.report.words import files_skipped
from killtrace.text import inert, seconds

_TONES = {"killed": "red", "waiting": "cyan", "answered": "green", "other": "dim"}
_STROKES = {"attempt": "━", "side-call": "━", "tool": "─", "back-off": "·", "gap": "·", "fold": "═"}
_MARKS = {"budget-80": "┊", "budget": "┃"}
_DEADLINE, _KILL, _OPEN, _INFERRED = "│", "✗", ">", "~"
_KEY = {
    "━": "attempt",
    "─": "tool",
    "═": "folded (--all opens it)",
    "·": "back-off or gap",
    _INFERRED: "inferred start",
    _DEADLINE: "deadline if silent",
    "┊": "80% of the budget",
    "┃": "budget",
}
_NARROWEST_TRACK, _WIDEST_LABEL, _TICK_WIDTH, _MOST_PROBLEMS = 12, 18, 8, 6


def print_timeline(terminal: Console, timeline: RunTimeline) -> None:
    page = Page(terminal.width, name_width=8)
    if run := timeline.run:
        page.add(words.title(run), "bold")
        page.add(words.subtitle(run))
        page.gap()
        _waterfall(page, run)
        _findings(page, timeline)
        _other_runs(page, timeline)
    else:
        page.add("There is no run to draw.")
    unread = [text for text, unreadable in files_skipped(timeline.skipped) if unreadable]
    if timeline.notes or unread:
        page.gap()
    for note in timeline.notes:
        page.add(note, head="note: ")
    for text in unread:
        page.add(text, "red", head="not read: ")
    page.print(terminal)


def _waterfall(page: Page, run: Waterfall) -> None:
    drawn = _table(page, run) if run.bars else set()
    key = [f"{sign} {meaning}" for sign, meaning in _KEY.items() if sign in drawn]
    limits = words.limits(run)
    if key or limits:
        page.gap()
    if key:
        page.row("key", "  ".join(entry.replace(" ", "\xa0") for entry in key), "dim")
    if limits:
        page.row("limits", limits, "dim")
    for caveat in words.caveats(run):
        page.add(caveat, "dim", head="  ")


def _table(page: Page, run: Waterfall) -> set[str]:
    """Returns the signs that it used."""
    cells = [_cells(bar) for bar in run.bars]
    heads = ("start" if any(row[0] for row in cells) else "", "", "took", "limit" if words.limits(run) else "", "")
    widths = [max(map(cell_len, column)) for column in zip(heads, *cells, strict=True)]
    scale = Scale.of(run)
    width = max(page.width - sum(size + 1 for size in widths if size) - 2, _NARROWEST_TRACK)

    def line(row: tuple[str, ...], track: Text, style: str) -> None:
        start, label, took, limit, result = row
        before = f"{start:>{widths[0]}} " * bool(widths[0]) + label + " " * (widths[1] - cell_len(label) + 1)
        after = f" {took:>{widths[2]}}" + f" {limit:>{widths[3]}}" * bool(widths[3])
        text = Text.assemble(" ", before, track, after, " ", (result, style), style="" if style else "dim")
        text.rstrip()
        page.lines.append(text)

    line(heads, Text(_ruler(scale, width) if run.seconds else " " * width), "")
    drawn = {_INFERRED} if any(bar.start_inferred for bar in run.bars) else set()
    for (bar, route), row in zip(words.rows(run), cells, strict=True):
        if route:
            page.add(route, "dim", head=" " * (1 + widths[0] + bool(widths[0])) + "→ ")
        track = _track(bar, run, scale, width)
        drawn |= set(track.plain)
        line(row, track, _TONES[words.tone(bar)])
    return drawn


def _cells(bar: Bar) -> tuple[str, ...]:
    label = Text(inert(words.label(bar)))
    label.truncate(_WIDEST_LABEL, overflow="ellipsis")
    limit = seconds(bar.deadline.limit_s) if bar.deadline else ""
    return words.start(bar), label.plain, words.took(bar), limit, inert(words.result(bar))


def _ruler(scale: Scale, width: int) -> str:
    ruler = ""
    for share, label in scale.ticks(width / _TICK_WIDTH):
        column = round(share * (width - 1))
        if column + len(label) <= width and (not ruler or column > len(ruler)):
            ruler = ruler.ljust(column) + label
    return ruler.ljust(width)


def _track(bar: Bar, run: Waterfall, scale: Scale, width: int) -> Text:
    def column(offset: float) -> int:
        return round(scale.share(offset) * (width - 1))

    style = _TONES[words.tone(bar)]
    first, last = column(bar.offset_s), column(bar.offset_s + (bar.seconds or 0))
    signs = dict.fromkeys(range(first, last + 1), (_STROKES[bar.kind], style))
    if bar.start_inferred and last > first + 1:
        signs[first] = _INFERRED, style
    lines = [(mark.offset_s, _MARKS[mark.kind], "yellow") for mark in run.marks]
    lines += [(bar.deadline.offset_s, _DEADLINE, "bold")] if bar.deadline else []
    for offset, sign, colour in lines:
        # A bar of one cell would vanish under a line.
        if scale.shows(offset) and not first == last == column(offset):
            signs[column(offset)] = sign, colour
    if bar.killer or bar.kind == "side-call":
        signs[last] = _KILL, "bold red"
    elif bar.outcome in ("open", "hung"):
        signs[last] = _OPEN, style
    return Text.assemble(*(signs.get(index, " ") for index in range(width)))


def _findings(page: Page, timeline: RunTimeline) -> None:
    found = problems(timeline.findings)
    if found:
        page.gap()
    for problem in found[:_MOST_PROBLEMS]:
        incidents = f" {problem.when}:" if problem.incidents > 1 else ""
        first = len(page.lines)
        page.add(f"{problem.label}{incidents} {problem.example.summary}", hang=2)
        page.lines[first].stylize(SEVERITY_STYLES[problem.example.severity], 0, len(problem.label))
    if found:
        more = f"and {len(found) - _MOST_PROBLEMS:,} more. " if found[_MOST_PROBLEMS:] else ""
        page.add(f"{more}For the evidence and the fix, run `killtrace analyze` on the same input.", "dim")


def _other_runs(page: Page, timeline: RunTimeline) -> None:
    if timeline.runs < 2:
        return
    page.gap()
    troubled = f"{timeline.troubled_runs:,}" if timeline.troubled_runs else "none"
    page.add(f"Run {timeline.number:,} of {timeline.runs:,}; {troubled} with a finding.", "dim")
    for other in timeline.next_runs:
        verdicts = f": {', '.join(other.verdicts)}" if other.verdicts else ""
        page.add(words.title(other) + verdicts, "dim", head=f"  --run {other.number}  ")
