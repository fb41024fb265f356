"""Recomputes Hermes's timeouts and advises on them. Reads no user files and never loads polars."""

from killtrace.timeouts.alternatives import (
    describe_releases,
    explain_mismatch,
    matches,
    releases_fitting,
    upgrade_that_helps,
)
from killtrace.timeouts.behaviour import Behaviour, Release, load_behaviour
from killtrace.timeouts.fixes import combine, give_up_sooner, set_limit, wait_longer
from killtrace.timeouts.ladder import Layer, Step
from killtrace.timeouts.linting import lint
from killtrace.timeouts.proof import Fix, Limit, apply_fix
from killtrace.timeouts.request import CLIENT_TIMERS, DETECTORS, LAYERS, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolution, Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.settings import Settings
from killtrace.timeouts.warning import ConfigWarning
from killtrace.timeouts.worst import WorstCase, worst_case

__all__ = [
    "CLIENT_TIMERS",
    "DETECTORS",
    "LAYERS",
    "SUPERVISORS",
    "Behaviour",
    "ConfigWarning",
    "Fix",
    "Layer",
    "Limit",
    "Release",
    "Request",
    "Resolution",
    "Resolver",
    "Route",
    "Settings",
    "Step",
    "WorstCase",
    "apply_fix",
    "combine",
    "describe_releases",
    "explain_mismatch",
    "give_up_sooner",
    "lint",
    "load_behaviour",
    "matches",
    "releases_fitting",
    "set_limit",
    "upgrade_that_helps",
    "wait_longer",
    "worst_case",
]
