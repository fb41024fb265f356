"""A waterfall's words and scale, which the terminal and the HTML page share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from killtrace.clock import DAY, HOUR, spoken
from killtrace.diagnose.drawing.results import Bar, Fold, LimitSource, RunName, Waterfall
from killtrace.diagnose.problems import route
from killtrace.text import count, duration, located, seconds

_STEPS_S = (1, 2, 5, 10, 20, 30, *(60 * n for n in (1, 2, 3, 5, 10, 15, 30)), *(HOUR * n for n in (1, 2, 3, 6, 12)))
# The axis stretches this far beyond the run to take in its budget, or the deadline of a call that is still out.
_STRETCH = 2.5
_MOST_MODELS = 3
_SOURCES = {"log": "as logged", "config": "from the config", "defaults": "Hermes's default"}
_OUTCOMES = {"open": "no end logged", "unknown": ""}
_RESULTS = {"completed": "✓", "open": "in flight", "hung": "no answer", "unknown": "no end logged"}
_KILLERS = {"none": "ended", "user": "interrupted"}


@dataclass(frozen=True)
class Scale:
    seconds: float

    @classmethod
    def of(cls, run: Waterfall) -> Scale:
        due = [bar.deadline.offset_s for bar in run.bars if bar.deadline and bar.outcome in ("open", "hung")]
        near = [mark.offset_s for mark in run.marks if run.marks[-1].offset_s <= run.seconds * _STRETCH]
        return cls(max(run.seconds, *due, *near, 1.0))

    def share(self, offset: float) -> float:
        return min(max(offset / self.seconds, 0.0), 1.0)

    def shows(self, offset: float) -> bool:
        return 0 <= offset <= self.seconds

    def ticks(self, most: float) -> list[tuple[float, str]]:
        """Round moments, each with its share of the axis."""
        least = self.seconds / most
        step = next((step for step in _STEPS_S if step > least), (least // DAY + 1) * DAY)
        unit, name = next(unit for unit in ((DAY, "d"), (HOUR, "h"), (60, "min"), (1, "s")) if step >= unit[0])
        moments = (index * step for index in range(int(self.seconds // step) + 1))
        return [(self.share(moment), f"{moment / unit:.0f} {name}" if moment else "0") for moment in moments]


def title(run: RunName) -> str:
    job = run.job_name or run.job
    return " · ".join(filter(None, (run.home, job and f"job {job}", run.session, spoken(run.start)))) or "A run"


def subtitle(run: Waterfall) -> str:
    models = {bar.model: route(bar) for bar in run.bars if bar.model}
    outcome = "still open" if any(bar.outcome in ("open", "hung") for bar in run.bars) else run.outcome
    parts = (
        ", then ".join(models.values()) if len(models) <= _MOST_MODELS else count(len(models), "model"),
        duration(run.seconds) if run.seconds else None,
        f"budget {seconds(run.budget_s)}" if run.budget_s else None,
        _OUTCOMES.get(outcome, outcome),
    )
    return " · ".join(filter(None, parts))


def rows(run: Waterfall) -> Iterator[tuple[Bar, str | None]]:
    """Each bar, and its route where the model changes."""
    model = None
    for bar in run.bars:
        yield bar, route(bar) if model and bar.model and bar.model != model else None
        model = bar.model or model


def start(bar: Bar) -> str:
    return ("~" if bar.start_inferred else "") + bar.start[-8:] if bar.start else ""


def label(bar: Bar) -> str:
    if bar.kind == "attempt":
        parts = (bar.call and f"call {bar.call}", bar.attempt and f"try {bar.attempt}")
        return " ".join(str(part) for part in parts if part) or "call"
    if fold := bar.fold:
        if fold.first_call is None:
            return "tools"
        return (
            f"call {fold.first_call}"
            if fold.first_call == fold.last_call
            else f"calls {fold.first_call}–{fold.last_call}"
        )
    return bar.name or ("idle" if bar.killer else bar.kind)


def took(bar: Bar) -> str:
    return "?" if bar.seconds is None else duration(bar.seconds)


def result(bar: Bar) -> str:
    if bar.fold:
        return _contents(bar.fold)
    if bar.killer:
        killer = (
            f"HTTP {bar.status}" if bar.killer == "provider" and bar.status else _KILLERS.get(bar.killer, bar.killer)
        )
        return f"✗ {killer}" + (f" ×{bar.repeats + 1}" if bar.repeats else "")
    return {"side-call": "✗ timed out", "gap": "unaccounted"}.get(bar.kind) or _RESULTS.get(bar.outcome or "", "")


def _contents(fold: Fold) -> str:
    parts = (
        fold.failed_attempts and f"{fold.failed_attempts:,} ✗",
        fold.completed_calls and (f"{fold.completed_calls:,} ✓" if fold.failed_attempts else "✓"),
        fold.tools and count(fold.tools, "tool"),
    )
    return " ".join(str(part) for part in parts if part)


def source(bar: Bar) -> str:
    return located(bar.file or "", bar.line)


def tone(bar: Bar) -> str:
    """`killed`, `waiting`, `answered` or `other`."""
    if bar.killer or bar.outcome in ("failed", "hung") or (bar.fold and bar.fold.failed_attempts):
        return "killed"
    if bar.outcome == "completed" or (bar.fold and bar.fold.completed_calls):
        return "answered"
    return "waiting" if bar.kind == "attempt" else "other"


def limits(run: Waterfall) -> str:
    due = [bar.deadline for bar in run.bars if bar.deadline]
    return "; ".join(listed_limits([(one.layer, one.limit_s, one.source) for one in due]))


def listed_limits(found: Sequence[tuple[str, float, LimitSource]]) -> list[str]:
    """Such as `stream-stale 180 s, 240 s (from the config)`. A value that the log states is named once, as logged."""
    logged = {(layer, value) for layer, value, source in found if source == "log"}
    groups: dict[tuple[str, str], set[float]] = {}
    for layer, value, source in found:
        groups.setdefault((layer, "log" if (layer, value) in logged else source), set()).add(value)
    return [f"{layer} {_values(sorted(values))} ({_SOURCES[source]})" for (layer, source), values in groups.items()]


def _values(values: Sequence[float]) -> str:
    return f"{seconds(values[0])} to {seconds(values[-1])}" if values[3:] else ", ".join(map(seconds, values))


def caveats(run: Waterfall) -> Iterator[str]:
    """What a reader could take the wrong way."""
    if not run.clock and run.bars[1:]:
        yield "The input has no times, so the bars are laid end to end."
    if any(_outlived(bar) for bar in run.bars if bar.outcome in ("completed", "open")):
        yield "Output restarts a silence timer, so a call that streams can pass its deadline."
    if run.budget_s and not run.marks:
        yield "The turn's start is not in the input, so the budget has no marks."
    if not run.bars:
        yield "The input shows no call or tool of this run."
    elif run.bars[1:] and not any(bar.kind == "attempt" or (bar.fold and bar.fold.first_call) for bar in run.bars):
        yield "No call of this run is logged; its calls lie in the gaps."


def _outlived(bar: Bar) -> bool:
    return bar.deadline is not None and bar.deadline.offset_s < bar.offset_s + (bar.seconds or 0)
