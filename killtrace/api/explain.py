"""`killtrace.explain`: the timeouts in force in a home, and why."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from killtrace.errors import InputError, NothingRecognised, cause_of
from killtrace.home import Home, is_home, is_own, open_home, own_home, profiles, read_settings, secrets_of
from killtrace.home.config import hermes_can_decode, is_hermes_config
from killtrace.home.locate import active_profile, root_of
from killtrace.model import Model
from killtrace.privacy import MASK, rewritten, secret_pattern, showable_name
from killtrace.text import nearest
from killtrace.timeouts import SUPERVISORS, ConfigWarning, Release, Request, Resolver, Route, lint
from killtrace.timeouts.linting import out_of_reach
from killtrace.timeouts.overview import Change, LayerOverview, RouteOverview, differences, overview
from killtrace.timeouts.request import API_MODES, EFFORTS


class Problem(Model):
    file: str
    cause: str


class WhatIf(Model):
    hermes_version_before: str
    changes: list[Change]
    resolved_warnings: list[ConfigWarning] = Field(description="Those that no longer apply.")
    new_warnings: list[ConfigWarning]


class Explanation(Model):
    """With `overrides` or `compare`, everything but `what_if` describes the state after the change."""

    schema_version: Literal[1] = 1
    home: str
    hermes_version: str
    hermes_version_source: str
    notes: list[str] = Field(description="What was assumed.")
    problems: list[Problem] = Field(description="Files that could not be used.")
    layers: dict[str, LayerOverview] = Field(description="Those of the first route.")
    routes: list[RouteOverview]
    config_warnings: list[ConfigWarning]
    what_if: WhatIf | None


def explain(
    home: str | os.PathLike[str] | None = None,
    *,
    profile: str | None = None,
    hermes_version: str | None = None,
    provider: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
    api_mode: str | None = None,
    platform: str | None = None,
    context_tokens: int | None = None,
    effort: str | None = None,
    run_budget: float | None = None,
    elapsed: float | None = None,
    overrides: Iterable[str] = (),
    compare: str | None = None,
    rules: Iterable[str | os.PathLike[str]] = (),
) -> Explanation:
    """Every timeout layer of a home (by default the user's own) or of a config file, with its steps.

    Naming a provider, model, base URL, API mode or platform explains that one call; provider and model are
    runtime names. Otherwise each route of the home is explained. `overrides` are `KEY=VALUE` settings to try,
    and `compare` is a release to try.

    Raises InputError for input that cannot be used, and NothingRecognised for input that is not Hermes's.
    """
    asked = Request(provider, model, base_url, api_mode, platform, context_tokens, effort, run_budget, elapsed)
    _check(asked)
    opened = _open(
        _profile(home, profile) if profile else home,
        hermes_version,
        tuple(map(Path, rules)),
        needs_home=not (provider or model),
    )
    behaviour, overrides = opened.behaviour, tuple(overrides)
    before = Resolver(opened.settings, opened.release or behaviour.releases[-1], behaviour)
    after = before
    if overrides or compare:
        after = before.under(opened.settings.overridden(overrides), Release.parse(compare) if compare else None)
    routes = _distinct(overview(after, route.request, route.label) for route in _routes(opened, after, asked))
    warnings = lint(after, _jobs(opened, after))
    explanation = Explanation.model_construct(
        home=str(opened.path),
        hermes_version=str(after.release),
        hermes_version_source="--compare" if compare else opened.release_source,
        notes=[
            *_release_notes(opened, before, after),
            *_file_notes(opened, after),
            *_route_notes(opened, after, asked),
        ],
        problems=[Problem(file=file, cause=cause) for file, cause in opened.problems],
        layers=routes[0].layers,
        routes=routes,
        config_warnings=warnings,
        what_if=None if after is before else _what_if(opened, before, after, asked, warnings),
    )
    secret = re.compile(secret_pattern({*opened.secrets, *secrets_of(after.settings)}), re.IGNORECASE)
    return rewritten(explanation, lambda text: secret.sub(MASK, text))


def _check(asked: Request) -> None:
    for name, value, known in (("API mode", asked.api_mode, API_MODES), ("effort", asked.effort, EFFORTS)):
        if value is not None and value not in known:
            raise InputError(f"{value!r} is no {name}; choose from {', '.join(known)}")
    if not all(0 <= (number or 0) < math.inf for number in (asked.context_tokens, asked.run_budget_s, asked.elapsed_s)):
        raise InputError("a context size, run budget or elapsed time is a finite number, zero or more")


def _profile(home: str | os.PathLike[str] | None, name: str) -> Path:
    root = root_of(own_home() if home is None else Path(home))
    known = {"default": root, **{path.name: path for path in profiles(root)}}
    if name not in known:
        raise InputError(f"{root} has no profile {name!r}; choose from {', '.join(known)}")
    return known[name]


def _open(
    given: str | os.PathLike[str] | None, hermes_version: str | None, rules: tuple[Path, ...], *, needs_home: bool
) -> Home:
    own = own_home()
    path = own if given is None else Path(given)
    if given is None and not is_home(path):
        if needs_home:
            raise InputError(f"no Hermes home at {path}; name one, set HERMES_HOME, or ask about a --model")
        return open_home(path, own=True, hermes_version=hermes_version, rules=rules)
    try:
        is_folder = path.resolve(strict=True).is_dir()
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: {cause_of(error)}") from error
    if not is_folder and ".log" in path.suffixes:
        raise InputError(f"{path}: this is a log; give its home, or diagnose it with `killtrace {path}`")
    loose_config = not is_folder and path.name not in ("config.yaml", ".env")
    folder = path.parent if not is_folder or (path.name == "logs" and not is_home(path)) else path
    home = open_home(
        folder,
        own=is_own(folder),
        hermes_version=hermes_version,
        rules=rules,
    )
    if loose_config:
        config = read_settings(path, None).config
        if not is_hermes_config(config):
            raise NothingRecognised(f"{path}: not a Hermes config")
        return replace(
            home,
            path=path,
            settings=replace(home.settings, config=replace(config, file=path.name), known=True),
            problems=[p for p in home.problems if p[0] != "config.yaml"],
        )
    if not is_home(folder) and not any(name.startswith("HERMES_") for name in home.settings.env.values):
        raise NothingRecognised(f"{path}: no config.yaml, nor anything else of a Hermes home")
    if (cause := dict(home.problems).get("config.yaml")) and not home.settings.last_good:
        raise InputError(
            f"{folder / 'config.yaml'}: {cause}\n"
            "If Hermes cannot read it either, it runs on its defaults or on the last config that it loaded."
        )
    return home


def _names_one_call(asked: Request) -> bool:
    return any((asked.provider, asked.model, asked.base_url, asked.api_mode, asked.platform))


def _jobs(home: Home, resolver: Resolver) -> list[Route]:
    """Under its name where that is safe to show, and no other job has it."""
    names = {job.id: showable_name(job.label) for job in home.jobs.values()}
    uses = Counter(names.values())
    return [
        route._replace(label=f"cron job {names[job]}") if names[job] and uses[names[job]] == 1 else route
        for job, route in home.job_routes(resolver).items()
    ]


def _routes(home: Home, resolver: Resolver, asked: Request) -> list[Route]:
    routes = resolver.routes
    if _names_one_call(asked):
        # A model that the config does not name would be reached with /model, on the main provider.
        provider = resolver.complete(asked).provider or (None if asked.base_url else routes.main.request.provider)
        return [Route("this call", asked._replace(provider=provider))]
    shared = {name: getattr(asked, name) for name in ("context_tokens", "effort", "run_budget_s", "elapsed_s")}
    configured = (
        routes.main,
        *routes.fallbacks,
        routes.subagent,
        *routes.subagent_fallbacks,
        *_jobs(home, resolver),
    )
    return [route._replace(request=route.request._replace(**shared)) for route in configured]


def _distinct(routes: Iterable[RouteOverview]) -> list[RouteOverview]:
    """Routes to one model with the same limits are shown once."""
    kept: dict[str, RouteOverview] = {}
    for route in routes:
        limits = [(name, route.layers[name].seconds) for name in route.armed]
        signature = repr(
            (route.provider, route.model, route.endpoint, limits, route.by_context, route.worst_case.ending)
        )
        first = kept.get(signature)
        kept[signature] = first.model_copy(update={"labels": [*first.labels, *route.labels]}) if first else route
    return list(kept.values())


def _release_notes(home: Home, before: Resolver, after: Resolver) -> Iterator[str]:
    if home.release is None:
        yield (
            f"The release is unknown, so {before.release} is assumed. "
            "`killtrace analyze` may tell it from the logs; pass it as --hermes-version."
        )
    elif not home.release_exact:
        yield f"Hermes may be newer than {home.release}. Pass --hermes-version to be sure."
    for release in dict.fromkeys((before.release, after.release)):
        if note := home.behaviour.note(release):
            yield f"{note}."
    if after.release in home.behaviour.installed_floors:
        yield "The reasoning floors are those in the installed Hermes's source."


def _file_notes(home: Home, after: Resolver) -> Iterator[str]:
    last_good = home.settings.last_good
    if last_good in after.reader.configs and last_good:
        yield f"Hermes cannot use config.yaml, so this explains its last good copy, {last_good.file}."
    elif not home.settings.known:
        yield "No config.yaml was read, so these are the defaults."
    elif home.own and not hermes_can_decode(home.path / "config.yaml"):
        yield "Hermes cannot read config.yaml, so none of it is in force until you save it as UTF-8."
    if root_of(home.path) != home.path:
        yield "A profile inherits nothing from the main home's config.yaml and .env."
    elif active := active_profile(home.path):
        yield f"Hermes runs the profile {active.name} by default; see its settings with --profile {active.name}."
    elif others := [profile.name for profile in profiles(home.path)]:
        yield f"Each profile has its own settings; see them with --profile: {', '.join(others)}."


def _route_notes(home: Home, after: Resolver, asked: Request) -> Iterator[str]:
    main = after.routes.main
    if main.guessed and not asked.provider:
        guess = f"{main.request.provider} is assumed" if main.request.provider else "no key under providers is applied"
        yield f"Hermes picks the provider from its credentials, so {guess}. Pass the --provider that it logs."
    if asked.provider and (runtime := after.routes.runtime_provider(asked.provider)) != asked.provider:
        yield f"--provider takes a runtime name. As the main provider, {asked.provider} runs as {runtime}."
    if not _names_one_call(asked):
        for name in after.routes.unknown_providers:
            hint = nearest(name, home.behaviour.data.providers)
            yield f"The provider {name} is neither one that killtrace knows nor an endpoint in the config{hint}."
        yield from out_of_reach(after, _jobs(home, after))


def _what_if(home: Home, before: Resolver, after: Resolver, asked: Request, warnings: list[ConfigWarning]) -> WhatIf:
    old = {route.label: route.request for route in _routes(home, before, asked)}
    changes: dict[str, Change] = {}
    for route in _routes(home, after, asked):
        for change in differences(route.label, (before, old.get(route.label, route.request)), (after, route.request)):
            # A route that only inherits a change adds nothing.
            model = None if change.layer in (*SUPERVISORS, "breaker") else (route.request.provider, route.request.model)
            same = (model, change.model_dump(exclude={"route", "steps"}))
            changes.setdefault(repr(same), change)
    old_warnings = lint(before, _jobs(home, before))
    return WhatIf(
        hermes_version_before=str(before.release),
        changes=list(changes.values()),
        resolved_warnings=_missing_from(warnings, old_warnings),
        new_warnings=_missing_from(old_warnings, warnings),
    )


def _missing_from(these: list[ConfigWarning], candidates: list[ConfigWarning]) -> list[ConfigWarning]:
    present = {(warning.key, warning.kind, warning.file) for warning in these}
    return [warning for warning in candidates if (warning.key, warning.kind, warning.file) not in present]
