"""Small homes and recordings whose every length is chosen by the test."""

import json
from datetime import datetime, timedelta

START = datetime(2027, 1, 2, 2, 0)


class Log:
    """Each method adds one turn, an hour after the last."""

    def __init__(self, model="acme-1", hour=0):
        self.model, self.hour, self.lines = model, hour, []

    def answered(self, seconds):
        self._begin()
        return self._end(seconds)

    def killed(self, times=1):
        self._begin()
        for kill in range(1, times + 1):
            self._line(
                181 * kill - 1,
                "WARNING",
                f"agent.chat_completion_helpers: Stream stale for 180s (threshold 180s) — no chunks received. "
                f"model={self.model} context=~9,000 tokens. Killing connection.",
            )
            self._line(
                181 * kill,
                "WARNING",
                f"agent.stream_diag: Stream drop on attempt {kill + 1}/3 — retrying. provider=custom "
                "error_type=RemoteProtocolError error=peer closed connection chunks=0 elapsed=181.00s",
            )
        return self._end(181 * times + 5)

    def left_open(self):
        self._begin()
        return self

    def home(self, folder, config=""):
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        (folder / "logs/agent.log").write_text("".join(self.lines), encoding="utf-8")
        (folder / "config.yaml").write_text(settings(self.model, config), encoding="utf-8")
        return folder

    def _begin(self):
        self.start = START + timedelta(hours=self.hour)
        self.session, self.hour = f"{self.start:%Y%m%d_%H%M%S}_a1b2c3", self.hour + 1
        self._line(
            0,
            "INFO",
            f"agent.turn_context: conversation turn: session={self.session} model={self.model} provider=custom "
            "platform=cli history=0 msg='the private prompt'",
        )

    def _end(self, seconds):
        answer = f"API call #1: model={self.model} provider=custom in=9000 out=20 total=9020 latency={seconds:.1f}s"
        self._line(seconds, "INFO", f"agent.conversation_loop: {answer}")
        self._line(
            seconds,
            "INFO",
            f"agent.conversation_loop: Turn ended: reason=text_response(finish_reason=stop) model={self.model} "
            f"api_calls=1/90 budget=1/90 tool_turns=0 last_msg_role=assistant response_len=9 session={self.session}",
        )
        return self

    def _line(self, seconds, level, text):
        self.lines.append(
            f"{self.start + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S},000 {level} [{self.session}] {text}\n"
        )


def settings(model="acme-1", more=""):
    return f"model:\n  default: {model}\n  provider: custom\n  base_url: https://llm.example.test/v1\n{more}"


def stale_limit(seconds):
    return f"providers:\n  custom:\n    stale_timeout_seconds: {seconds}\n"


def recording(path, silent_s, total_s):
    """One streamed call under the default limit of 180 s, whose output is steady once it begins."""
    route = {"platform": "cli", "model": "acme-1", "provider": "custom"}
    url = "https://llm.example.test/v1"
    config = {"model": {"provider": "custom", "base_url": url, "default": "acme-1"}}
    turn = {"session": "20270102_020000_a1b2c3", "turn": "1b3a9318"}
    request = {"call": 1, "base_url": url, "api_mode": "chat_completions", "context_tokens": 2000}
    events = [
        ("process", 0, {"release": "0.22.2", "run_budget_s": None, "config": config, "env": {}}),
        ("turn_start", 0, {**turn, **route, "background": False}),
        ("request", 0, {**turn, **route, **request}),
        ("first_output", silent_s, turn),
        *(("output", t, turn) for t in range(silent_s + 5, total_s, 5)),
        ("response", total_s, {**turn, "model": "acme-1", "provider": "custom", "latency_s": total_s}),
        ("turn_end", total_s, {**turn, **route, "reason": "text_response", "interrupted": False, "failed": False}),
    ]
    lines = (
        {"killtrace": 1, "event": name, "t": 1798855200.0 + t, "utc_offset_s": 0, "pid": 7, **fields}
        for name, t, fields in events
    )
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines), encoding="ascii")
    return path


def statuses(result):
    return [ruling.status for one in result.inputs for ruling in one.rulings]
