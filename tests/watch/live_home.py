"""A home whose log a test writes, and a watch over it whose clock the test keeps."""

import json
import os
from datetime import datetime

from killtrace.api.watch import Watcher
from killtrace.diagnose.study import Options

START = datetime(2027, 1, 12, 14, 0).timestamp()
SESSION, CRON = "20270112_140000_a1b2c3", "cron_6f1eecf637a3_20270112_140000"
CONFIG = "providers:\n  openrouter:\n    stale_timeout_seconds: {}\n"
ROUTE = "model=acme-1 provider=openrouter"


def turn(session=SESSION):
    platform = "cron" if session.startswith("cron") else "cli"
    said = f"conversation turn: session={session} {ROUTE} platform={platform} history=0 msg='the secret prompt'"
    return f"INFO [{session}] agent.turn_context: {said}"


def answer(session=SESSION, latency=2.0, number=1):
    said = f"API call #{number}: {ROUTE} in=900 out=80 total=980 latency={latency}s"
    return f"INFO [{session}] agent.conversation_loop: {said}"


def tool(session=SESSION):
    return f"INFO [{session}] agent.tool_executor: tool terminal completed (1.00s, 74 chars)"


def end(session=SESSION):
    said = f"Turn ended: reason=text_response(finish_reason=stop) model=acme-1 api_calls=1/90 session={session}"
    return f"INFO [{session}] agent.conversation_loop: {said}"


def kill(session=SESSION, limit=60):
    said = f"Stream stale for {limit}s (threshold {limit}s) — no chunks received. model=acme-1 context=~900 tokens."
    return f"WARNING [{session}] agent.chat_completion_helpers: {said} Killing connection."


def drop(elapsed=60):
    return (
        "WARNING agent.stream_diag: Stream drop on attempt 2/3 — retrying. subagent_id=- depth=0 provider=openrouter "
        "base_url=https://llm.example.test/v1 error_type=RemoteProtocolError error=peer closed connection without "
        "sending complete message body (incomplete chunked read) chain=- http_status=200 bytes=0 chunks=0 "
        f"elapsed={elapsed}.00s ttfb=- upstream=[-]"
    )


def stamped(epoch, *records):
    stamp = datetime.fromtimestamp(epoch).isoformat(" ", "milliseconds").replace(".", ",")
    return "".join(f"{stamp} {record}\n" for record in records)


class LiveHome:
    def __init__(self, path):
        self.path, self.log, self.epoch = path, path / "logs" / "agent.log", START
        self.log.parent.mkdir(parents=True)
        self.configure(60)

    def configure(self, limit):
        (self.path / "config.yaml").write_text(CONFIG.format(limit))
        os.utime(self.path / "config.yaml", (self.epoch, self.epoch))

    def append(self, data, file=None):
        file = file or self.log
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as stream:
            stream.write(data.encode() if isinstance(data, str) else data)
        os.utime(file, (self.epoch, self.epoch))

    def write(self, *records, file=None):
        self.append(stamped(self.epoch, *records), file)

    def record(self, event, offset=None, **fields):
        offset = (
            datetime.fromtimestamp(self.epoch).astimezone().utcoffset().total_seconds() if offset is None else offset
        )
        line = {"killtrace": 1, "event": event, "t": self.epoch, "utc_offset_s": offset, "pid": 7, **fields}
        self.append(json.dumps(line) + "\n", self.path / "logs/killtrace/recording-1-7.jsonl")

    def watch(self, version="0.19.0"):
        self.watcher = Watcher(self.path, Options(version))
        assert self.after(0) == []
        return self.status

    def after(self, seconds):
        """What happens, in words, by the time that these seconds have passed."""
        self.epoch += seconds
        self.status, self.updates = self.watcher.poll(self.epoch)
        return [update.finding.verdict if update.event == "finding" else update.event for update in self.updates]
