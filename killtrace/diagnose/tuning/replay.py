"""Replays the attempts of a study under other settings or another release.

    replay = Replay(Tables(study), Candidate.read(config="new.yaml", hermes_version="0.22.2"))
    for call in replay.casualties():
        print(call.file, call.line, call.seconds, call.layer, call.limit_s, call.certain)

The candidate's release is the one to try. The history ran under the one in the input: build the study without it.

A timer fires when its clock passes its limit, and the input only bounds what each clock reached:

- A completed call's length is its total time, and also its silence if the answer comes in one piece.
- A stream's length bounds its silence from above, and so does the limit that it survived. A recording measures it.
- A retry's length is its own: the logged latency less the killed attempts and the back-off.
- A killed attempt reached the limit that killed it. How much longer it needed is unknown.

Each attempt is judged alone: retries that would follow a new kill, the breaker and time in tools are not replayed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from enum import StrEnum

import polars as pl
from pydantic import Field

from killtrace.clock import stamp
from killtrace.diagnose.tables import COMPLETED, Tables
from killtrace.diagnose.tuning.candidate import Candidate, Trial
from killtrace.diagnose.tuning.clocks import WAS_CUT, read_clocks
from killtrace.diagnose.tuning.history import history
from killtrace.model import Model
from killtrace.timeouts import ConfigWarning, Request, Resolver, Route, lint

__all__ = ["Candidate", "Casualty", "Fate", "Replay"]

_layer, _limit, _cut, _seconds = pl.col("layer"), pl.col("limit_s"), pl.col("cut_s"), pl.col("seconds")


class Fate(StrEnum):
    UNCHANGED = "unchanged"
    """No timer ended it, and none would."""
    KILLED = "killed"
    """No timer ended it, and one would. Its `outcome` tells a lost answer from a shorter wait for none."""
    STILL_KILLED = "still-killed"
    SPARED = "spared"
    """A timer ended it, and would not then. That is certain only if no timer is left."""


class Casualty(Model):
    """A call that completed, and that the candidate would kill."""

    file: str = Field(description="Relative to the folder given.")
    line: int | None = Field(description="Of its answer, from 1.")
    time: str | None = Field(description="When it completed.")
    session: str | None = Field(description="The session id.")
    job: str | None = Field(description="A cron job's id.")
    provider: str | None = Field(description="The runtime id.")
    model: str | None = Field(description="The runtime name.")
    seconds: float = Field(description="The length of the attempt that answered.")
    layer: str = Field(description="The timer that would fire.")
    limit_s: float = Field(description="Its limit on this call.")
    limit_before_s: float | None = Field(description="Null if that timer was not armed, or no config was seen.")
    certain: bool = Field(description="False if the input does not show that the call was silent for that long.")


class Replay:
    def __init__(self, tables: Tables, candidate: Candidate, past: pl.DataFrame | None = None) -> None:
        """`past` is some or all of another replay's, so that it is not worked out again."""
        self.tables, self.candidate, self.trial = tables, candidate, Trial(tables.study, candidate)
        self.past = history(tables) if past is None else past
        self.clocks = read_clocks(self.past, tables.bases, self.trial)
        """A row for each attempt (`row`) and timer armed on it (`layer`, `limit_s`): its clock reached between
        `least_s` and `most_s`, and it `fires` for certain or `may_fire`."""
        self.attempts = _fates(self.past.join(_deciding(self.clocks), on="row", how="left", maintain_order="left"))
        """`Tables.attempts` with `fate`, whether that is `certain`, and the `layer` and `limit_s` that end the attempt
        if any does. `cut_s` is the limit that did end it. `wait_s` is how much longer (or, negative, shorter) the wait
        is if the new limit fires; for an attempt that had completed, that is the whole limit, thrown away.
        `soonest_s` is the lowest new or lowered limit that may fire."""

    @property
    def lost_answers(self) -> pl.DataFrame:
        """The rows behind `casualties`, for counting."""
        return self.attempts.filter(COMPLETED & (pl.col("fate") == Fate.KILLED.value))

    def new_warnings(self) -> list[ConfigWarning]:
        """What the candidate gets wrong and today's settings do not. The history's models count as in use."""
        study, pairs = self.tables.study, self.past.select("provider", "model").drop_nulls().unique(maintain_order=True)
        used = [Route(model, Request(provider, model)) for provider, model in pairs.rows()]

        def warnings(resolver: Resolver) -> list[ConfigWarning]:
            return lint(resolver, (*study.input.home.job_routes(resolver).values(), *used))

        old = {(warning.kind, warning.key) for warning in warnings(study.limits.today)}
        return [warning for warning in warnings(self.trial.resolver) if (warning.kind, warning.key) not in old]

    def casualties(self, most: int | None = None) -> Iterator[Casualty]:
        """The completed calls that would be killed: the certain ones first, then the longest."""
        ranked = self.lost_answers.sort("certain", "seconds", descending=True, maintain_order=True)
        for row in ranked.slice(0, most).iter_rows(named=True):
            yield Casualty(
                **{name: row[name] for name in ("line", "session", "job", "provider", "model", "layer", "certain")},
                file=self.tables.study.input.sources[row["source"]].name,
                time=stamp(row["end"]),
                seconds=round(row["seconds"], 1),
                limit_s=round(row["limit_s"], 1),
                limit_before_s=round(row["was_s"], 1) if row["known"] and row["was_s"] < math.inf else None,
            )


def _deciding(clocks: pl.DataFrame) -> pl.DataFrame:
    """For each attempt, the first timer that is sure to fire; else the first that may, and that it did not outlast."""
    tie_to_the_one_that_did = _limit - (pl.col("did_fire") & pl.col("fires")) * pl.col("slack_s")
    return (
        clocks.filter("may_fire")
        .with_columns(soonest_s=pl.when(_limit < pl.col("was_s")).then(_limit).min().over("row"))
        .sort("row", ~pl.col("fires"), "outlasted", tie_to_the_one_that_did, maintain_order=True)
        .unique("row", keep="first")
        .select("row", "layer", "limit_s", "was_s", "soonest_s", "fires", "slack_s")
    )


def _fates(attempts: pl.DataFrame) -> pl.DataFrame:
    fires = pl.col("fires").fill_null(False)
    fate = (
        pl.when(WAS_CUT & fires)
        .then(pl.lit(Fate.STILL_KILLED.value))
        .when(WAS_CUT)
        .then(pl.lit(Fate.SPARED.value))
        .when(_layer.is_not_null())
        .then(pl.lit(Fate.KILLED.value))
        .otherwise(pl.lit(Fate.UNCHANGED.value))
    )
    moved = ((_limit - _cut).abs() > pl.col("slack_s")) & (fires | (_limit > _cut))
    wait = (
        pl.when(_layer.is_null())
        .then(pl.when(~WAS_CUT).then(0.0))
        .when(WAS_CUT)
        .then(pl.when(moved).then(_limit - _cut).otherwise(0.0))
        .when(COMPLETED)
        .then(_limit.clip(0, _seconds))
        .otherwise((_limit - _seconds).clip(upper_bound=0))
    )
    return attempts.with_columns(fate=fate, certain=fires | _layer.is_null(), wait_s=wait).drop("fires", "slack_s")
