"""Studies to one answer to "what should my timeouts be?"."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from killtrace.diagnose.notes import notes
from killtrace.diagnose.releases import Releases
from killtrace.diagnose.results import Skipped
from killtrace.diagnose.study import Study
from killtrace.diagnose.summary import config_warnings, home_summary
from killtrace.diagnose.tables import Tables
from killtrace.diagnose.tuning import measures
from killtrace.diagnose.tuning.advice import Adviser
from killtrace.diagnose.tuning.measures import Key, Usage
from killtrace.diagnose.tuning.replay import Candidate, Replay
from killtrace.diagnose.tuning.results import HomeTuning, Route, RouteChange, Tuning, WhatIf
from killtrace.ingest.reading import Input
from killtrace.timeouts import Release

_MOST_CASUALTIES = 100
_AMPLE_HEADROOM = 0.5


def assume_release(found: Input, release: Release) -> None:
    """An input that names no release is taken to have run on this one, if its wording allows."""
    releases = Releases(found, overridden=False)
    fitting = releases.fitting(float("inf"))
    if releases.named is None and fitting[0] <= release <= fitting[-1]:
        found.home = found.home.told_release(release)


def build_tuning(studies: Sequence[Study], candidate: Candidate, skipped: Sequence[Skipped]) -> Tuning:
    return Tuning(
        homes=[_tune(study, candidate) for study in studies],
        config_warnings=[warning for study in studies for warning in config_warnings(study)],
        skipped=list(skipped),
    )


def _tune(study: Study, candidate: Candidate) -> HomeTuning:
    today = Replay(Tables(study), Candidate())
    adviser, tightest = Adviser(today), measures.tightest(today)
    usage = dict.fromkeys(adviser.incidents, Usage()) | measures.usage(today)
    keys = sorted(usage, key=lambda key: (-usage[key].time_lost_s, -usage[key].calls, str(key)))
    advice, fix = adviser.together({key: adviser.advise(key, usage[key], tightest.get(key)) for key in keys})
    routes = [
        Route(
            provider=key[0],
            model=key[1],
            **usage[key]._asdict(),
            tightest=tightest.get(key),
            action=advice[key].action,
            reason=advice[key].reason,
        )
        for key in keys
    ]
    what_if = _what_if(Replay(today.tables, candidate, today.past), keys) if candidate.given else None
    return HomeTuning(
        input=home_summary(study),
        routes=routes,
        fix=fix,
        fix_effect=measures.effect(Replay(today.tables, Candidate(fix=fix), today.past)) if fix else None,
        what_if=what_if,
        notes=list(_notes(study, routes, what_if)),
    )


def _what_if(replay: Replay, keys: Sequence[Key]) -> WhatIf:
    study, resolver, candidate = replay.tables.study, replay.trial.resolver, replay.candidate
    tightest, effects = measures.tightest(replay), measures.effects(replay)
    return WhatIf(
        hermes_version=str(resolver.release),
        differs_from_today=bool(candidate.config or candidate.overrides)
        or resolver.release != study.limits.today.release,
        effect=measures.effect(replay),
        routes=[
            RouteChange(provider=key[0], model=key[1], tightest=tightest.get(key), effect=effects[key])
            for key in keys
            if key in effects
        ],
        casualties=list(replay.casualties(_MOST_CASUALTIES)),
        config_warnings=replay.new_warnings(),
    )


def _notes(study: Study, routes: Sequence[Route], what_if: WhatIf | None) -> Iterator[str]:
    general = list(notes(study))
    yield from general
    if routes and not study.limits.settings.known and not any(note.startswith("No config") for note in general):
        yield "No config was found, so today's limits are Hermes's defaults. Add config.yaml and .env."
    bounds = [
        route.tightest.headroom for route in routes if route.calls and route.tightest and not route.tightest.measured
    ]
    if any((headroom or 0) < _AMPLE_HEADROOM for headroom in bounds) or (what_if and what_if.effect.killed_possibly):
        yield (
            "A streamed call's length only bounds how long it was silent."
            " The flight recorder measures that (`killtrace recorder install`)."
        )
    note = what_if and study.input.home.behaviour.note(Release.parse(what_if.hermes_version))
    if note and note not in general:
        yield note
