"""Each scenario runs once; its tests share the result, and the last step reruns it with killtrace's fix."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import pytest
from hermes_harness import API_KEY, PROMPT, SCENARIOS, STALE_S, UNSHARE, Sandbox, official_hermes
from scripted_provider import ANSWER

pytestmark = pytest.mark.e2e

FIRST_CALL = "process turn_start request first_output response tool_start tool_end"
# On 0.19.0 a kill misses its socket, so the attempt ends only when its late answer arrives and is thrown away.
KILLED = "kill first_output"
RETRIED = f"{KILLED} drop retry"


@dataclass(frozen=True)
class Expected:
    events: str
    kills: list
    verdicts: frozenset = frozenset()
    # The finding whose fix must save the call.
    fixed_by: str | None = None


STALE, BREAKER, CRON_HANG = "stale-during-reasoning", "giveup-breaker", "cron-second-call-hang"
EXPECTED = {
    "healthy": Expected(f"{FIRST_CALL} request first_output response turn_end exit", []),
    "stale-retry": Expected(
        f"process turn_start request {RETRIED} first_output response turn_end exit",
        [("stream-stale", STALE_S)],
        {STALE},
        STALE,
    ),
    "breaker": Expected(
        f"process turn_start request {RETRIED} {RETRIED} {KILLED} error request error turn_end exit",
        [("stream-stale", STALE_S)] * 3,
        {BREAKER, STALE},
        BREAKER,
    ),
    "cron-hang": Expected(
        "process turn_start request response tool_start tool_end request kill",
        [("cron-inactivity", 16)],
        {CRON_HANG, "supervisor-timeout"},
        CRON_HANG,
    ),
    "cron-killed": Expected("process turn_start request response tool_start tool_end request", [], {CRON_HANG}),
    "oneshot-hang": Expected(f"{FIRST_CALL} request kill", [("stream-stale", STALE_S)], {STALE}),
}
EXPECTED |= {f"oneshot-{name}": EXPECTED[name] for name in ("healthy", "stale-retry", "breaker")}
LOGGED = [name for name, scenario in SCENARIOS.items() if scenario.surface != "oneshot"]


@dataclass(frozen=True)
class Run:
    sandbox: Sandbox
    now: str
    events: list
    logs_alone: Path
    recording_alone: Path


@pytest.fixture(scope="module")
def run(request, tmp_path_factory):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"Hermes is only run off the network, and `{' '.join(UNSHARE)}` does not work here")
    hermes = official_hermes()

    def once(name, folder):
        sandbox = Sandbox(hermes, SCENARIOS[name], folder)
        now = sandbox.run()
        logs = shutil.copytree(sandbox.home, folder / "logs-alone", ignore=shutil.ignore_patterns("killtrace"))
        (recording,) = sandbox.recordings.iterdir()
        return Run(sandbox, now, sandbox.events(), logs, shutil.copy(recording, folder / "recording.jsonl"))

    # The runs mostly sleep, each in a network of its own, so they go two at a time.
    wanted = [item.callspec.params["name"] for item in request.session.items if item.module is request.module]
    with ThreadPoolExecutor(2) as pool:
        runs = {name: pool.submit(once, name, tmp_path_factory.mktemp(name)) for name in dict.fromkeys(wanted)}
        yield lambda name: runs[name].result()
        pool.shutdown(cancel_futures=True)


def analyze(path, *options):
    command = [sys.executable, "-m", "killtrace", "analyze", path, *options, "--format", "json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def assert_diagnosis(report, name, result):
    expected = EXPECTED[name]
    assert {finding["verdict"] for finding in report["findings"]} == expected.verdicts
    assert {finding["session"] for finding in report["findings"]} <= {result.events[1]["session"]}
    kills = [kill for kill in report["kills"] if kill["killer"] != "breaker"]
    assert [(kill["killer"], kill["logged_threshold_s"]) for kill in kills] == expected.kills
    assert [(kill["killer"], kill["recomputed_threshold_s"]) for kill in kills] == expected.kills
    assert report["summary"]["completed_calls"] == expected.events.count("response")


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_recording(run, name):
    result = run(name)
    # A missed kill repeats for as long as the request stays open.
    names = (event["event"] for event in result.events if event["event"] != "waiting")
    assert " ".join(event for event, _ in groupby(names)) == EXPECTED[name].events
    assert {event["utc_offset_s"] for event in result.events} == {3600}
    assert not [text for text in (API_KEY, PROMPT, ANSWER) if text in json.dumps(result.events)]


@pytest.mark.parametrize("name", ["oneshot-stale-retry"])
def test_hermes_prints_and_logs_no_call_under_oneshot(run, name):
    result = run(name)
    assert result.sandbox.terminal.read_text() == f"{ANSWER}\n"
    assert not [log for log in result.logs_alone.glob("logs/*.log") if "Stream stale" in log.read_text()]


@pytest.mark.parametrize("name", LOGGED)
def test_the_verdict_from_the_logs_alone(run, name):
    result = run(name)
    assert_diagnosis(analyze(result.logs_alone, "--now", result.now, "--hermes-version", "0.19.0"), name, result)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_verdict_from_the_recording_alone(run, name):
    result = run(name)
    assert_diagnosis(analyze(result.recording_alone), name, result)


@pytest.mark.parametrize("name", LOGGED)
def test_logs_and_recording_together_count_each_call_once(run, name):
    result = run(name)
    assert_diagnosis(analyze(result.sandbox.home, "--now", result.now), name, result)
    assert_diagnosis(analyze(result.logs_alone, result.recording_alone, "--now", result.now), name, result)


@pytest.mark.parametrize("name", [name for name in SCENARIOS if EXPECTED[name].fixed_by])
def test_the_call_survives_with_the_fix(run, name, tmp_path):
    result = run(name)
    findings = analyze(result.sandbox.home, "--now", result.now)["findings"]
    (fix,) = [finding["fix"] for finding in findings if finding["verdict"] == EXPECTED[name].fixed_by]
    assert fix, "killtrace offered no fix"

    again = Sandbox(result.sandbox.hermes, SCENARIOS[name], tmp_path)
    again.apply(fix["config"], fix["env"])
    again.run(abandon=False)

    events = again.events()
    assert [event["call"] for event in events if event["event"] == "request"][-1] == len(again.scenario.script)
    assert [(end["reason"], end["failed"]) for end in events if end["event"] == "turn_end"] == [
        ("text_response", False)
    ]
    # A slow answer must now be waited for. A request that is never answered has to be ended by something.
    if all(request["silence_s"] is not None for request in again.requests()):
        assert [event for event in events if event["event"] == "kill"] == []
