"""The facts that a verdict's condition can name. The reference in docs/ is generated from these descriptions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

import polars as pl


def _flag(about: str) -> Any:
    return field(default=False, metadata={"about": about})


def _value(about: str) -> Any:
    return field(default=None, metadata={"about": about})


@dataclass(slots=True, eq=False, repr=False)
class Facts:
    """One row per subject. A flag is never null; any other fact is null where the input does not show it."""

    subject: str | None = _value(
        "`attempt` (one that failed or is still open), `run` (a turn with trouble, or over its budget) or `side-call`."
    )
    session: str | None = _value("The session id.")
    platform: str | None = _value("`cli`, `cron`, `subagent`, `telegram` and so on.")
    job: str | None = _value("The cron job's id.")
    provider: str | None = _value("The provider's runtime id.")
    model: str | None = _value("The model's runtime name.")
    hermes_version: str | None = _value("The release whose rules were applied.")
    release_guessed: bool = _flag("Other releases fit the input too.")
    witness: str | None = _value("Where the deciding line is from: `log`, `excerpt`, `status`, `trace` or `recording`.")
    config_known: bool = _flag("Settings were found; otherwise limits are Hermes's defaults.")
    review: bool = _flag("The turn is Hermes's own background review.")
    follow_on: bool = _flag("The turn began as the session's last one ended, as a review does.")
    run_outcome: str | None = _value("`completed`, `failed`, `interrupted`, `open` or `unknown`.")

    killer: str | None = _value("What ended the attempt, or the supervisor that ended the run.")
    cause: str | None = _value("The id of the cause that its error text matches.")
    cause_says: str | None = _value("That cause in words.")
    status: int | None = _value("The HTTP status.")
    error_type: str | None = _value("The exception's class.")
    age_s: float | None = _value("How long the attempt, run or side call lasted.")
    waited_s: float | None = _value("The silence that a watchdog logged, else the attempt's age.")
    threshold_s: float | None = _value("The killer's limit: as logged, else as recomputed.")
    limit_today_s: float | None = _value("The killer's limit under today's settings, if one of them sets it.")
    silence_kill: bool = _flag("One of Hermes's five silence detectors ended it.")
    retries_exhausted: bool = _flag("Hermes gave up on the call after all its retries.")
    killer_inferred: bool = _flag("No line names the killer.")
    late: bool = _flag("The timer fired at over 1.5 times its limit, and at least 60 s past it.")
    repeats: int | None = _value("Further kill lines for the same request.")
    owner_unsure: bool = _flag("Its lines have no session tag, and another run fits them as well.")
    fits_stale_limit: bool = _flag("In a trace: a transport error at an age that a stale kill would also give.")
    repeated_age_s: float | None = _value("The age at which this provider has cut several connections.")
    streak: int | None = _value("The stale kills that the breaker counted.")
    streak_seen: int | None = _value("How many of them are in the input.")

    call_number: int | None = _value("The call's number in its turn; 1 if earlier calls are not shown.")
    attempts: int | None = _value("The call's attempts.")
    call_outcome: str | None = _value("`completed`, `failed`, `interrupted`, `open` or `unknown`.")
    all_attempts_killed: bool = _flag("A timer or the breaker ended every attempt of the call.")
    retry_s: float | None = _value("How long the retry that succeeded took.")
    slow_retry: bool = _flag("That retry was on the same model and took over half the limit.")
    answered_late: bool = _flag("Output arrived after the kill, and was discarded.")
    fallback_model: str | None = _value("The other model that answered the call.")

    reasoning_model: bool = _flag("The model has a floor in some release, or is GPT-5 or later.")
    hybrid_model: bool = _flag("The model reasons only sometimes.")
    high_effort: bool = _flag("Reasoning effort was high or above.")
    context_tokens: int | None = _value("The size of the request.")
    local: bool = _flag("Hermes takes the endpoint for a local one.")
    streamed: bool = _flag("The call was watched as a stream.")
    inline: bool = _flag("The call ran on the conversation's own thread.")

    hung: bool = _flag("Still open, and silent for over 1.5 times its stale limit.")
    silent_s: float | None = _value("How long an open attempt had been silent.")
    watchdog: str | None = _value("The silence detector armed on the call; null if none was.")
    watchdog_s: float | None = _value("Its limit.")
    backstop: str | None = _value("With no detector, the timer that ends the wait.")
    backstop_s: float | None = _value("Its limit.")
    heartbeat_stopped: bool = _flag("The session's heartbeat in state.db is old.")
    still_running: bool = _flag("cron/executions.db has the run as running.")
    process_ended: bool = _flag("The process is known to have ended with the call open.")
    upgrade_version: str | None = _value(
        "The first release that waits longer, or that has a detector where this has none."
    )
    upgrade_limit_s: float | None = _value("The limit there.")

    budget_s: float | None = _value("The run budget.")
    over_s: float | None = _value("How far the run went past it.")
    slowest: str | None = _value("The call or tool that took most of the run, such as `call 2`.")
    slowest_s: float | None = _value("How long that took.")
    tool: str | None = _value("The tool that a supervisor found running, or a side call's task.")

    matching: int | None = _value("How many of the call's attempts the verdict matched. Null in `when`.")
    lost_s: float | None = _value("The time that they took. Null in `when`.")


ABOUT = {fact.name: fact.metadata["about"] for fact in fields(Facts)}
_TYPES = {"str": pl.String(), "int": pl.Int64(), "float": pl.Float64(), "bool": pl.Boolean()}
SCHEMA = pl.Schema({fact.name: _TYPES[str(fact.type).split()[0]] for fact in fields(Facts)})


def fact_table(facts: Sequence[Facts], names: Sequence[str]) -> pl.DataFrame:
    """The columns of these names, and a row for each subject even if there are none."""
    columns = {
        name: pl.Series(name, list(map(attrgetter(name), facts)), SCHEMA[name], strict=False)
        for name in {"subject", *names}
    }
    return pl.DataFrame(columns)
