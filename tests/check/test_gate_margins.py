"""Headroom, and calls judged under a proposed config or release."""

from pathlib import Path

import pytest
from gate_homes import Log, recording, settings, stale_limit

import killtrace

NOT_STREAMED = "  streaming: false\n"


def failures(result):
    return [(one.verdict, one.confidence, one.killer, one.recomputed_threshold_s) for one in result.failures]


def proposal(text):
    Path("proposed.yaml").write_text(text)
    return "proposed.yaml"


@pytest.mark.parametrize(("seconds", "expected"), [(79, []), (95, [("low-headroom", "high", "nonstream-stale", 100)])])
def test_a_call_that_is_not_streamed_used_its_whole_length(seconds, expected):
    home = Log().answered(seconds).home(Path("home"), NOT_STREAMED + stale_limit(100))
    assert failures(killtrace.check(home, headroom=20, hermes_version="0.22.2")) == expected


def test_a_log_only_bounds_the_silence_of_a_stream():
    home = Log().answered(100).answered(170).answered(400).home(Path("home"))
    assert killtrace.check(home).passed
    result = killtrace.check(home, headroom=20, fail_on="giveup-breaker")
    assert failures(result) == [("low-headroom", "low", "stream-stale", 180)]
    assert "does not show how long it was silent" in result.failures[0].summary
    assert result.failures[0].evidence[0].line == 5
    assert any("headroom of 1 call is unknown" in note for note in result.inputs[0].notes)
    assert killtrace.check(home, headroom=20, min_confidence="medium").passed


@pytest.mark.parametrize(
    ("silent_s", "total_s", "expected"),
    [(10, 170, []), (10, 400, []), (170, 400, [("low-headroom", "high", "stream-stale", 180)])],
)
def test_a_recording_measures_it(silent_s, total_s, expected):
    result = killtrace.check(recording(Path("run.jsonl"), silent_s, total_s), headroom=20)
    assert (failures(result), result.inputs[0].notes) == (expected, [])


def test_the_fix_restores_the_headroom():
    home = Log().answered(170).home(Path("home"))
    fix = killtrace.check(home, headroom=70).failures[0].fix
    assert fix.config == {"providers": {"custom": {"models": {"acme-1": {"stale_timeout_seconds": fix.limit_s}}}}}
    assert killtrace.check(home, headroom=70, config=proposal(settings(more=stale_limit(fix.limit_s)))).passed


def test_a_shorter_timeout_fails_only_if_it_would_kill_a_call(cli):
    run = recording(Path("run.jsonl"), 70, 300)
    assert killtrace.check(run, config=proposal(settings(more=stale_limit(80)))).passed
    assert failures(killtrace.check(run, config="proposed.yaml", headroom=20)) == [
        ("low-headroom", "high", "stream-stale", 80)
    ]
    result = killtrace.check(run, config=proposal(settings(more=stale_limit(60))), headroom=20)
    assert failures(result) == [("would-be-killed", "high", "stream-stale", 60)]
    assert "(it was 180 s)" in result.failures[0].summary
    assert "proposed.yaml" in result.failures[0].fix.diff
    assert cli("check", run, "--set", "providers.custom.stale_timeout_seconds=60").exit_code == 1


def test_a_logged_stream_may_be_killed():
    home = Log().answered(30).answered(100).home(Path("home"))
    result = killtrace.check(home, config=proposal(settings(more=stale_limit(60))))
    assert failures(result) == [("would-be-killed", "low", "stream-stale", 60)]
    assert killtrace.check(home, config="proposed.yaml", min_confidence="medium").passed


def test_a_config_that_changes_nothing_kills_nothing():
    home = Log().answered(400).home(Path("home"))
    assert killtrace.check(home, config=home / "config.yaml").passed
    log = Path(home / "logs/agent.log").rename("alone.log")
    assert killtrace.check(log, config=home / "config.yaml").passed


def test_a_release_is_a_proposal_only_if_it_did_not_write_the_input(cases):
    case = cases["healthy-reasoner-thinks-330s"]
    assert killtrace.check(case.input, **case.hints).passed
    older = killtrace.check(case.input, hermes_version="0.16.0")
    assert [finding.verdict for finding in older.failures] == ["would-be-killed"]
    assert killtrace.check(Log("deepseek-r1").answered(400).home(Path("home")), hermes_version="0.19.0").passed


def test_a_config_that_hermes_would_reject_is_an_error(cli, samples):
    twice = proposal(settings(more=stale_limit(900) + stale_limit(900)))
    run = cli("check", samples / "healthy", "--config", twice, "--hermes-version", "0.22.2")
    assert (run.exit_code, "proposed.yaml" in run.stderr) == (2, True)


def test_a_proposed_key_that_hermes_ignores_is_named(samples):
    result = killtrace.check(
        samples / "healthy", config=proposal(settings(more="providers:\n  custom:\n    stale_timeout: 1\n"))
    )
    assert result.passed
    assert any("providers.custom.stale_timeout " in note for note in result.inputs[0].notes)


@pytest.mark.parametrize("flags", [["--config", "missing.yaml"], ["--hermes-version", "new"], ["--set", "no-value"]])
def test_a_proposal_that_cannot_be_read(cli, samples, flags):
    assert cli("check", samples / "healthy", *flags).exit_code == 2
