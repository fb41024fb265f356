"""Recomputes Hermes's timeouts and advises on them. Reads no user files and never loads polars."""

from killtrace.timeouts.behaviour import Behaviour, Release, load_behaviour
from killtrace.timeouts.ladder import Layer, Step
from killtrace.timeouts.request import CLIENT_TIMERS, DETECTORS, LAYERS, SUPERVISORS, Request
from killtrace.timeouts.resolver import Resolution, Resolver
from killtrace.timeouts.routes import Route
from killtrace.timeouts.settings import Settings

__all__ = [
    "CLIENT_TIMERS",
    "DETECTORS",
    "LAYERS",
    "SUPERVISORS",
    "Behaviour",
    "Layer",
    "Release",
    "Request",
    "Resolution",
    "Resolver",
    "Route",
    "Settings",
    "Step",
    "load_behaviour",
]
