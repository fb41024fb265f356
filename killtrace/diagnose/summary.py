"""Studies to one report."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import merge
from typing import Any

import polars as pl

from killtrace.clock import stamp
from killtrace.diagnose.findings import Match
from killtrace.diagnose.notes import notes
from killtrace.diagnose.problems import Digest, problems
from killtrace.diagnose.results import FileRead, HomeSummary, Report, Skipped, Slowest, Summary
from killtrace.diagnose.study import Study
from killtrace.diagnose.subjects import Subject
from killtrace.events import Kind
from killtrace.ingest.ledgers import EXECUTIONS_DB, STATE_DB
from killtrace.timeline.model import Call, Outcome
from killtrace.timeouts import ConfigWarning, describe_releases, lint


def build_report(studies: Sequence[Study], skipped: Sequence[Skipped]) -> Report:
    return Report(
        findings=[match.finding for match in _matches(studies)],
        kills=list(merge(*(study.kills() for study in studies), key=lambda kill: kill.time or "")),
        **_context(studies, skipped),
    )


def build_digest(studies: Sequence[Study], skipped: Sequence[Skipped]) -> Digest:
    has_kills = any(next(study.kills(), None) for study in studies)
    return Digest(problems=problems(_matches(studies)), has_kills=has_kills, **_context(studies, skipped))


def _matches(studies: Sequence[Study]) -> Iterable[Match]:
    return merge(*(study.matches for study in studies), key=lambda match: match.time or "")


def _context(studies: Sequence[Study], skipped: Sequence[Skipped]) -> dict[str, Any]:
    def labelled(study: Study, note: str) -> str:
        return f"{study.input.name}: {note}" if len(studies) > 1 and study.input.name else note

    return {
        "homes": [home_summary(study) for study in studies],
        "summary": _summary(studies),
        "in_flight": [call for study in studies for call in study.in_flight()],
        "config_warnings": [warning for study in studies for warning in config_warnings(study)],
        "notes": [labelled(study, note) for study in studies for note in notes(study)],
        "read": [file for study in studies for file in _files_read(study)],
        "skipped": list(skipped),
    }


def home_summary(study: Study) -> HomeSummary:
    releases, behaviour = study.releases, study.input.home.behaviour
    fitting = list(releases.fitting(float("inf")))
    named = fitting[0] if fitting == [releases.named] else None
    return HomeSummary(
        home=study.input.name,
        hermes_version=str(named) if named else None,
        hermes_version_source=releases.source
        if named or not releases.named
        else f"the log's wording; {releases.source} says {releases.named}",
        possible_versions=None if named else describe_releases(fitting, behaviour),
        assumed_version=str(fitting[-1]),
        config=study.limits.settings.known,
        now=stamp(study.now),
    )


def _summary(studies: Sequence[Study]) -> Summary:
    answers = pl.concat(study.outline.select("model", "seconds").filter(study.is_answer) for study in studies)
    runs = pl.concat(study.every_run for study in studies)
    spans = [study.input.span for study in studies if study.input.span]
    if any(study.filtered for study in studies):
        spans = runs.select(pl.col("start").min(), pl.col("end").max()).drop_nulls().rows()
    slowest = answers.drop_nulls("seconds").top_k(1, by="seconds").rows()
    tool = max(
        (tool for study in studies for run in study.runs for tool in run.tools),
        key=lambda tool: tool.seconds or 0,
        default=None,
    )
    # One attempt can be behind several findings.
    lost = {
        subject
        for study in studies
        for match in study.matches
        if match.severity != "note"
        for subject in match.subjects
    }
    troubled = {s.call: None for study in studies for s in study.subjects if s.call and s.run and s.run.answers}
    timed = runs.filter(pl.col("calls") > 0)
    return Summary(
        turns=int(runs["started"].sum()) + sum(_untagged_turns(study) for study in studies),
        completed_calls=answers.height,
        first=stamp(min((span[0] for span in spans), default=None)),
        last=stamp(max((span[1] for span in spans), default=None)),
        time_lost_s=time_lost(lost),
        model_s=round(float(answers["seconds"].sum()), 1),
        between_calls_s=round(
            max(float((timed["span"] - timed["model_s"]).sum()) - sum(map(_beyond_latency, troubled)), 0), 1
        ),
        slowest_call=Slowest(name=slowest[0][0] or "unknown", seconds=round(slowest[0][1], 1)) if slowest else None,
        slowest_tool=Slowest(name=tool.tool, seconds=round(tool.seconds, 1))
        if tool and tool.tool and tool.seconds
        else None,
    )


def _beyond_latency(call: Call) -> float:
    """A logged latency leaves out attempts before a fallback or a continuation, and a call that failed has none."""
    if call.attempts[0].outcome == Outcome.OPEN:
        return 0
    return max((call.duration or 0) - ((call.answer and call.answer.seconds) or 0), 0)


def time_lost(subjects: Collection[Subject]) -> float:
    """In attempts that failed, and in runs that a supervisor ended outside a call."""
    counted = (s for s in subjects if s.attempt or (s.facts.subject == "run" and s.facts.cause != "in-call"))
    return round(sum(subject.lost_s for subject in counted), 1)


def _untagged_turns(study: Study) -> int:
    return sum(run.first.kind == Kind.TURN_START and run.session is None for run in study.runs)


def config_warnings(study: Study) -> list[ConfigWarning]:
    home, resolver = study.input.home, study.limits.today
    if not home.settings.known:
        return []
    warnings = lint(resolver, home.job_routes(resolver).values())
    prefix = study.input.prefix
    return [one.model_copy(update={"file": prefix + one.file}) if prefix and one.file else one for one in warnings]


def _files_read(study: Study) -> Iterator[FileRead]:
    found = study.input
    for index, source in enumerate(found.sources):
        if index in found.recognised:
            yield FileRead(file=source.name, form=source.form, lines=source.lines)
    settings = found.home.settings
    beside = {
        settings.config.file: "config" if settings.known else None,
        settings.env.file: "variables" if settings.env.values else None,
        STATE_DB: "database" if found.sessions else None,
        EXECUTIONS_DB: "database" if found.executions else None,
    }
    yield from (FileRead(file=found.prefix + name, form=form, lines=None) for name, form in beside.items() if form)
