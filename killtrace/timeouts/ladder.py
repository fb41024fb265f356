"""A layer's value, built up step by step so that it can be explained."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from killtrace.text import count, located, seconds
from killtrace.timeouts.reader import Reader, Setting
from killtrace.timeouts.schema import Tiers


@dataclass(frozen=True)
class Step:
    text: str
    key: str | None = None  # the dotted key or variable that the step is about
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.text} ({located(self.file, self.line)})" if self.file else self.text


class Layer(NamedTuple):
    name: str
    seconds: float | None  # None when it cannot fire; a count for the breaker
    steps: tuple[Step, ...]
    setting: Setting | None = None  # the user's setting that gave the value, if one did
    crash: Setting | None = None  # a malformed variable that fails the call before this layer is armed
    capped: bool = False  # by the run budget, so that the value depends on the moment of the call


class Crash(Exception):
    def __init__(self, setting: Setting) -> None:
        self.setting = setting


def figure(value: float) -> str:
    return f"{round(value, 2):.10g}"


def amount(layer: str, value: float | None) -> str:
    """A layer's value with its unit."""
    return "no limit" if value is None else count(int(value), "kill") if layer == "breaker" else seconds(value)


class Ladder:
    def __init__(self, name: str, reader: Reader) -> None:
        self.name, self.reader = name, reader
        self.value = math.inf
        self.steps: list[Step] = []
        self.setting: Setting | None = None
        self.capped = False

    def note(self, text: str, setting: Setting | None = None) -> None:
        self.steps.append(Step(text, setting.key, setting.file, setting.line) if setting else Step(text))

    def set(self, value: float, why: str, setting: Setting | None = None) -> None:
        self.value, self.setting, self.capped = float(value), setting, False
        self.note(f"{why} {figure(value)}", setting)

    def off(self, why: str, setting: Setting | None = None) -> None:
        self.value, self.setting = math.inf, setting
        self.note(why, setting)

    def default(self, value: float) -> None:
        self.set(value, "default")

    def read(self, name: str) -> tuple[float, Setting] | None:
        """A variable or dotted key, if it is set and valid."""
        if not (found := self.reader.setting(name)):
            return None
        if (number := found.number(self.reader.behaviour.data.settings[name].type)) is not None:
            return number, found
        if name in self.reader.rules.crashing_variables:
            raise Crash(found)
        if found.value is not None:
            self.note(f"{name} is not valid", found)
        return None

    def take(self, name: str) -> bool:
        """Lets a variable or dotted key replace the value; says whether it did."""
        if read := self.read(name):
            self._note_outranked(read[1])
            self.set(read[0], name, read[1])
        return bool(read)

    def take_keys(self, keys: tuple[Setting, ...], variable: str | None = None) -> bool:
        """Lets the provider's key and then the model's replace the value; says whether one did."""
        if not any(key.seconds() for key in keys):
            for key in keys:
                self.note(f"{key.path[-1]} is not valid", key)
            return False
        if variable and (outranked := self.reader.setting(variable)):
            self.note(f"{variable} is outranked", outranked)
        for key in keys:
            if value := key.seconds():
                self._note_outranked(key)
                self.set(value, f"{'model' if len(key.path) > 3 else 'provider'}'s {key.path[-1]}", key)
        return True

    def _note_outranked(self, setting: Setting) -> None:
        for other in reversed(self.reader.outranked_by(setting)):
            self.note(f"{other.path[-1]} is outranked", other)

    def raise_to(self, value: float, why: str) -> None:
        if value > self.value:
            self.set(value, why)

    def raise_for_context(self, tiers: Tiers, tokens: int, what: str = "") -> None:
        if passed := [bound for bound in tiers if tokens > bound]:
            self.raise_to(tiers[max(passed)], f"over {figure(max(passed) / 1000)}k tokens:{what}")

    def lower_to_ceiling(self, name: str, default: float, what: str) -> None:
        """A ceiling of zero or less is none."""
        ceiling, setting = self.read(name) or (default, None)
        if 0 < ceiling < self.value:
            self.set(ceiling, name if setting else what, setting)

    def off_unless_positive(self) -> bool:
        if switched_off := self.value <= 0:
            self.off("zero or less is off")
        return switched_off

    def layer(self, crash: Setting | None = None) -> Layer:
        value = self.value if math.isfinite(self.value) else None
        return Layer(self.name, value, tuple(self.steps), self.setting, crash, self.capped)
