"""Small agent.log files, written turn by turn."""

from datetime import datetime, timedelta


class Log:
    def __init__(self, start="2027-01-02T02:00:00"):
        self.now, self.lines = datetime.fromisoformat(start), []
        self.session, self.model, self.calls, self.began = None, None, 0, self.now

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)
        return self

    def say(self, logger, message, level="INFO", tagged=True):
        tag = f" [{self.session}]" if tagged else ""
        self.lines.append(
            f"{self.now:%Y-%m-%d %H:%M:%S},{self.now.microsecond // 1000:03} {level}{tag} {logger}: {message}"
        )
        return self

    def turn(self, session, model="gpt-4.1", prompt="hello"):
        self.session, self.model, self.calls = session, model, 0
        self.began = self.wait(10).now
        return self.say(
            "agent.turn_context",
            f"conversation turn: session={session} model={model} provider=openrouter platform=cli history=0 "
            f"msg={prompt!r}",
        )

    def call(self, seconds):
        self.calls += 1
        latency, self.began = (self.wait(seconds).now - self.began).total_seconds(), self.now
        return self.say(
            "agent.conversation_loop",
            f"API call #{self.calls}: model={self.model} provider=openrouter in=900 out=10 total=910 "
            f"latency={latency:.1f}s",
        )

    def tool(self, seconds, name="terminal"):
        self.began = self.wait(seconds).now
        return self.say("agent.tool_executor", f"tool {name} completed ({seconds:.2f}s, 12 chars)")

    def work(self, rounds):
        for _ in range(rounds):
            self.call(2).tool(1)
        return self

    def kill(self, limit=180, after_output=0):
        """And the new request that Hermes sends at once."""
        self.wait(after_output + limit).say(
            "agent.chat_completion_helpers",
            f"Stream stale for {limit}s (threshold {limit}s) — no chunks received. model={self.model} "
            "context=~900 tokens. Killing connection.",
            "WARNING",
            tagged=False,
        )
        return self.say(
            "run_agent",
            "OpenAI client created (chat_completion_stream_request, shared=False) thread=Thread-1 (_call):1 "
            f"provider=openrouter base_url=https://openrouter.ai/api/v1 model={self.model}",
            tagged=False,
        )

    def end(self):
        return self.say(
            "agent.conversation_loop",
            f"Turn ended: reason=text_response(finish_reason=stop) model={self.model} api_calls={self.calls}/90 "
            f"budget={self.calls}/90 tool_turns=0 last_msg_role=assistant response_len=5 session={self.session}",
        )

    def save(self, folder, name="agent.log"):
        (folder / name).write_text("\n".join(self.lines) + "\n", encoding="utf-8")
        return folder / name
