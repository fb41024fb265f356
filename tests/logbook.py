"""Writes a Hermes log, line by line, for tests."""

from datetime import datetime, timedelta

import killtrace

START = datetime(2027, 1, 5, 14, 0, 0)
ONE, OTHER = "20270105_140000_aaaaaa", "20270105_140000_bbbbbb"
CRON = "cron_6f1eecf637a3_20270105_140000"
URL = "https://llm.example.test/v1"
LOOP = "agent.conversation_loop"


class Log:
    """Each method takes the seconds since `start`. A session of None leaves the line untagged."""

    def __init__(self, folder=None, model="acme-1", start=START):
        self.folder, self.model, self.start, self.records = folder, model, start, []

    def line(self, t, message, session=None, level="INFO", logger=LOOP):
        stamp = f"{self.start + timedelta(seconds=t):%Y-%m-%d %H:%M:%S,%f}"[:-3]
        self.records.append((t, f"{stamp} {level}{f' [{session}]' if session else ''} {logger}: {message}\n"))
        return self

    def turn(self, t, session=ONE, platform="cli", msg="'hi'"):
        text = f"conversation turn: session={session} model={self.model} provider=custom platform={platform}"
        return self.line(t, f"{text} history=0 msg={msg}", session, logger="agent.turn_context")

    def client(self, t, what, session=None, thread="Thread-5 (_call):14"):
        route = f"thread={thread} provider=custom base_url={URL} model={self.model}"
        return self.line(t, f"OpenAI client {what} {route}", session, logger="run_agent")

    def request(self, t, **more):
        return self.client(t, "created (chat_completion_stream_request, shared=False)", **more)

    def answer(self, t, latency, session=ONE, tokens=900):
        usage = f"in={tokens} out=80 total={tokens + 80} latency={latency}s"
        return self.line(t, f"API call #1: model={self.model} provider=custom {usage}", session)

    def tool(self, t, took=1.0, session=ONE):
        return self.line(t, f"tool terminal completed ({took}s, 74 chars)", session, logger="agent.tool_executor")

    def end(self, t, reason="text_response(finish_reason=stop)", session=ONE):
        return self.line(t, f"Turn ended: reason={reason} model={self.model} api_calls=1/90", session)

    def kill(self, t, session=None, limit=180):
        text = f"Stream stale for {limit}s (threshold {limit}s) — no chunks received. model={self.model}"
        text += " context=~9,000 tokens. Killing connection."
        return self.line(t, text, session, "WARNING", "agent.chat_completion_helpers")

    def drop(self, t, elapsed, error="RemoteProtocolError error=peer closed connection"):
        text = f"Stream drop on attempt 2/3 — retrying. provider=custom error_type={error} chunks=0 elapsed={elapsed}s"
        return self.line(t, text, None, "WARNING", "agent.stream_diag")

    def error(self, t, kind, summary, session=ONE):
        route = f"provider=custom base_url={URL} model={self.model}"
        return self.line(
            t, f"API call failed (attempt 1/3) error_type={kind} {route} summary={summary}", session, "WARNING"
        )

    def interrupt(self, t, session=ONE):
        self.client(t, "aborted (stream_interrupt_abort, shared=False, tcp_force_closed=1)", session, "MainThread:1")
        return self.end(t + 0.1, "interrupted_during_api_call", session)

    def healthy_turn(self, t, session=OTHER):
        self.turn(t, session).request(t + 0.1).answer(t + 4, 3.9, session).tool(t + 5, session=session)
        return self.request(t + 5.1).answer(t + 9, 3.9, session).end(t + 9.1, session=session)

    def killed_turn(self, t, session=ONE):
        self.turn(t, session).request(t + 0.1).kill(t + 180.1).drop(t + 180.2, 180.1).request(t + 180.3)
        return self.answer(t + 300, 299.9, session).end(t + 300.1, session=session)

    @property
    def text(self):
        return "".join(line for _, line in sorted(self.records, key=lambda record: record[0]))

    def write(self):
        path = self.folder / "agent.log"
        path.write_text(self.text, encoding="utf-8")
        return path

    def analyze(self, now=None, **options):
        moment = None if now is None else self.start + timedelta(seconds=now)
        return killtrace.analyze(self.write(), now=moment, **options)

    def verdicts(self, now=None, **options):
        return [finding.verdict for finding in self.analyze(now, **options).findings]


def gist(report):
    """What must not depend on how the input was saved."""
    findings = [(one.verdict, one.session, one.time, one.summary) for one in report.findings]
    return findings, [(kill.killer, kill.time, kill.logged_threshold_s) for kill in report.kills]
