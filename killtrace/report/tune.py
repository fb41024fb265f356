"""`killtrace tune` for the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from killtrace.diagnose.tuning.replay import Casualty
from killtrace.diagnose.tuning.results import Action, Effect, HomeTuning, Route, RouteChange, Tightest, Tuning, WhatIf
from killtrace.report import words
from killtrace.report.page import Page, add_fix, add_warnings
from killtrace.text import count, duration, first_few, inert, located, seconds

_ACTIONS: dict[Action, tuple[str, str]] = {
    "wait-longer": ("wait longer", "bold yellow"),
    "give-up-sooner": ("give up sooner", "bold yellow"),
    "leave-it": ("leave it", "bold green"),
    "too-few-calls": ("too few calls", "bold"),
}
_MOST_ROUTES, _MOST_CASUALTIES, _MOST_NOTES = 20, 5, 6
_NOTHING = "-"


def print_tuning(terminal: Console, tuning: Tuning) -> None:
    page = Page(terminal.width)
    for home in tuning.homes:
        _home(page, home)
        page.gap()
    page.lines.pop()
    add_warnings(page, tuning.config_warnings, "config")
    page.gap()
    for note in list(dict.fromkeys(note for home in tuning.homes for note in home.notes))[:_MOST_NOTES]:
        page.add(note, head="note: ")
    for summary in (home.input for home in tuning.homes[:_MOST_NOTES]):
        hint = "" if summary.hermes_version else "; --ran-on sets it"
        name = f"{summary.home}: " if summary.home else ""
        page.add(f"{name}{words.release(summary)}, from {summary.hermes_version_source}{hint}", "dim", head="release: ")
    for skipped in tuning.skipped:
        if skipped.unreadable:
            page.add(f"{skipped.file}: {skipped.cause}", "red", head="not read: ")
    page.print(terminal)


def _home(page: Page, home: HomeTuning) -> None:
    routes = home.routes
    kills, lost = sum(route.kills for route in routes), sum(route.time_lost_s for route in routes)
    headline = (
        home.input.home,
        words.release(home.input),
        count(sum(route.calls for route in routes), "completed call"),
        count(kills, "kill") + (f", {duration(lost)} lost" if lost else ""),
    )
    page.add(" · ".join(filter(None, headline)), "bold")
    page.gap()
    if not routes:
        page.add("Cannot tell: the input shows no call that completed, was killed or hung.")
        return
    heads = ("calls", "median", "p95", "longest", "limit", "headroom", "kills", "lost")
    _table(page, heads, [(_name(route), _cells(route)) for route in routes])
    if home.what_if:
        _what_if(page, home.what_if, routes)
    if not (home.what_if and home.what_if.differs_from_today):
        _advice(page, home)


def _name(route: Route | RouteChange) -> str:
    return (route.model or "unknown model") + (f" on {route.provider}" if route.provider else "")


def _cells(route: Route) -> tuple[str, ...]:
    return (
        f"{route.calls:,}",
        *(_NOTHING if value is None else duration(value) for value in (route.p50_s, route.p95_s, route.max_s)),
        _limit(route.tightest, used=bool(route.calls or route.hangs)),
        _headroom(route.tightest) if route.calls else _NOTHING,
        f"{route.kills:,}",
        duration(route.time_lost_s) if route.time_lost_s else _NOTHING,
    )


def _limit(tightest: Tightest | None, *, used: bool = True) -> str:
    return seconds(tightest.limit_s) if tightest else "none" if used else _NOTHING


def _headroom(tightest: Tightest | None) -> str:
    if tightest is None:
        return _NOTHING
    if tightest.headroom is None:
        return "unknown"
    if tightest.headroom < 0:
        return "none"
    return f"{'' if tightest.measured else '≥'}{math.floor(100 * tightest.headroom)}%"


def _table(page: Page, heads: Sequence[str], rows: list[tuple[str, Sequence[str]]]) -> None:
    """Names go above their figures if any is too long to stand beside them."""
    shown = [(inert(name), cells) for name, cells in rows[:_MOST_ROUTES]]
    widths = [max(map(len, column)) for column in zip(heads, *(cells for _, cells in shown), strict=True)]
    name_width = max(cell_len(name) for name, _ in shown)
    beside = name_width + sum(widths) + 2 * len(widths) <= page.width

    def line(name: str, cells: Sequence[str], style: str = "") -> Text:
        figures = "".join(f"  {cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
        return Text(name + " " * (name_width - cell_len(name)) + figures if beside else figures, style)

    page.lines.append(line("", heads, "dim"))
    for name, cells in shown:
        page.lines += [line(name, cells)] if beside else [Text(name), line("", cells)]
    if more := len(rows) - len(shown):
        page.add(f"and {count(more, 'more model')}: see all with --format json.", "dim")


def _advice(page: Page, home: HomeTuning) -> None:
    for action, (label, style) in _ACTIONS.items():
        by_reason: dict[str, list[str]] = {}
        for route in home.routes:
            if route.action == action:
                by_reason.setdefault(route.reason, []).append(_name(route))
        for reason, names in list(by_reason.items())[:_MOST_ROUTES]:
            page.gap()
            page.add(f"{label}: {first_few(names, _MOST_NOTES)}", style, hang=2)
            page.add(reason, head="  ")
    if home.fix and home.fix_effect:
        page.gap()
        page.row("change", "One edit, and what it would have done to these calls:")
        add_fix(page, home.fix)
        page.gap()
        _effect(page, home.fix_effect)


def _what_if(page: Page, what_if: WhatIf, routes: Sequence[Route]) -> None:
    page.gap()
    page.add(f"replayed on Hermes {what_if.hermes_version}", "bold")
    page.gap()
    today = {(route.provider, route.model): route.tightest for route in routes}
    rows: list[tuple[str, Sequence[str]]] = []
    for route in what_if.routes:
        effect = route.effect
        limits = dict.fromkeys((_limit(today[route.provider, route.model]), _limit(route.tightest)))
        killed = _range(effect.killed_certainly, effect.killed_possibly)
        spared = _range(effect.spared_certainly, effect.spared_possibly)
        rows.append((_name(route), (" → ".join(limits), killed, spared)))
    if rows:
        _table(page, ("limit", "killed", "spared"), rows)
        page.gap()
    _effect(page, what_if.effect, what_if.casualties)
    add_warnings(page, what_if.config_warnings, "new")


def _range(certainly: int, possibly: int) -> str:
    return f"{certainly:,} to {certainly + possibly:,}" if possibly else f"{certainly:,}"


def _effect(page: Page, effect: Effect, casualties: Sequence[Casualty] = ()) -> None:
    killed = _counts(effect.killed_certainly, effect.killed_possibly, "completed call")
    page.row("killed", f"{killed}." if killed else "No completed call.", "red" if effect.killed_certainly else "")
    for call in casualties[:_MOST_CASUALTIES]:
        fires = f"{call.layer} {'fires' if call.certain else 'may fire'} at {seconds(call.limit_s)}"
        page.row("", f"{located(call.file, call.line)}  {duration(call.seconds)}; {fires}", "dim")
    if spared := " ".join(_spared(effect)):
        page.row("spared", spared)
    if effect.still_killed:
        page.row("not spared", f"{count(effect.still_killed, 'killed attempt')}.")
    if sooner := _counts(effect.ended_sooner_certainly, effect.ended_sooner_possibly, "unanswered attempt"):
        page.row("cut short", f"{sooner}.")
    page.row("wait", " ".join(_waits(effect)) or "No change.")


def _counts(certainly: int, possibly: int, noun: str) -> str:
    if certainly:
        return f"{count(certainly, noun)} certainly" + (f", {possibly:,} more possibly" if possibly else "")
    return f"{count(possibly, noun)} possibly, none certainly" if possibly else ""


def _spared(effect: Effect) -> Iterator[str]:
    if spared := _counts(effect.spared_certainly, effect.spared_possibly, "killed attempt"):
        yield f"{spared}."
    if effect.spared_with_retry_inside:
        yield f"For {effect.spared_with_retry_inside:,}, the retry answered within the new limit."
    elif effect.spared_possibly:
        yield "Nothing shows how long an answer would have taken."


def _waits(effect: Effect) -> Iterator[str]:
    if effect.wait_saved_most_s:
        yield f"{_between(effect.wait_saved_s, effect.wait_saved_most_s)} saved."
    if effect.wait_added_most_s:
        why = ", if no answer comes" if effect.spared_possibly and not effect.wait_added_s else ""
        yield f"{_between(effect.wait_added_s, effect.wait_added_most_s)} added{why}."
    if effect.spared_certainly:
        yield "Where no timer is left, a dead provider is waited for without end."


def _between(least: float, most: float) -> str:
    if not least:
        return f"Up to {duration(most)}"
    return " to ".join(dict.fromkeys((duration(least), duration(most))))
