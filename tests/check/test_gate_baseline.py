import json
import os
import shutil
from pathlib import Path

import pytest
from gate_homes import Log, statuses

import killtrace

BASELINE = Path("killtrace-baseline.json")


def test_only_a_new_finding_fails(cli):
    log = Log().killed()
    run = cli("check", log.home(Path("home")), "--update-baseline")
    assert (run.exit_code, "1 entry, 1 added, 0 removed" in run.stdout) == (0, True)
    assert cli("check", "home").exit_code == 0
    assert cli("check", "home", "--isolated").exit_code == 1
    log.killed().home(Path("home"))
    assert statuses(killtrace.check("home")) == ["accepted", "fails"]
    assert statuses(killtrace.check("home", max_kills=1)) == ["accepted", "tolerated"]


@pytest.mark.parametrize("cut", range(1, 7))
def test_a_fingerprint_survives_rotation_at_any_line_and_a_move(cut):
    log = Log().killed(times=2).killed()
    killtrace.check(log.home(Path("home")), update_baseline=True)
    logs = Path(shutil.move("home", "moved")) / "logs"
    (logs / "agent.log.1").write_text("".join(log.lines[:cut]))
    (logs / "agent.log").write_text("".join(log.lines[cut:]))
    assert statuses(killtrace.check("moved")) == ["accepted"] * 2
    (logs / "agent.log.1").unlink()
    assert "fails" not in [
        r.status for r in killtrace.check("moved").inputs[0].rulings if r.finding.severity == "error"
    ]


def test_lines_with_no_time_are_counted():
    kill = "Stream stale for 180s (threshold 180s) — no chunks received. model=acme-1 context=~{},000 tokens.\n"
    answer = "API call #{}: model=acme-1 provider=custom in=9000 out=20 total=9020 latency=185.0s\n"
    incidents = [kill.format(number) + answer.format(number) for number in (1, 2, 3)]
    Path("paste.txt").write_text("".join(incidents[:2]))
    killtrace.check("paste.txt", update_baseline=True)
    Path("paste.txt").write_text("".join(incidents))
    assert statuses(killtrace.check("paste.txt")) == ["accepted", "accepted", "fails"]


def test_the_file_does_not_depend_on_the_order_or_the_names_of_the_inputs():
    early, late = Log().killed().home(Path("z")), Log(hour=5).killed().home(Path("a"))
    killtrace.check([late, early], update_baseline=True)
    written = BASELINE.read_bytes()
    assert [entry["time"] for entry in json.loads(written)["accepted"]] == [
        "2027-01-02T02:03:00",
        "2027-01-02T07:03:00",
    ]
    killtrace.check([shutil.copytree(early, "copy"), early, late], update_baseline=True)
    assert BASELINE.read_bytes() == written


def test_an_update_drops_what_is_gone_and_leaves_out_what_does_not_fail(cases):
    killtrace.check(Log().killed().home(Path("home")), update_baseline=True)
    interrupted = cases["ctrl-c-during-wait"].input
    assert killtrace.check(interrupted).baseline.gone == 1
    killtrace.check(interrupted, update_baseline=True)
    assert json.loads(BASELINE.read_text()) == {"schema_version": 1, "accepted": []}


def test_a_failed_update_leaves_the_old_file_and_no_other(cli, monkeypatch):
    log = Log().killed()
    killtrace.check(log.home(Path("home")), update_baseline=True)
    log.killed().home(Path("home"))
    before = BASELINE.read_bytes(), sorted(Path().iterdir())
    assert cli("check", "home", "missing", "--update-baseline").exit_code == 2

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    run = cli("check", "home", "--update-baseline")
    assert (run.exit_code, "no space left" in run.stderr) == (2, True)
    assert (BASELINE.read_bytes(), sorted(Path().iterdir())) == before


@pytest.mark.parametrize("flags", [[], ["--update-baseline"]])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema_version": 2, "findings": {}}', "version 2, and this killtrace reads up to 1; upgrade"),
        ('{"name": "some other file"}', "not a killtrace baseline"),
        ("[]", "not a killtrace baseline"),
        ("<<<<<<< HEAD", "not valid JSON"),
        ('{"schema_version": 1, "accepted": [{"verdict": "x"}]}', "accepted[1].fingerprint: field required"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_kept(cli, samples, text, message, flags):
    BASELINE.write_text(text)
    run = cli("check", samples / "healthy", *flags)
    assert (run.exit_code, message in run.stderr, BASELINE.read_text()) == (2, True, text)


def test_a_named_baseline_must_exist(cli, samples):
    run = cli("check", samples / "healthy", "--baseline", "missing.json")
    assert (run.exit_code, "--update-baseline writes it" in run.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_stored_baseline_of_version_1_still_accepts_the_samples(samples, encoding):
    """Never regenerate this file: users' baselines hold the same fingerprints."""
    stored = (Path(__file__).parent / "stored/baseline-1.json").read_text()
    BASELINE.write_bytes(stored.replace("\n", "\r\n").encode(encoding))
    names = [
        "budget-overrun",
        "cron-second-call-hang",
        "giveup-breaker",
        "stale-during-reasoning",
        "recording.jsonl",
        "trace.jsonl",
    ]
    result = killtrace.check([samples / name for name in names])
    assert (result.passed, result.baseline.entries, result.baseline.gone) == (True, 12, 0)
