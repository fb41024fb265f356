"""`killtrace explain` for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.console import Console
from rich.text import Text

from killtrace.api.explain import Explanation, WhatIf
from killtrace.report.page import Page, add_warnings
from killtrace.text import count, duration, seconds
from killtrace.timeouts import SUPERVISORS
from killtrace.timeouts.ladder import amount
from killtrace.timeouts.overview import Change, RouteOverview

_NAME_WIDTH = 19
_OTHER_LIMITS = ("breaker", *SUPERVISORS)
_AFTER_AN_EVENT = ("event-idle", "first-progress")
_WAITS_FOR = {
    "stream-stale": "no chunk arrives",
    "nonstream-stale": "the whole answer has not arrived",
    "first-event": "no event arrives",
    "socket-read": "no byte arrives",
    "request-timeout": "no byte arrives",
}


def print_explanation(terminal: Console, explanation: Explanation) -> None:
    page = Page(terminal.width, _NAME_WIDTH)
    what_if = explanation.what_if
    release = f"{explanation.hermes_version} ({explanation.hermes_version_source})"
    if what_if and what_if.hermes_version_before != explanation.hermes_version:
        release = f"{what_if.hermes_version_before} → {explanation.hermes_version}"
    page.add(f"Hermes {release} · {explanation.home}", "bold")
    for problem in explanation.problems:
        page.add(f"{problem.file}: {problem.cause}", "red", head="problem: ")
    for note in explanation.notes:
        page.add(note, "dim", head="note: ")
    if what_if:
        _what_if(page, what_if)
        # While one of these stands, the new values may never be reached.
        fatal = [w for w in explanation.config_warnings if w.kind == "fatal" and w not in what_if.new_warnings]
        add_warnings(page, fatal, "warning")
    else:
        for route in explanation.routes:
            _route(page, route, first=route is explanation.routes[0])
        add_warnings(page, explanation.config_warnings, "warning")
        page.gap()
        warnings = explanation.config_warnings
        page.add(
            f"{count(len(warnings), 'warning')} about the settings." if warnings else "No warnings about the settings."
        )
    page.print(terminal)


def _route(page: Page, route: RouteOverview, *, first: bool) -> None:
    page.gap()
    page.add(
        f"{_labels(route.labels)}: {route.model or 'any model'} on {route.provider or 'an unknown provider'}",
        "bold cyan",
    )
    facts = (
        route.api_mode,
        route.endpoint,
        route.local and "local",
        route.inline and "inline",
        route.effort and f"{route.effort} effort",
        route.run_budget_s and f"run budget {seconds(route.run_budget_s)}",
    )
    page.add(" · ".join(str(fact) for fact in facts if fact), "dim", head="  ")
    page.add(_headline(route), "bold", head="  ")
    page.gap()
    rest = [name for name in route.layers if name not in route.armed]
    # A layer that is not armed still gets its ladder if the user set it.
    configured = [name for name in rest if _has_own_setting(route, name)] if first else []
    for name in route.armed:
        _ladder(page, route, name, "green" if name == route.winner else "")
    _by_context(page, route)
    page.gap()
    page.row("if it stays silent", _worst_case(route))
    _others(page, route, [name for name in rest if name not in configured], first=first)
    if configured:
        page.gap()
        page.add("also set, but no timer on this call:", "dim", head="  ")
    for name in configured:
        _ladder(page, route, name, "dim")


def _ladder(page: Page, route: RouteOverview, name: str, style: str) -> None:
    layer = route.layers[name]
    armed_later = "once an event has come: " if name in _AFTER_AN_EVENT and name in route.armed else ""
    page.row(name, armed_later + " → ".join(layer.steps), style, value=amount(name, layer.seconds))


def _labels(labels: list[str]) -> str:
    return ", ".join(labels[:4]) + (f" and {len(labels) - 4} more" if labels[4:] else "")


def _headline(route: RouteOverview) -> str:
    if route.worst_case.ended_by == "crash":
        return "Every call crashes on a malformed variable before it is sent."
    if route.winner is None:
        return "Nothing ends a silent call."
    limit = route.layers[route.winner].seconds or 0
    if limit <= 0:
        return f"{route.winner} ends every call at once."
    if route.winner not in _WAITS_FOR:
        return f"{route.winner} ends the run after {seconds(limit)}, before any timer ends a silent call."
    return f"{route.winner} ends a call when {_WAITS_FOR[route.winner]} within {seconds(limit)}."


def _has_own_setting(route: RouteOverview, name: str) -> bool:
    shown = {step.key for armed in route.armed for step in route.layers[armed].settings}
    return any(step.key not in shown for step in route.layers[name].settings)


def _by_context(page: Page, route: RouteOverview) -> None:
    tiers = route.by_context
    if len(tiers) < 2:
        return
    page.gap()
    rows = {"context tokens": [_from(tier.from_tokens) if tier.from_tokens else "small" for tier in tiers]}
    for name in dict.fromkeys(name for tier in tiers for name in tier.limits):
        values = [seconds(tier.limits[name]) if name in tier.limits else "off" for tier in tiers]
        if len(set(values)) > 1:
            rows[f"  {name}"] = values
    for name, cells in rows.items():
        line = f"  {name:<{_NAME_WIDTH}}" + "".join(f"{cell:<10} " for cell in cells)
        page.lines.append(Text(line.rstrip(), "" if name.startswith(" ") else "dim"))


def _others(page: Page, route: RouteOverview, names: list[str], *, first: bool) -> None:
    def listed(chosen: Iterable[str]) -> str:
        layers = ((name, route.layers[name].seconds) for name in chosen if name in names)
        return ", ".join(f"{name} {amount(name, value)}" for name, value in layers if value is not None)

    if route.streams and (text := listed(("nonstream-stale", "request-timeout"))):
        page.row("if not streamed", text)
    if first and (text := listed(_OTHER_LIMITS)):
        page.row("other limits", text)


def _worst_case(route: RouteOverview) -> str:
    worst = route.worst_case
    if not worst.total_s:
        return worst.ending
    retry = f"first retry after {duration(worst.first_retry_s)}; " if worst.first_retry_s and worst.attempts > 1 else ""
    total = duration(round(worst.total_s, -1) or worst.total_s)
    return f"{retry}after {count(worst.attempts, 'attempt')} and about {total}, {worst.ending}"


def _what_if(page: Page, what_if: WhatIf) -> None:
    if not what_if.changes:
        page.gap()
        page.add("No limit changes.", "bold")
    ordered = sorted(what_if.changes, key=lambda change: change.layer in _OTHER_LIMITS)
    for label, changes in groupby(ordered, key=lambda one: "other limits" if one.layer in _OTHER_LIMITS else one.route):
        page.gap()
        page.add(label, "bold cyan")
        for name, of_layer in groupby(changes, key=lambda change: change.layer):
            for position, (text, style) in enumerate(_moves(list(of_layer))):
                page.row("" if position else name, text, style)
    add_warnings(page, what_if.new_warnings, "new warning")
    if what_if.resolved_warnings:
        page.gap()
        page.add(", ".join(warning.key for warning in what_if.resolved_warnings), head="no longer a warning: ")


def _moves(changes: list[Change]) -> Iterator[tuple[str, str]]:
    for change in changes:
        sizes = [_from(change.from_tokens)] if change.from_tokens else []
        sizes += [f"up to {_thousands(change.below_tokens)}"] if change.below_tokens else []
        where = f", {' and '.join(sizes)} tokens" if sizes else ""
        values = (
            "off" if value is None else amount(change.layer, value) for value in (change.before_s, change.after_s)
        )
        yield " → ".join(values) + where, ""
    if changes[0].only_if_not_streamed:
        yield "only if the call is not streamed", "dim"
    yield f"why: {' → '.join(changes[0].steps)}", "dim"


def _from(tokens: int) -> str:
    return f"{'over' if tokens % 1000 == 1 else 'from'} {_thousands(tokens)}"


def _thousands(tokens: int) -> str:
    return f"{round(tokens / 1000, 1):g}k"
