"""Recomputes Hermes's timeouts and advises on them. Reads no user files and never loads polars."""

from importlib import import_module
from typing import TYPE_CHECKING

from killtrace.timeouts.behaviour import Behaviour, Release, load_behaviour
from killtrace.timeouts.ladder import Layer, Step
from killtrace.timeouts.linting import lint
from killtrace.timeouts.request import CLIENT_TIMERS, DETECTORS, LAYERS, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolution, Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.settings import Settings
from killtrace.timeouts.warning import ConfigWarning
from killtrace.timeouts.worst import WorstCase, worst_case

if TYPE_CHECKING:
    from killtrace.timeouts.alternatives import (
        describe_releases,
        explain_mismatch,
        matches,
        releases_fitting,
        upgrade_that_helps,
    )
    from killtrace.timeouts.fixes import combine, give_up_sooner, set_limit, wait_longer
    from killtrace.timeouts.proof import Fix, Limit, apply_fix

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


def __getattr__(name: str) -> object:
    """Loads fixes and mismatches on first use: `explain` needs neither, and its start-up is most of its time."""
    modules = (import_module(f"{__name__}.{module}") for module in ("proof", "fixes", "alternatives"))
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return next(getattr(module, name) for module in modules if hasattr(module, name))
