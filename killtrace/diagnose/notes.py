"""What an input cannot show, and which file or option would show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import polars as pl

from killtrace.diagnose.results import NO_MATCH
from killtrace.diagnose.study import Study
from killtrace.diagnose.tables import COMPLETED, Tables
from killtrace.events import SHOWING_SUCCESSES, Channel, Kind
from killtrace.text import count, duration, located, seconds


def notes(study: Study) -> Iterator[str]:
    channels = set(study.outline["channel"].unique())
    yield from _missing_evidence(study, channels)
    if Channel.TRACE in channels:
        yield from _long_spans(study)
    yield from _unknowns(study)
    if note := study.limits.today.behaviour.note(study.limits.today.release):
        yield note


def _missing_evidence(study: Study, channels: set[str]) -> Iterator[str]:
    found, kinds = (
        study.input,
        study.outline["kind"].filter(study.outline["channel"].is_in(list(SHOWING_SUCCESSES))).unique(),
    )
    complete = kinds.is_in([Kind.TURN_START, Kind.CALL_OK]).any()
    if not study.subjects and study.every_run.is_empty() and not study.is_answer.any():
        if study.filtered and not study.outline.is_empty():
            yield NO_MATCH
            if study.options.job and (jobs := _job_ids(study)):
                yield f"The input has these job ids: {', '.join(jobs)}."
        elif not found.recognised:
            yield "Only settings were given. `killtrace explain` shows their limits, and logs/agent.log has the calls."
        else:
            yield (
                "The input shows no model call. Calls are in logs/agent.log; `hermes -z` logs none, "
                "but the flight recorder sees them (`killtrace recorder install`)."
            )
        return
    if channels == {Channel.TRACE}:
        yield (
            "A trace cannot show a hang, or a kill that a retry inside the call repaired. "
            "Add logs/agent.log to see those."
        )
    elif not complete:
        yield (
            "The input shows no successful calls, so it cannot show a hang or whether a retry worked. "
            "Add logs/agent.log, or the output of `hermes debug share --local`."
        )
    elif not study.is_answer.any() and study.every_run["ended"].any() and not study.matches:
        yield "No completed call is logged. Up to 0.21.0, Hermes logs none whose provider reports no usage."
    if found.span is None and study.subjects:
        yield "The input has no times, so only the durations that its lines state are known."
    if not study.limits.settings.known and any(
        subject.facts.threshold_s or subject.facts.silence_kill or subject.wait for subject in study.subjects
    ):
        yield (
            "No config was found, so limits are compared with Hermes's defaults. Add config.yaml and .env; "
            "`hermes dump` leaves out the provider timeouts."
        )
    if study.options.now is None and not study.live and any(not call.hung for call in study.in_flight()):
        yield "Silence was judged at the input's last line. If it was captured later, pass --now."


def _job_ids(study: Study) -> list[str]:
    jobs = study.input.events.detailed(study.outline, "job")["job"]
    return jobs.drop_nulls().unique().sort().head(10).to_list()


def _long_spans(study: Study) -> Iterator[str]:
    long = Tables(study).attempts.filter(
        (pl.col("witness") == Channel.TRACE) & COMPLETED & (pl.col("seconds") > pl.col("limit_s"))
    )
    for worst in long.sort("seconds").tail(1).iter_rows(named=True):
        place = located(study.input.sources[worst["source"]].name, worst["line"])
        yield (
            f"{count(long.height, 'successful span')} outlasted the stale limit and may hide a kill, "
            "or may be a long healthy stream. "
            f"The longest, on {worst['model']}, "
            f"took {duration(worst['seconds'])} against {seconds(worst['limit_s'])} ({place})."
        )


def _unknowns(study: Study) -> Iterator[str]:
    found = study.input
    if warnings := found.unknown_warnings:
        source, line = warnings[0]
        yield (
            f"{count(len(warnings), 'Hermes warning')} about timeouts matched no rule, "
            f"the first at {located(found.sources[source].name, line)}. "
            "Hermes's wording may have changed, so kills may be missing here."
        )
    explained = {subject.incident for match in study.matches for subject in match.subjects}
    unexplained = [
        s
        for s in study.subjects
        if s.attempt and s.attempt.outcome == "failed" and s.facts.killer == "none" and s.incident not in explained
    ]
    if unexplained:
        types = ", ".join(
            name for name, _ in Counter(s.facts.error_type or "no type" for s in unexplained).most_common(3)
        )
        first = unexplained[0].lines[0]
        yield (
            f"{count(len(unexplained), 'attempt')} failed with an error that no rule knows ({types}), "
            "so killtrace cannot tell "
            f"what ended {'it' if len(unexplained) == 1 else 'them'}. "
            f"The first is at {located(found.sources[first.source].name, first.line)}."
        )
