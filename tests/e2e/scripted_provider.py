"""Runs one command beside a scripted chat-completions provider, inside a fresh network namespace.

    unshare --net python scripted_provider.py SCRIPT JOURNAL COMMAND...

SCRIPT is a JSON list with an entry per call of the turn. An entry lists the seconds of silence before each attempt's
answer; its last value repeats, and null means never. Every call but the last asks for a tool. JOURNAL gets a line per
request.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8400
ANSWER = "All services are running."
USAGE = {"prompt_tokens": 2400, "completion_tokens": 12, "total_tokens": 2412}


def bring_loopback_up():
    if [name for _, name in socket.if_nameindex() if _is_up(name)]:
        sys.exit("refusing to run outside a fresh network namespace")
    _interface_flags("lo", 0x8914, 1)  # SIOCSIFFLAGS, IFF_UP


def _is_up(name):
    return _interface_flags(name, 0x8913) & 1  # SIOCGIFFLAGS


def _interface_flags(name, request, flags=0):
    with socket.socket() as control:
        return struct.unpack("16sH22x", fcntl.ioctl(control, request, struct.pack("16sH22x", name.encode(), flags)))[1]


class Provider(ThreadingHTTPServer):
    def __init__(self, script, journal):
        super().__init__(("127.0.0.1", PORT), Handler)
        self.script, self.journal, self.attempts = script, journal, Counter()

    def plan(self, request):
        """The silence before the answer, and the answer."""
        if not request.get("tools"):  # a side call, such as the session's title
            return 0, {"content": "Status"}
        call = sum(message["role"] == "tool" for message in request["messages"])
        silences = self.script[call]
        silence = silences[min(self.attempts[call], len(silences) - 1)]
        self.attempts[call] += 1
        with self.journal.open("a") as journal:
            print(json.dumps({"t": time.time(), "call": call + 1, "silence_s": silence}), file=journal)
        if call + 1 == len(self.script):
            return silence, {"content": ANSWER}
        function = {"name": "session_search", "arguments": json.dumps({"query": f"service {call + 1}"})}
        return silence, {"tool_calls": [{"index": 0, "id": f"call_{call}", "type": "function", "function": function}]}


class Handler(BaseHTTPRequestHandler):
    # Chunked, as real providers are: otherwise a killed connection would look like a finished reply.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        silence, message = self.server.plan(request)
        message["role"] = "assistant"
        finish = "tool_calls" if "tool_calls" in message else "stop"
        envelope = {"id": "reply", "created": 0, "model": request["model"], "usage": USAGE}
        with suppress(ConnectionError):
            if request.get("stream"):
                self.begin("text/event-stream")
                threading.Event().wait(silence)
                chunk = {**envelope, "choices": [{"index": 0, "delta": message, "finish_reason": finish}]}
                self.finish_with(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
            else:
                threading.Event().wait(silence)
                self.begin("application/json")
                reply = {**envelope, "choices": [{"index": 0, "message": message, "finish_reason": finish}]}
                self.finish_with(json.dumps(reply))

    def begin(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()

    def finish_with(self, body):
        self.wfile.write(f"{len(body):x}\r\n{body}\r\n0\r\n\r\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    bring_loopback_up()
    provider = Provider(json.loads(sys.argv[1]), Path(sys.argv[2]))
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[3:]))
