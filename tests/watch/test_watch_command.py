import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from io import StringIO

import pytest
from live_home import SESSION, LiveHome, answer, end, kill, stamped, turn
from rich.console import Console

from killtrace.api.watching.results import Tick
from killtrace.report.watch import show_live


@pytest.fixture
def home(tmp_path):
    home = LiveHome(tmp_path / "home")
    home.write(turn())
    return home


@pytest.mark.parametrize("output_format", ["text", "json"])
@pytest.mark.parametrize(("now", "code"), [("14:00:30", 0), ("14:01:03", 0), ("14:01:10", 1), ("14:20", 1)])
def test_once_fails_when_a_call_is_overdue(cli, home, now, code, output_format):
    result = cli("watch", home.path, "--once", "--now", now, "--format", output_format)
    assert result.exit_code == code
    assert SESSION in result.stdout
    assert "secret prompt" not in result.stdout


def test_once_as_text_and_as_json(cli, home):
    options = ("watch", home.path, "--once", "--now=14:00:45", "--hermes-version=0.19.0")
    assert cli(*options).stdout.splitlines() == [
        f"2027-01-12T14:00:45 status    {home.path} · 1 call in flight",
        f"2027-01-12T14:00:45 in_flight {SESSION}, call 1 to acme-1 on openrouter, silent for 45 s; "
        "stream-stale fires in 15 s if it stays silent. (inferred)",
    ]
    status = json.loads(cli(*options, "--format=json").stdout)
    assert (status["event"], status["overdue"], status["in_flight"][0]["due_in_s"]) == ("status", False, 15)


def test_a_secret_in_a_field_is_masked(cli, home):
    (home.path / ".env").write_text("OPENROUTER_API_KEY=made-up-0123456789\n")
    home.write(turn("other").replace("acme-1", "made-up-0123456789"))
    output = cli("watch", home.path, "--once", "--now=14:20", "--format=json").stdout
    assert "[secret]" in output
    assert "made-up" not in output


def test_a_monitor_gets_no_all_clear_from_the_wrong_place(cli, home, tmp_path):
    assert cli("watch", tmp_path / "missing", "--once").exit_code == 2
    assert cli("watch", home.log, "--once").exit_code == 2
    assert cli("watch", "--once").exit_code == 2
    assert cli("watch", tmp_path, "--once").exit_code == 3
    assert cli("watch", home.path, "--once", "--now=soon").exit_code == 2
    home.append('{"killtrace":2,"event":"request"}\n', home.path / "logs/killtrace/recording-1.jsonl")
    result = cli("watch", home.path, "--once", "--now=14:00:01")
    assert (result.exit_code, "newer than this killtrace" in result.stderr) == (2, True)


def test_the_live_view_prints_a_finding_once_above_the_calls(home):
    ticks = [Tick(home.watch(), [])]
    for _ in range(3):
        home.after(50)
        ticks.append(Tick(home.status, home.updates))
    screen = StringIO()
    show_live(Console(file=screen, force_terminal=True, width=80, height=24, no_color=True, markup=False), ticks)
    text = " ".join(screen.getvalue().split())
    assert text.count("error[silent-hang]") == 1
    assert text.index("fires in 10 s") < text.index("error[silent-hang]") < text.index("silent for 150 s")
    assert "killtrace recorder install" in text


@contextmanager
def watching(home):
    command = [sys.executable, "-m", "killtrace", "watch", home.path, "--hermes-version=0.19.0", "--format=json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        # Only so that a watch that says nothing fails the test instead of hanging it.
        deadline = threading.Timer(120, process.kill)
        deadline.start()
        try:
            yield process, map(json.loads, process.stdout)
        finally:
            deadline.cancel()
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_log_written_in_real_time(tmp_path):
    home = LiveHome(tmp_path)
    home.configure(1)

    def write(*records):
        home.epoch = time.time()
        for half in (text := stamped(home.epoch, *records))[:40], text[40:]:
            home.append(half)

    def until(wanted):
        return next(event for event in events if event["event"] == wanted)

    with watching(home) as (process, events):
        assert until("status")["in_flight"] == []
        write(turn())
        assert until("finding")["finding"]["verdict"] == "silent-hang"
        home.log.rename(home.log.with_name("agent.log.1"))
        write(answer(), end())
        assert until("ended")["outcome"] == "completed"
        home.log.write_text("")
        write(turn("next"), kill("next", 1), answer("next", 1.1), end("next"))
        finding = until("finding")["finding"]
        assert (finding["session"], finding["killer"]) == ("next", "stream-stale")
        process.send_signal(signal.SIGINT)
        assert (process.wait(), list(events), "Traceback" in process.stderr.read()) == (130, [], False)
