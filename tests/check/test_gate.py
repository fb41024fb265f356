"""What the gate does with no policy."""

import gzip
import io
import json
import shutil
import time
import zipfile
from pathlib import Path

import pytest
from gate_homes import Log, recording

import killtrace

KILLS_AND_HANGS = {
    *("stale-during-reasoning", "giveup-breaker", "budget-overrun", "cron-second-call-hang"),
    *("stale-silent-provider", "silent-hang", "watchdog-late", "client-timeout", "supervisor-timeout"),
}


def test_a_labelled_incident_fails_if_and_only_if_it_should(cli, case):
    run = cli("check", case.input, *case.flags, "--format", "json")
    must, possible = set(case.expected["must"]), {v for key in ("must", "one_of", "may") for v in case.expected[key]}
    if case.input.parent.name == "config-with-invented-timeout-keys":
        assert run.exit_code == 3
        return
    failing = {
        ruling["finding"]["verdict"]
        for one in json.loads(run.stdout)["inputs"]
        for ruling in one["rulings"]
        if ruling["status"] == "fails"
    }
    assert must & KILLS_AND_HANGS <= failing <= possible - {"interrupted", "auxiliary-timeout"}
    assert run.exit_code == (1 if failing else 0)
    assert not (failing and case.input.parent.name.startswith("healthy-"))


@pytest.mark.parametrize(
    ("name", "code", "code_for_errors_only"),
    [
        ("http-401", 1, 0),
        ("local-server-not-running", 1, 0),
        ("proxy-cuts-idle-stream-at-60s", 0, 0),
        ("ctrl-c-during-wait", 0, 0),
    ],
)
def test_an_error_fails_only_if_the_call_got_no_answer(cli, cases, name, code, code_for_errors_only):
    assert cli("check", cases[name].input).exit_code == code
    assert cli("check", cases[name].input, "--fail-on", "error").exit_code == code_for_errors_only


def test_each_failure_has_a_line_and_the_fix_comes_once(cli):
    for name in "ab":
        Log().killed().killed().home(Path("runs", name))
    text = cli("check", "runs").stdout
    for place in ("runs/a/logs/agent.log:2", "runs/a/logs/agent.log:7", "runs/b/logs/agent.log:2"):
        assert f"\n  {place} · Jan 2" in text
    assert len(text.split("\n  fix")[0].splitlines()) == 1 + 4
    assert text.count("stale_timeout_seconds") == 1
    assert text.endswith("check failed: 4 failures in 2 of 2 inputs; 4 calls checked\n")


def test_nothing_is_no_pass(cli):
    Path("empty").mkdir()
    Path("empty.log").touch()
    Log().home(Path("unused"))
    for path in ("empty", "empty.log", "unused"):
        assert cli("check", path).exit_code == 3
    for arguments in (["missing/*.jsonl"], [""], []):
        assert cli("check", *arguments).exit_code == 2
    with pytest.raises(killtrace.InputError, match="no path"):
        killtrace.check([])
    with pytest.raises(killtrace.NothingRecognised, match="unused: it shows no provider call"):
        killtrace.check("unused")


@pytest.mark.parametrize(
    ("other", "code"), [("empty", 3), ("notes.txt", 3), ("unused", 3), ("missing", 2), ("cut.log.gz", 2)]
)
def test_a_good_input_does_not_cover_for_one_that_was_not_judged(cli, other, code):
    Log().answered(3).home(Path("good"))
    Log().home(Path("unused"))
    Path("empty").mkdir()
    Path("notes.txt").write_text("nothing here\n")
    Path("cut.log.gz").write_bytes(gzip.compress(Path("good/logs/agent.log").read_bytes())[:-20])
    run = cli("check", "good", other)
    assert (run.exit_code, f"not judged: {other}:" in run.stdout) == (code, True)
    result = killtrace.check(["good", other])
    assert (result.passed, [error.path for error in result.errors]) == (False, [other])


def test_in_a_folder_a_home_without_calls_is_an_error_and_other_files_are_not(cli):
    Log().answered(3).home(Path("runs/good"))
    Log().home(Path("runs/good/profiles/unused"))
    Path("runs/README.txt").write_text("Runs of the nightly suite.\n")
    Path("runs/screenshot.png").write_bytes(bytes(range(32)) * 40)
    run = cli("check", "runs")
    assert (run.exit_code, "skipped: runs/README.txt and 1 more" in run.stdout) == (0, True)
    Path("runs/empty.jsonl").touch()
    Log().home(Path("runs/crashed"))
    assert [error.path for error in killtrace.check("runs").errors] == ["runs/crashed", "runs/empty.jsonl"]
    Log().killed().home(Path("runs/killed"))
    assert cli("check", "runs").exit_code == 1
    Path("runs/garbled.jsonl").write_bytes(bytes(range(32)) * 40)
    assert cli("check", "runs").exit_code == 2


def test_a_config_given_as_a_path_points_to_the_option():
    home = Log().answered(3).home(Path("home"))
    (error,) = killtrace.check([home / "logs/agent.log", home / "config.yaml"]).errors
    assert "--config" in error.cause


def test_paths_that_overlap_are_judged_once():
    home = Log().answered(3).home(Path("home"))
    (home / "logs/errors.log").touch()
    result = killtrace.check(["home", "./home/", home.absolute(), "home/logs/agent.log", "home/logs/errors.log"])
    assert result.passed
    assert [one.calls for one in result.inputs] == [1]


def test_one_log_does_not_lend_its_clock_to_another():
    Path("early.log").write_text("".join(Log().answered(3).left_open().lines))
    Path("late.log").write_text("".join(Log(hour=9).answered(3).lines))
    result = killtrace.check(["late.log", "early.log"])
    assert result.passed
    assert [(one.name, one.calls, len(one.in_flight)) for one in result.inputs] == [
        ("early.log", 2, 1),
        ("late.log", 1, 0),
    ]


def test_recordings_archives_and_standard_input(cli):
    recording(Path("good.jsonl"), 3, 10)
    killed = "".join(Log().killed().lines)
    with zipfile.ZipFile("runs.zip", "w") as archive:
        archive.writestr("killed.log", killed)
        archive.write("good.jsonl")
    assert [(one.name, one.passed) for one in killtrace.check("runs.zip").inputs] == [
        ("runs.zip/good.jsonl", True),
        ("runs.zip/killed.log", False),
    ]
    run = cli("check", "-", "good.jsonl", "--hermes-version", "0.22.2", input=io.BytesIO(killed.encode()))
    assert (run.exit_code, "stdin:2" in run.stdout, "not judged" in run.stdout) == (1, True, False)


def test_a_call_left_open_fails_when_asked_or_when_it_had_hung():
    home = Log().answered(3).left_open().home(Path("home"))
    assert killtrace.check(home).passed
    assert [one.verdict for one in killtrace.check(home, fail_on="warning,left-open").failures] == ["left-open"]
    hung = killtrace.check(home, fail_on="warning,left-open", now="2027-01-02T04:00")
    assert [one.verdict for one in hung.failures] == ["silent-hang"]


def test_the_own_home_is_not_judged_at_the_present(monkeypatch):
    home = Log(hour=-24 * 400).answered(3).left_open().home(Path("home").absolute())
    elsewhere = killtrace.check(home)
    monkeypatch.setenv("HERMES_HOME", str(home))
    assert killtrace.analyze(home, now="2027-01-02T04:00").findings
    assert elsewhere.passed
    assert killtrace.check(home) == elsewhere


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed in this process")
def test_the_time_zone_changes_nothing(cli, samples):
    outputs = set()
    try:
        for zone in ("UTC", "Pacific/Auckland", "America/Los_Angeles"):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("TZ", zone)
                time.tzset()
                outputs.add(cli("check", samples, "--format", "json").stdout)
    finally:
        time.tzset()
    assert len(outputs) == 1


def test_a_test_suite_is_told_the_place_and_the_fix(samples):
    killtrace.check(samples / "healthy").assert_passed()
    shutil.copytree(samples / "stale-during-reasoning", "home")
    result = killtrace.check("home")
    assert not result
    assert repr(result) == "<check failed: 1 failure; 1 call checked (stale-during-reasoning)>"
    with pytest.raises(
        AssertionError, match=r"(?s)home/logs/agent\.log:67: stale-during-reasoning: .*stale_timeout_seconds"
    ):
        result.assert_passed()
