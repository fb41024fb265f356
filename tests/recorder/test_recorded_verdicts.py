"""The verdicts on what real Hermes recorded in each scenario of the end-to-end suite."""

import json
from pathlib import Path

import pytest

import killtrace

RECORDINGS = Path(__file__).parents[1] / "data" / "recordings"
STALE, CRON_HANG, KILL = "stale-during-reasoning", "cron-second-call-hang", ("stream-stale", 6, 6)
# The verdicts, the kills with their logged and recomputed thresholds, and the completed calls.
EXPECTED = {
    "healthy": (set(), [], 2),
    "stale-retry": ({STALE}, [KILL], 1),
    "breaker": ({STALE, "giveup-breaker"}, [KILL, KILL, KILL, ("breaker", None, None)], 0),
    "cron-hang": ({CRON_HANG, "supervisor-timeout"}, [("cron-inactivity", 16, 16)], 1),
    "cron-killed": ({CRON_HANG}, [], 1),
    "oneshot-hang": ({STALE}, [KILL], 1),
}
EXPECTED |= {f"oneshot-{name}": EXPECTED[name] for name in ("healthy", "stale-retry", "breaker")}


def told(*paths, **hints):
    report = killtrace.analyze(paths, **hints)
    kills = [(kill.killer, kill.logged_threshold_s, kill.recomputed_threshold_s) for kill in report.kills]
    return {finding.verdict for finding in report.findings}, kills, report.summary.completed_calls


@pytest.mark.parametrize("recording", sorted(RECORDINGS.iterdir()), ids=lambda path: path.stem)
def test_a_recording_alone(recording):
    assert told(recording) == EXPECTED[recording.stem]


def test_only_the_pulse_shows_a_hang_without_a_clock(tmp_path):
    (finding,) = killtrace.analyze(RECORDINGS / "cron-killed.jsonl").findings
    assert finding.confidence == "high"
    lines = (RECORDINGS / "cron-killed.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "cut.jsonl").write_text("".join(line for line in lines if '"waiting"' not in line))
    assert told(tmp_path / "cut.jsonl") == (set(), [], 1)


def test_a_copy_counts_once(tmp_path):
    for name in ("a.jsonl", "b.jsonl"):
        (tmp_path / name).write_bytes((RECORDINGS / "stale-retry.jsonl").read_bytes())
    assert told(tmp_path) == EXPECTED["stale-retry"]


def test_damaged_lines_and_unknown_events_spoil_nothing_else(tmp_path):
    lines = (RECORDINGS / "stale-retry.jsonl").read_text().splitlines()
    novel = json.dumps({"killtrace": 1, "event": "novel", "t": json.loads(lines[2])["t"], "pid": 1})
    (tmp_path / "odd.jsonl").write_text("\n".join([*lines[:3], lines[3][:70], novel, *lines[3:], lines[2][:90]]))
    assert told(tmp_path / "odd.jsonl") == EXPECTED["stale-retry"]
    assert [one.cause for one in killtrace.analyze(tmp_path / "odd.jsonl").skipped] == ["2 damaged lines left out"]


def test_a_recording_that_a_tool_has_rewritten(tmp_path):
    events = map(json.loads, (RECORDINGS / "breaker.jsonl").read_text().splitlines())
    (tmp_path / "sorted.jsonl").write_text("".join(json.dumps(event, sort_keys=True) + "\n" for event in events))
    assert told(tmp_path / "sorted.jsonl") == EXPECTED["breaker"]


def test_a_killed_process_has_not_been_hanging_ever_since():
    report = killtrace.analyze(RECORDINGS / "cron-killed.jsonl", now="2099-01-01T00:00")
    assert (report.in_flight, [kill.killer for kill in report.kills]) == ([], ["process-exit"])
    assert report.summary.time_lost_s < 60


def test_a_restart_with_the_same_pid_is_another_process(tmp_path):
    killed, later = (
        [json.loads(line) for line in (RECORDINGS / name).read_text().splitlines()]
        for name in ("cron-killed.jsonl", "healthy.jsonl")
    )
    events = [{**event, "pid": 1, "instance": "aa"} for event in killed]
    events += [{**event, "pid": 1, "instance": "bb", "t": event["t"] + 7200} for event in later[:-1]]
    (tmp_path / "both.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    assert killtrace.analyze(tmp_path / "both.jsonl").summary.time_lost_s < 60


def test_the_sample(samples):
    assert told(samples / "recording.jsonl")[0] == {STALE, CRON_HANG, "supervisor-timeout"}
