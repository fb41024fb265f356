"""Says what killed a Hermes Agent model call."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from killtrace.api.analyze import analyze as analyze
    from killtrace.api.check import check as check
    from killtrace.api.explain import explain as explain
    from killtrace.errors import InputError as InputError
    from killtrace.errors import KilltraceError as KilltraceError
    from killtrace.errors import NothingRecognised as NothingRecognised

__version__ = "0.1.0"

# Loaded on first use, so that `killtrace --help` imports neither polars nor pydantic.
_PUBLIC = {
    "analyze": "killtrace.api.analyze",
    "check": "killtrace.api.check",
    "explain": "killtrace.api.explain",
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
