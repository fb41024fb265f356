"""Everything about a home except its logs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from killtrace.home.config import home_settings
from killtrace.home.files import Problems, noting
from killtrace.home.installed import Evidence, detect_release, find_installation, installed_floors
from killtrace.home.jobs import JOBS_FILE, Job, read_jobs
from killtrace.home.secrets import secrets_of
from killtrace.timeouts import Behaviour, Release, Resolver, Route, Settings, load_behaviour


@dataclass(frozen=True, eq=False)
class Home:
    path: Path
    settings: Settings
    behaviour: Behaviour
    release: Release | None
    release_source: str
    release_exact: bool  # False for a lower bound
    problems: Problems
    jobs: Mapping[str, Job]
    own: bool = False

    @cached_property
    def secrets(self) -> frozenset[str]:
        return secrets_of(self.settings)

    def told_release(self, release: Release) -> Home:
        """As if it had been opened with this `--hermes-version`."""
        return replace(self, release=release, release_source="--hermes-version", release_exact=True)

    def job_routes(self, resolver: Resolver) -> dict[str, Route]:
        """By id, the route of each enabled job that calls a model."""
        return {
            job.id: resolver.routes.cron(f"cron job {job.id}", job.provider, job.model, job.base_url)
            for job in self.jobs.values()
            if job.calls_model and job.enabled
        }


def open_home(path: Path, *, own: bool, hermes_version: str | None = None, rules: tuple[Path, ...] = ()) -> Home:
    """A file that cannot be used goes into `problems`. Only a bad version or rule raises InputError.

    The shell's variables and the machine's managed files count only for the user's `own` home.
    """
    behaviour = load_behaviour(rules)
    problems: Problems = []
    settings = home_settings(path, problems, own=own)
    installation = find_installation(path, own=own)
    evidence: Evidence | None
    if hermes_version:
        evidence = Evidence(Release.parse(hermes_version), "--hermes-version", True)
    else:
        evidence = detect_release(path, installation, settings, behaviour, problems)
    if installation and (floors := installed_floors(installation, problems)):
        behaviour = behaviour.with_floors(floors, installation.release)
    jobs: Mapping[str, Job] = {}
    with noting(problems, JOBS_FILE):
        jobs = read_jobs(path)
    release, source, exact = evidence or (None, "nothing in the home names it", False)
    return Home(path, settings, behaviour, release, source, exact, problems, jobs, own)
