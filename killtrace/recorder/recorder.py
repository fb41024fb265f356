"""Turns Hermes's hooks, log calls and activity notes into events."""

from __future__ import annotations

import logging
import re
import threading
import time
import weakref
import zlib
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from . import allowed, host, messages
from .journal import Journal
from .pulse import Pulse
from .taps import agent_in, tap

OUTPUT_INTERVAL_S = 5.0
# Ended turns are kept too, since a supervisor can report its kill after its victim has stopped.
MAX_TURNS = 512

_CRON_SESSION = re.compile(r"cron_(.+)_\d{8}_\d{6}")
_TOOL_NOTE = re.compile(
    r"executing tool: (?P<one>\S+)$|executing \d+ tools concurrently: (?P<many>.+)"
    r"|tool completed: (?P<done>\S+) (?:\((?P<took>\d+\.\d+)s)?"
)


@dataclass
class Turn:
    id: str
    session: str | None
    job: str | None
    platform: str | None
    model: str | None = None
    provider: str | None = None
    reason: str | None = None
    ended: bool = False
    in_flight: bool = False
    streams: int = 0
    requested_at: float | None = None
    attempted_at: float | None = None
    output_at: float | None = None
    tools: list[str] = field(default_factory=list)
    thread: int = 0
    pulse: Pulse | None = None

    def settle(self) -> None:
        self.in_flight = False
        if self.pulse:
            self.pulse.stop()


class Recorder:
    """Records the turns that reach its hooks. The taps see the whole process, other profiles' turns included."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._turns: dict[str, Turn] = {}
        self._agents: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._exited = False

    def listen(self) -> None:
        # A handler would not do: `hermes -z` disables logging, so no record is ever made.
        for logger, methods in messages.SOURCES.items():
            for method in methods:
                tap(logging.getLogger(logger), method, self._journal.folder, self._on_log_call)

    # Hooks, named as Hermes names them.

    def pre_llm_call(self, **hook: Any) -> None:
        turn = self._open(hook)
        agent = self._agent_of(hook["turn_id"])
        turn.provider = allowed.name(getattr(agent, "provider", None))
        background = getattr(agent, "_memory_write_origin", None) == "background_review"
        self._write("turn_start", turn, {**_route(turn), "background": background}, host.settings(agent))

    def pre_api_request(self, **hook: Any) -> None:
        turn = self._open(hook)
        agent = self._agent_of(hook["turn_id"])
        turn.settle()
        turn.in_flight, turn.streams, turn.output_at, turn.tools = True, 0, None, []
        turn.requested_at = turn.attempted_at = time.time()
        # The hook's estimate leaves out the tool definitions, which the watchdogs count.
        tokens = allowed.integer(hook.get("approx_input_tokens"))
        fields = {
            "call": allowed.integer(hook.get("api_call_count")),
            **_route(turn),
            "base_url": allowed.url(hook.get("base_url")),
            "api_mode": allowed.word(hook.get("api_mode")),
            "context_tokens": tokens and tokens + len(str(getattr(agent, "tools", ""))) // 4,
            "effort": allowed.effort(_entry(getattr(agent, "reasoning_config", None), "effort")),
            "streaming": False if getattr(agent, "_disable_streaming", False) else None,
        }
        self._write("request", turn, fields, host.settings(agent))
        turn.pulse = Pulse(turn.thread, lambda: self._on_beat(turn), lambda: self._on_left(turn))

    def post_api_request(self, **hook: Any) -> None:
        turn = self._open(hook)
        turn.settle()
        fields = {
            "model": turn.model,
            "provider": turn.provider,
            "latency_s": allowed.number(hook.get("api_duration")),
            "context_tokens": allowed.integer(_entry(hook.get("usage"), "prompt_tokens")),
        }
        self._write("response", turn, fields)

    def api_request_error(self, **hook: Any) -> None:
        turn = self._open(hook)
        turn.settle()
        retry, limit = allowed.integer(hook.get("retry_count")), allowed.integer(hook.get("max_retries"))
        retries_left = hook.get("retryable") is True and retry is not None and retry + 1 < (limit or 0)
        error = hook.get("error")
        fields = _failure(_entry(error, "type"), _entry(error, "message"), hook.get("status_code"), turn.requested_at)
        fields |= {"final": False if retries_left else None, "reason": allowed.reason(hook.get("reason"))}
        self._write("error", turn, fields)

    def on_session_end(self, **hook: Any) -> None:
        # The CLI reports Ctrl-C by session alone.
        latest = {turn.session: turn for turn in list(self._turns.values()) if not turn.ended}
        turn = self._turns.get(hook["turn_id"]) if hook.get("turn_id") else latest.get(hook.get("session_id"))
        if turn:
            interrupted = hook.get("interrupted") is True
            failed = hook.get("failed", not interrupted and hook.get("completed") is False)
            self._end(turn, interrupted=interrupted, failed=failed is True)

    def on_exit(self) -> None:
        if self._journal.started and not self._exited:
            self._exited = True
            self._journal.write("exit", {})

    # The pulse of an open request.

    def _on_beat(self, turn: Turn) -> None:
        if turn.in_flight and time.time() - (turn.output_at or 0) >= OUTPUT_INTERVAL_S:
            self._write("waiting", turn, {})

    def _on_left(self, turn: Turn) -> None:
        turn.reason = "unreported"
        self._end(turn, interrupted=False, failed=False)

    # Taps.

    def _on_log_call(self, caller: FrameType, call: tuple[Any, ...]) -> None:
        template, args = call[0], call[1:]
        kind = messages.kind_of(template)
        if kind is None:
            return
        agent = agent_in(caller)
        if kind == "turn-start":
            self._follow(agent)
        elif turn := self._turn_of(agent):
            self._on_message(turn, kind, template, args)

    def _on_message(self, turn: Turn, kind: str, template: str, args: tuple[Any, ...]) -> None:
        labelled = messages.labelled(template, args)
        if kind in messages.KILLERS:
            if kill := messages.kill(kind, template, args):
                self._write("kill", turn, {**kill, "model": turn.model, "job": turn.job})
                if kind in messages.SUPERVISORS and turn.pulse:
                    # The run is over, though its request may stay open for as long as the process lives.
                    turn.pulse.stop()
        elif kind == "turn-end":
            turn.reason = allowed.reason(labelled.get("reason"))
        elif kind == "gave-up":
            turn.reason = "api_error"
            self._end(turn, interrupted=False, failed=True)
        elif kind == "drop":
            # The last inner attempt's failure is the outer attempt's, which the error hook reports.
            if args[0] != "exhausted":
                self._drop(turn, labelled.get("error_type"), labelled.get("error"), labelled.get("http_status"))
        elif kind == "early-end":
            self._drop(turn, None, template)
        else:
            self._drop(turn, type(args[-1]).__name__, args[-1])
            if kind == "reconnect":
                self._retry(turn)

    def _follow(self, agent: Any) -> None:
        self._agents[id(agent)] = agent
        tap(type(agent), "_touch_activity", self._journal.folder, self._on_activity)
        tap(type(agent), "_stream_diag_init", self._journal.folder, self._on_stream_attempt)

    def _on_activity(self, caller: FrameType, call: tuple[Any, ...]) -> None:
        agent, note = call[:2]
        turn = self._turn_of(agent)
        if turn is None:
            return
        if note == "receiving stream response":
            now = time.time()
            if turn.in_flight and (turn.output_at is None or now - turn.output_at >= OUTPUT_INTERVAL_S):
                event, turn.output_at = "output" if turn.output_at else "first_output", now
                self._write(event, turn, {})
        elif note.startswith("starting API call"):
            turn.thread = threading.get_ident()
        elif tools := _TOOL_NOTE.match(note):
            self._on_tools(turn, **tools.groupdict())

    def _on_tools(self, turn: Turn, one: str | None, many: str | None, done: str | None, took: str | None) -> None:
        # Some releases announce a batch and then each tool in it.
        for tool in many.split(", ") if many else [one] if one and one not in turn.tools else []:
            turn.tools.append(tool)
            self._write("tool_start", turn, {"tool": allowed.word(tool)})
        if done in turn.tools:
            turn.tools.remove(done)
            self._write("tool_end", turn, {"tool": allowed.word(done), "elapsed_s": float(took) if took else None})

    def _on_stream_attempt(self, caller: FrameType, call: tuple[Any, ...]) -> None:
        turn = self._turn_of(agent_in(caller))
        if turn and turn.in_flight:
            turn.streams += 1
            if turn.streams > 1:
                self._retry(turn)

    # Turns and their events.

    def _open(self, hook: dict[str, Any]) -> Turn:
        turn_id, session = hook["turn_id"], allowed.name(hook.get("session_id"))
        if turn_id not in self._turns:
            cron = _CRON_SESSION.fullmatch(session or "")
            digest = f"{zlib.crc32(ascii(turn_id).encode()):08x}"
            self._turns[turn_id] = Turn(digest, session, cron[1] if cron else None, allowed.word(hook.get("platform")))
            ended_first = sorted(self._turns.copy().items(), key=lambda item: not item[1].ended)
            for old, _ in ended_first[:-MAX_TURNS]:
                if forgotten := self._turns.pop(old, None):
                    forgotten.settle()
        turn = self._turns[turn_id]
        turn.session = session
        turn.model = allowed.name(hook.get("model"))
        turn.provider = allowed.name(hook.get("provider"))
        return turn

    def _turn_of(self, agent: object) -> Turn | None:
        return self._turns.get(getattr(agent, "_current_turn_id", ""))

    def _agent_of(self, turn_id: str) -> object:
        agents = (reference() for reference in self._agents.valuerefs())
        return next((agent for agent in agents if agent is not None and agent._current_turn_id == turn_id), None)

    def _drop(self, turn: Turn, error_type: object, error: object, status: object = None) -> None:
        if turn.in_flight:
            self._write("drop", turn, {**_failure(error_type, error, status, turn.attempted_at), "final": False})

    def _retry(self, turn: Turn) -> None:
        if turn.in_flight:
            turn.attempted_at, turn.output_at = time.time(), None
            self._write("retry", turn, {})

    def _end(self, turn: Turn, *, interrupted: bool, failed: bool) -> None:
        if turn.ended:
            return
        turn.ended = True
        turn.settle()
        if interrupted:
            self._write("interrupt", turn, {})
        outcome = {"reason": turn.reason, "interrupted": interrupted, "failed": failed}
        self._write("turn_end", turn, {**_route(turn), **outcome})

    def _write(self, event: str, turn: Turn, fields: dict[str, Any], settings: dict[str, Any] | None = None) -> None:
        self._journal.write(event, {"session": turn.session, "turn": turn.id, **fields}, settings)


def _route(turn: Turn) -> dict[str, Any]:
    return {"platform": turn.platform, "model": turn.model, "provider": turn.provider}


def _failure(error_type: object, error: object, status: object, since: float | None) -> dict[str, Any]:
    return {
        "error_type": allowed.word(error_type),
        "status": allowed.integer(status),
        "elapsed_s": allowed.number(since and time.time() - since),
        "error": allowed.phrase(error),
    }


def _entry(mapping: object, key: str) -> object:
    return mapping.get(key) if isinstance(mapping, dict) else None
