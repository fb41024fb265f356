import json
from datetime import datetime, timedelta

import pytest
import yaml

from killtrace.api.studies import read_inputs, study_all
from killtrace.diagnose.study import Options
from killtrace.diagnose.tables import Tables
from killtrace.diagnose.tuning.replay import Candidate, Replay

URL = "https://llm.example.test/v1"


class Home:
    """A Hermes home whose log is written call by call."""

    def __init__(self, path, *, streaming=True, provider="custom", version="0.22.2", **config):
        self.path, self.streaming, self.provider, self.version = path, streaming, provider, version
        self.clock, self.lines, self.events = datetime(2027, 1, 2, 9), [], []
        self.config = {"model": {"provider": provider, "default": "acme-1", "base_url": URL}, **config}
        if not streaming:
            self.config["model"]["streaming"] = False
        (path / "logs").mkdir(parents=True)
        self.write_config()

    def write_config(self):
        (self.path / "config.yaml").write_text(yaml.safe_dump(self.config), encoding="utf-8")

    def turn(self, *latencies, model="acme-1", kills=(), tokens=900, platform="cli", pause=30, answers=True):
        """`kills` are the limits that cut the first call, before the attempt that took the first latency."""
        session = self._session(platform)
        tag, route = f"[{session}]", f"provider={self.provider} base_url={URL} model={model}"
        kind = "chat_completion_stream_request" if self.streaming else "chat_completion_request"
        send = f"INFO run_agent: OpenAI client created ({kind}, shared=False) thread=Thread-5 (_call):14 {route}"
        self._log(
            600,
            f"INFO {tag} agent.turn_context: conversation turn: session={session} model={model}"
            f" provider={self.provider} platform={platform} history=0 msg='hi'",
        )
        wasted = 0
        for limit in kills:
            self._log(0, send)
            stale = "Stream" if self.streaming else "Non-streaming API call"
            self._log(
                limit,
                f"WARNING {tag} agent.chat_completion_helpers: {stale} stale for {limit}s (threshold {limit}s)"
                f"{' — no chunks received' * self.streaming}. model={model} context=~{tokens:,} tokens."
                " Killing connection.",
            )
            self._log(
                0,
                f"WARNING {tag} agent.conversation_loop: API call failed (attempt 1/3) error_type=APIConnectionError"
                f" {route} summary=Connection error.",
            )
            self._log(0, f"WARNING {tag} agent.conversation_loop: Retrying API call in 20.0s (attempt 1/3) {route}")
            self.clock += timedelta(seconds=20)
            wasted += limit + 20
        for number, latency in enumerate(latencies, 1):
            self._log(pause * (number > 1), send)
            self._log(
                latency,
                f"INFO {tag} agent.conversation_loop: API call #{number}: model={model} provider={self.provider}"
                f" in={tokens} out=80 total={tokens + 80} latency={latency + wasted * (number == 1):.1f}s",
            )
        if answers:
            ending = "text_response(finish_reason=stop)" if latencies else "all_retries_exhausted_no_response"
            self._log(0, f"INFO {tag} agent.conversation_loop: Turn ended: reason={ending} session={session}")
        else:
            self._log(pause, send)
        (self.path / "logs/agent.log").write_text("".join(self.lines), encoding="utf-8")
        return self

    def recorded_turn(self, outputs, latency):
        """One streamed call in a recording, with output at these ages."""
        session, route = self._session("cli"), {"model": "acme-1", "provider": self.provider, "platform": "cli"}
        began = (self.clock - datetime(1970, 1, 1)).total_seconds()
        happenings = [
            (0, "process", {"release": self.version, "config": self.config, "env": {}}),
            (0, "turn_start", route),
            (0, "request", {**route, "call": 1, "base_url": URL, "context_tokens": 900}),
            *((age, "output" if index else "first_output", {}) for index, age in enumerate(outputs)),
            (latency, "response", {**route, "latency_s": latency, "context_tokens": 900}),
            (latency, "turn_end", {**route, "reason": "text_response"}),
        ]
        self.events += [
            json.dumps({"killtrace": 1, "event": event, "t": began + age, "pid": 7, "session": session, **fields})
            for age, event, fields in happenings
        ]
        self.clock += timedelta(seconds=latency + 600)
        (self.path / "recording.jsonl").write_text("\n".join(self.events) + "\n", encoding="utf-8")
        return self.path / "recording.jsonl"

    def _session(self, platform):
        stamp = f"{self.clock:%Y%m%d_%H%M%S}"
        return f"cron_6f1eecf637a3_{stamp}" if platform == "cron" else f"{stamp}_a1b2c3"

    def _log(self, after, text):
        self.clock += timedelta(seconds=after + 0.002)
        self.lines.append(f"{self.clock:%Y-%m-%d %H:%M:%S},{self.clock.microsecond // 1000:03} {text}\n")


@pytest.fixture
def home(tmp_path):
    return lambda name="home", **options: Home(tmp_path / name, **options)


@pytest.fixture(scope="session")
def replay():
    def run(path, *overrides, config=None, release=None, hermes_version="0.22.2", **hints):
        options = Options(hermes_version, **hints)
        (study,) = study_all(read_inputs(getattr(path, "path", path), options, ()), options, ())
        return Replay(Tables(study), Candidate.read(config, overrides, release))

    return run
