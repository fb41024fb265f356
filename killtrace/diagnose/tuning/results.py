"""What `killtrace tune` returns. These models are the JSON contract."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from killtrace.diagnose.results import HomeSummary, Skipped
from killtrace.diagnose.tuning.replay import Casualty
from killtrace.model import Model
from killtrace.timeouts import ConfigWarning, Fix

Action = Literal["wait-longer", "give-up-sooner", "leave-it", "too-few-calls"]


class Tightest(Model):
    """Of the timers armed on a route's calls, the one that a completed call may have come nearest to."""

    layer: str = Field(description="The timer's name.")
    limit_s: float = Field(description="Its limit on that call; with no completed call, the lowest on any attempt.")
    headroom: float | None = Field(
        description="The least share of the limit left unused. Negative if the call would be killed; null if unknown."
    )
    measured: bool = Field(description="False if a call's length only bounds its silence, so there may be more room.")


class Effect(Model):
    """What other settings would have done to the attempts in the input, each judged alone."""

    killed_certainly: int = Field(description="Completed calls that would be killed.")
    killed_possibly: int = Field(description="Further ones that would be, if they were silent for as long as may be.")
    spared_certainly: int = Field(description="Killed attempts on which no timer would be left.")
    spared_possibly: int = Field(description="Killed attempts that would get longer. Their true length is unknown.")
    spared_with_retry_inside: int = Field(description="Of those, the ones whose retry answered within the new limit.")
    still_killed: int = Field(description="Killed attempts that would be killed again, then or sooner.")
    ended_sooner_certainly: int = Field(description="Attempts that hung, failed or were interrupted after the limit.")
    ended_sooner_possibly: int = Field(description="Further ones, if they were silent all that time.")
    wait_saved_s: float = Field(description="For certain: on attempts that gave no answer and would end sooner.")
    wait_saved_most_s: float = Field(description="That, the possible savings, and the retries that the spared avoid.")
    wait_added_s: float = Field(description="For certain: on calls that would be killed, before any retry.")
    wait_added_most_s: float = Field(
        description="That, the possible kills, and the longer wait if the spared never answer and a timer is left."
    )


class Route(Model):
    """One model on one provider. Lengths are those of the attempts that answered, without retries and back-off."""

    provider: str | None = Field(description="The runtime id; null if the input does not show it.")
    model: str | None = Field(description="The runtime name; null if the input does not show it.")
    calls: int = Field(description="Completed calls.")
    p50_s: float | None = Field(description="The median length.")
    p95_s: float | None = Field(description="Null below 20 calls.")
    p99_s: float | None = Field(description="Null below 100 calls.")
    max_s: float | None = Field(description="The longest.")
    tightest: Tightest | None = Field(description="Under today's settings; null if no timer is armed.")
    kills: int = Field(description="Attempts that a timer ended, and turns that a supervisor did.")
    hangs: int = Field(description="Attempts that hung, with nothing to end them.")
    time_lost_s: float = Field(description="Spent waiting for those.")
    action: Action = Field(description="What to do.")
    reason: str = Field(description="Why, in a sentence or two.")


class RouteChange(Model):
    provider: str | None = Field(description="As in `Route`.")
    model: str | None = Field(description="As in `Route`.")
    tightest: Tightest | None = Field(description="Under the candidate.")
    effect: Effect = Field(description="On this route.")


class WhatIf(Model):
    """The history replayed under `--set`, `--config` and `--hermes-version`."""

    hermes_version: str = Field(description="The release whose rules were applied.")
    differs_from_today: bool = Field(description="False if the candidate only names the release taken for today's.")
    effect: Effect = Field(description="On all routes.")
    routes: list[RouteChange] = Field(description="In the order of the home's routes.")
    casualties: list[Casualty] = Field(description="Up to 100 of the calls that would be killed, the surest first.")
    config_warnings: list[ConfigWarning] = Field(description="Those that today's settings do not have.")


class HomeTuning(Model):
    input: HomeSummary = Field(description="Which input this is, and the release that it ran on.")
    routes: list[Route] = Field(description="The one that lost most time first, then the busiest.")
    fix: Fix | None = Field(description="Every route's change as one edit to today's files; null if there is none.")
    fix_effect: Effect | None = Field(description="The history replayed with that edit.")
    what_if: WhatIf | None = Field(description="Null without a candidate.")
    notes: list[str] = Field(description="What the input cannot show, and what would show it.")


class Tuning(Model):
    schema_version: Literal[1] = 1
    homes: list[HomeTuning] = Field(description="Each has its own settings, so each is tuned alone.")
    config_warnings: list[ConfigWarning] = Field(description="About today's settings.")
    skipped: list[Skipped] = Field(description="Files that were not used.")
