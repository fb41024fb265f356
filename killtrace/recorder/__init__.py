"""The flight recorder, a Hermes plugin.

This folder is copied into a Hermes home, so it imports only the standard library and its host.
"""

from __future__ import annotations

from typing import Any


def register(ctx: Any) -> None:
    """Hermes's entry point."""
    from . import host
    from .journal import FOLDER, Journal
    from .recorder import Recorder
    from .taps import at_exit, quietly

    recorder = Recorder(Journal(host.home() / FOLDER))
    # No stream hook: Hermes would count a display and behave differently. No pre_tool_call: it can veto a tool.
    for hook in (
        recorder.pre_llm_call,
        recorder.pre_api_request,
        recorder.post_api_request,
        recorder.api_request_error,
        recorder.on_session_end,
    ):
        ctx.register_hook(hook.__name__, quietly(hook))
    recorder.listen()
    at_exit(quietly(recorder.on_exit))
