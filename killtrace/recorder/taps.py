"""Ways to see what no hook reports. Each passes the call on as it came, and lets no error of ours out."""

from __future__ import annotations

import atexit
import functools
import inspect
import logging
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from types import FrameType
from typing import Any

Listener = Callable[[FrameType, tuple[Any, ...]], None]


def quietly(callback: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(callback)
    def guarded(*args: Any, **kwargs: Any) -> None:
        with suppress(Exception):
            callback(*args, **kwargs)

    return guarded


def tap(owner: object, method: str, key: Hashable, listener: Listener) -> None:
    """Show `listener` the caller's frame and the arguments of each call of a class's or a logger's method.

    A method is wrapped once, however many profiles load the plugin; a reload replaces the listener of its `key`.
    """
    if not hasattr(getattr(owner, method), "killtrace_listeners"):
        wrapper = _wrap(getattr(owner, method), is_logger=isinstance(owner, logging.Logger))
        is_static = isinstance(inspect.getattr_static(owner, method), staticmethod)
        setattr(owner, method, staticmethod(wrapper) if is_static else wrapper)
    getattr(owner, method).killtrace_listeners[key] = quietly(listener)


def _wrap(original: Callable[..., Any], *, is_logger: bool) -> Callable[..., Any]:
    listeners: dict[Hashable, Listener] = {}

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        for listener in tuple(listeners.values()):
            listener(sys._getframe(1), args)
        if is_logger:
            # The record must still name Hermes's file and line.
            kwargs["stacklevel"] = kwargs.get("stacklevel", 1) + 1
        return original(*args, **kwargs)

    vars(wrapper)["killtrace_listeners"] = listeners
    return wrapper


def agent_in(frame: FrameType) -> Any:
    """The agent that a frame of Hermes's is working on. A supervisor's victim comes before its own agent."""
    names = frame.f_locals
    this = names.get("self")
    candidates = [names.get("_timed_out_agent"), names.get("child"), names.get("agent"), this]
    candidates += [getattr(this, "agent", None), getattr(this, "_agent", None)]
    return next((candidate for candidate in candidates if hasattr(type(candidate), "_touch_activity")), None)


class _OneShotExit(logging.Handler):
    """`hermes -z` skips atexit but closes every handler, even one that is attached to no logger."""

    def __init__(self, callback: Callable[[], None]) -> None:
        super().__init__()
        self.callback = callback

    def close(self) -> None:
        # Elsewhere handlers are also closed when logging is merely reconfigured.
        if logging.root.manager.disable >= logging.CRITICAL:
            self.callback()


def at_exit(callback: Callable[[], None]) -> None:
    # The registration also keeps the handler alive: logging holds it only weakly.
    handler = _OneShotExit(callback)
    atexit.register(lambda: handler.callback())
