"""Seeded, synthetic inputs for benchmarks/speed.py. Their timings are invented, so they say nothing about accuracy."""

import heapq
import json
import random
from collections import Counter
from datetime import UTC, datetime
from itertools import count

EPOCH = 1_780_000_000
ROUTES = [("openrouter", "acme/chat-2", 180), ("deepseek", "deepseek-r1", 600), ("openrouter", "qwen/qwq-32b", 300)]
CHATTER = [
    "INFO gateway.platforms.base: [Telegram] Sending response (1482 chars) to 5550100",
    "INFO agent.auxiliary_client: Auxiliary auto-detect: using main provider openrouter (acme/chat-2)",
    "INFO hermes_cli.plugins: Plugin 'browser-use' registered browser provider: browser-use",
    "INFO tools.terminal_tool: Cleaned up inactive environment for task: default",
    "INFO gateway.run: inbound message: platform=telegram user=u chat=5550100 msg='why did the build time out ✅'",
    "INFO hermes_cli.mem_trim: memory trim: reason=housekeeping rss_kib=276316->270568 threads=19 duration_ms=61.0",
    "WARNING gateway.platforms.telegram: Telegram network error, scheduling reconnect: httpx.ReadTimeout"
    + '\n  File "httpx/_client.py", line 914, in send\n    response = self._send_handling_auth(' * 3,
]


def events(seed, sessions, kill_share):
    """Endless (time, what, session, route, seconds), from sessions that run side by side."""

    def lane(chance, number):
        t = EPOCH + chance.uniform(0, 60)
        for serial in count():
            route = chance.choice(ROUTES)
            session = f"{datetime.fromtimestamp(t, UTC):%Y%m%d_%H%M%S}_{number:03x}{serial % 4096:03x}"
            for _ in range(chance.randint(1, 6)):
                yield (t := t + 5 + chance.expovariate(1 / 60)), "turn_start", session, route, 0
                for remaining in reversed(range(chance.randint(1, 10))):
                    began = t = t + 0.1
                    yield t, "request", session, route, 0
                    if chance.random() < kill_share:
                        yield (t := t + route[2]), "kill", session, route, route[2]
                        yield (t := t + 0.1), "retry", session, route, 0
                    yield (t := t + min(chance.lognormvariate(1.8, 0.9), 170)), "response", session, route, t - began
                    for _ in range(chance.randint(1, 8) if remaining else 0):
                        yield (t := t + (took := chance.random())), "tool_end", session, route, took
                yield (t := t + 0.1), "turn_end", session, route, 0

    return heapq.merge(*(lane(random.Random(f"{seed}/{number}"), number) for number in range(sessions)))


def log_records(what, session, route, seconds, t):
    provider, model, limit = route
    where = f"thread=Thread-7 (_call):{int(session[-6:], 16)} provider={provider} base_url=https://api.example.test/v1"
    client, loop = "INFO run_agent: OpenAI client", f"INFO [{session}] agent.conversation_loop:"
    match what:
        case "turn_start":
            said = f"session={session} model={model} provider={provider} platform=telegram history=4 msg='Sum it up'"
            yield f"INFO [{session}] agent.turn_context: conversation turn: {said}"
        case "request" | "retry":
            yield f"{client} created (chat_completion_stream_request, shared=False) {where} model={model}"
        case "kill":
            said = f"(threshold {limit}s) — no chunks received. model={model} context=~9,000 tokens."
            yield f"WARNING agent.chat_completion_helpers: Stream stale for {limit}s {said} Killing connection."
        case "response":
            yield f"{client} closed (stream_request_complete, shared=False, tcp_force_closed=0) {where} model={model}"
            usage = f"in=9000 out=80 total=9080 latency={seconds:.1f}s"
            yield f"{loop} API call #1: model={model} provider={provider} {usage}"
        case "tool_end":
            yield f"INFO [{session}] agent.tool_executor: tool terminal completed ({seconds:.2f}s, 7410 chars)"
            yield from (CHATTER[(int(t * 1000) + shift) % len(CHATTER)] for shift in (0, 3))
        case "turn_end":
            yield f"{loop} Turn ended: reason=text_response(finish_reason=stop) model={model} api_calls=3/90"


def as_log(t, what, session, route, seconds):
    stamp = f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M:%S,%f}"[:-3]
    return "".join(f"{stamp} {record}\n" for record in log_records(what, session, route, seconds, t))


def as_recording(t, what, session, route, seconds):
    provider, model, limit = route
    line = {"killtrace": 1, "event": what, "t": round(t, 3), "utc_offset_s": 0, "pid": 1, "session": session}
    line |= {
        "turn_start": {"platform": "telegram", "model": model, "provider": provider, "background": False},
        "request": {"model": model, "provider": provider, "api_mode": "chat_completions", "context_tokens": 9000},
        "kill": {"killer": "stream-stale", "waited_s": limit, "threshold_s": limit, "model": model},
        "response": {"model": model, "provider": provider, "latency_s": round(seconds, 3), "context_tokens": 9000},
        "tool_end": {"tool": "terminal", "elapsed_s": round(seconds, 3)},
        "turn_end": {"reason": "text_response", "failed": False},
    }.get(what, {})
    return json.dumps(line, separators=(",", ":")) + "\n"


def as_trace(t, what, session, route, seconds):
    if what not in ("response", "tool_end"):
        return ""
    values = {"session.id": session, "gen_ai.request.model": route[1], "gen_ai.provider.name": route[0]}
    values |= {"llm.response.duration_ms": str(seconds * 1000), "output.value": "lorem ipsum " * 40}
    values |= {f"llm.request.parameter_{number}": "value" for number in range(20)}
    span = {
        "traceId": session.encode().hex()[-32:],
        "spanId": f"{int(t * 1e6):016x}",
        "name": f"api.{route[1]}" if what == "response" else "tool.terminal",
        "startTimeUnixNano": str(int((t - seconds) * 1e9)),
        "endTimeUnixNano": str(int(t * 1e9)),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in values.items()],
        "status": {"code": 1},
    }
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}, separators=(",", ":")) + "\n"


def write(path, spell, *, megabytes=None, calls=None, sessions=3, kill_share=0.01, seed=1):
    """Returns how many events of each kind went into the file."""
    written = Counter()
    with path.open("wb") as file:
        for event in events(seed, sessions, kill_share):
            if file.tell() >= megabytes * 1e6 if megabytes else written["response"] >= calls:
                break
            written[event[1]] += bool(file.write(spell(*event).encode()))
    return written
