"""The geometry of the page's charts. Every position is a share of the width or the height, so they fit any screen."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from killtrace.clock import DAY, HOUR, spoken
from killtrace.diagnose.drawing.results import KillHistory, ModelDurations
from killtrace.report.waterfall import listed_limits
from killtrace.text import count, duration
from killtrace.timeouts.request import TIMERS

_TICKS = ((1, "1 s"), (10, "10 s"), (60, "1 min"), (600, "10 min"), (HOUR, "1 h"), (6 * HOUR, "6 h"), (DAY, "1 d"))
_UNITS = ((DAY, "day"), (HOUR, "hour"), (60, "minute"))
_GROUPS = {
    "killed": "by a timer or the breaker",
    "far": "by the provider or the network",
    "other": "interrupted or other",
}
_TIME_LABELS, _WIDEST_COLUMN = 4, 0.04
# A chart of one call should not look like a chart of many.
_LEAST_FULL_HEIGHT = 4


@dataclass(frozen=True)
class LogScale:
    """From one second. All models share one, so that they can be compared."""

    longest: float

    @classmethod
    def of(cls, models: Sequence[ModelDurations]) -> LogScale:
        edges = [one.to_s for model in models for one in model.bins]
        return cls(1.5 * max(60, *edges, *(limit.seconds for model in models for limit in model.limits)))

    def share(self, seconds: float) -> float:
        return math.log(max(seconds, 1)) / math.log(self.longest)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.share(seconds), label) for seconds, label in _TICKS if seconds < self.longest]


def height(number: int, most: int) -> float:
    """By the square root, which keeps the slow few in sight beside thousands."""
    return max(math.sqrt(number / max(most, _LEAST_FULL_HEIGHT)), 0.05)


def limits(model: ModelDurations) -> list[str]:
    return listed_limits([(limit.layer, limit.seconds, limit.source) for limit in model.limits])


def spread(model: ModelDurations) -> str:
    parts = [f"{model.completed:,} completed"]
    if model.median_s is not None and model.p95_s is not None and model.longest_s is not None:
        typical = [f"median {duration(model.median_s)}"] if model.completed > 2 else []
        tail = [f"95% within {duration(model.p95_s)}"] if model.completed >= 20 else []
        parts += [*typical, *tail, f"longest {duration(model.longest_s)}"]
    return " · ".join(part.replace(" ", "\xa0") for part in parts)


class Block(NamedTuple):
    group: str
    x: float
    y: float
    width: float
    height: float
    title: str


@dataclass(frozen=True)
class Columns:
    """Kills over time, stacked by what ended them."""

    history: KillHistory

    @property
    def most(self) -> int:
        return max(sum(one.killers.values()) for one in self.history.bins)

    @property
    def step(self) -> str:
        size, unit = next(unit for unit in _UNITS if self.history.bin_s >= unit[0])
        number = round(self.history.bin_s / size)
        return unit if number == 1 else count(number, unit)

    @property
    def key(self) -> list[tuple[str, str]]:
        totals: Counter[str] = Counter()
        for one in self.history.bins:
            totals.update(one.killers)
        return [
            (group, f"{sum(killers.values()):,} {_GROUPS[group]} ({_listed(killers)})")
            for group, killers in _grouped(totals)
        ]

    @property
    def ticks(self) -> list[tuple[float, str]]:
        bins = self.history.bins
        indexes = range(0, len(bins), math.ceil(len(bins) / _TIME_LABELS))
        return [(index / len(bins), self._when(bins[index].start)) for index in indexes]

    @property
    def blocks(self) -> Iterator[Block]:
        width, most = 1 / len(self.history.bins), max(self.most, _LEAST_FULL_HEIGHT)
        for index, one in enumerate(self.history.bins):
            top = 1.0
            for group, killers in _grouped(Counter(one.killers)):
                size = sum(killers.values()) / most
                top -= size
                yield Block(
                    group,
                    (index + 0.1) * width,
                    top,
                    min(width * 0.8, _WIDEST_COLUMN),
                    size,
                    f"{self._when(one.start)}: {_listed(killers)}",
                )

    def _when(self, start: str | None) -> str:
        return spoken(start).removesuffix(" 00:00" if self.history.bin_s >= DAY else "")


def _grouped(killers: Counter[str]) -> Iterator[tuple[str, dict[str, int]]]:
    for group in _GROUPS:
        if members := {killer: number for killer, number in killers.most_common() if _group(killer) == group}:
            yield group, members


def _group(killer: str) -> str:
    return (
        "killed"
        if killer in (*TIMERS, "breaker")
        else "far"
        if killer in ("provider", "upstream", "network")
        else "other"
    )


def _listed(killers: dict[str, int]) -> str:
    return ", ".join(f"{killer} {number:,}" for killer, number in killers.items())
