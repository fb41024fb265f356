"""Says what killed a Hermes Agent model call."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from killtrace.api.analyze import analyze as analyze
    from killtrace.api.check import check as check
    from killtrace.api.explain import explain as explain
    from killtrace.api.export import export as export
    from killtrace.api.illustrate import illustrate as illustrate
    from killtrace.api.rules import list_rules as list_rules
    from killtrace.api.rules import show_rule as show_rule
    from killtrace.api.rules import verify_rules as verify_rules
    from killtrace.api.timeline import draw_run as draw_run
    from killtrace.api.tune import tune as tune
    from killtrace.api.watch import watch as watch
    from killtrace.api.watch import watch_once as watch_once
    from killtrace.errors import InputError as InputError
    from killtrace.errors import KilltraceError as KilltraceError
    from killtrace.errors import NothingRecognised as NothingRecognised

__version__ = "0.1.0"

# Loaded on first use, so that `killtrace --help` imports neither polars nor pydantic.
_PUBLIC = {
    "analyze": "killtrace.api.analyze",
    "check": "killtrace.api.check",
    "draw_run": "killtrace.api.timeline",
    "explain": "killtrace.api.explain",
    "export": "killtrace.api.export",
    "illustrate": "killtrace.api.illustrate",
    "list_rules": "killtrace.api.rules",
    "show_rule": "killtrace.api.rules",
    "verify_rules": "killtrace.api.rules",
    "tune": "killtrace.api.tune",
    "watch": "killtrace.api.watch",
    "watch_once": "killtrace.api.watch",
    "InputError": "killtrace.errors",
    "KilltraceError": "killtrace.errors",
    "NothingRecognised": "killtrace.errors",
}


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'killtrace' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return sorted(_PUBLIC)
