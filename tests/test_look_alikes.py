"""What real logs hold that looks like a kill or a hang and is none, and the reverse."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from logbook import CRON, ONE, OTHER, Log

import killtrace


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


def test_a_timeout_that_fits_only_the_connect_limit_is_a_failed_connection(log):
    log.turn(0).request(0.1).error(30.2, "APITimeoutError", "Request timed out.")
    assert log.verdicts(hermes_version="0.19.0") == ["connection-failed"]


@pytest.mark.parametrize(("age", "verdict"), [(2, "connection-failed"), (265, "upstream-disconnect")])
def test_a_bare_connection_error_is_judged_by_its_age(log, age, verdict):
    assert log.turn(0).request(0.1).error(age, "APIConnectionError", "Connection error.").verdicts() == [verdict]


@pytest.mark.parametrize(
    "echo",
    ["Streaming failed before delivery: Connection error.", "Stream ended with no finish_reason after delivering text"],
)
@pytest.mark.parametrize("lag", [-0.2, 0.3])
def test_an_error_beside_an_interrupt_is_its_echo(log, echo, lag):
    assert log.turn(0).request(0.1).interrupt(5).line(5 + lag, echo).verdicts() == ["interrupted"]


def test_an_abandoned_request_that_times_out_later_ends_no_live_call(log):
    log.turn(0).request(0.1).interrupt(5)
    log.turn(890).request(890.1).drop(900.1, 900.0, "ReadTimeout error=The read operation timed out")
    assert log.answer(905, 14.9).end(905.1).verdicts() == ["interrupted"]


def test_a_turn_that_stops_after_an_answer_is_no_hang(log):
    assert log.turn(0).request(0.1).answer(4, 3.9).verdicts(now=9000) == []


def test_a_long_tool_is_no_slow_call(log):
    report = log.turn(0).answer(4, 4).tool(904, took=900).answer(908, 4).end(909).analyze()
    assert not report.findings
    assert report.summary.slowest_tool.seconds == 900


def test_calls_without_usage_lines_are_no_hang(log):
    assert log.turn(0).request(0.1).tool(9).request(9.1).end(700).verdicts(now=9000) == []


@pytest.mark.parametrize("msg", ["'Review the conversation above and save'", "'anything' origin=background_review"])
def test_a_cancelled_review_is_no_interrupt(log, msg):
    log.healthy_turn(0, ONE).turn(60, msg=msg).request(60.1).turn(65).end(65.2, "interrupted_during_api_call")
    report = log.answer(70, 5).end(70.1).analyze()
    assert (report.findings, report.kills) == ([], [])


def test_a_review_left_open_is_no_hang(log):
    assert log.healthy_turn(0, ONE).turn(9.2).request(9.3).verdicts(now=9000) == []


def test_compression_renames_a_running_turn(log):
    log.turn(0).answer(4, 4).tool(5).line(6, f"context compression started: session={ONE} messages=9", ONE)
    log.line(60, f"context compression done: session={OTHER} messages=9->2", OTHER)
    assert log.answer(70, 10, OTHER).end(71, session=OTHER).verdicts(now=9000) == []


def test_a_side_calls_timeout_worded_as_a_connection_error(log):
    said = "Auxiliary compression: connection error on auto (Request timed out.), trying fallback"
    report = log.line(0, said, ONE, logger="agent.auxiliary_client").analyze()
    assert ([finding.verdict for finding in report.findings], report.kills) == (["auxiliary-timeout"], [])


@pytest.mark.parametrize(
    ("logger", "message"),
    [
        ("Lark", "receive message loop exit, err: keepalive ping timeout; no close frame received"),
        ("gateway.platforms.telegram", "Telegram network error: httpx.ReadTimeout: The read operation timed out"),
        ("tools.mcp_tool", "MCP call timed out after 300.0s"),
        ("gateway.run", "Removed stale lock file"),
    ],
)
def test_other_components_time_out_too(log, logger, message):
    report = log.healthy_turn(0).line(20, message, level="ERROR", logger=logger).analyze()
    assert (report.findings, [note for note in report.notes if "no rule" in note]) == ([], [])


def test_a_new_wording_is_pointed_out(log):
    log.healthy_turn(0).line(20, "Provider watchdog tripped at 180s", level="WARNING")
    assert any("matched no rule" in note for note in log.analyze().notes)


def test_a_reset_in_localised_windows_wording(log):
    log.turn(0).request(0.1).drop(265, 264.9, "ReadError error=[WinError 10054] 远程主机强迫关闭了一个现有的连接。")
    assert log.verdicts() == ["upstream-disconnect"]


def test_a_providers_own_idle_timeout_is_no_timer_of_hermess(log):
    report = log.turn(0).error(100, "InternalServerError", "HTTP 504: upstream idle timeout").analyze()
    assert [(one.verdict, one.fix) for one in report.findings] == [("provider-error", None)]


def test_exhausted_retries_in_unknown_words_are_probably_the_providers(log):
    log.line(0, "API call failed after 3 retries. Engine Busy | provider=custom model=acme-1", ONE, "ERROR", "root")
    assert [(one.verdict, one.confidence) for one in log.analyze().findings] == [("provider-error", "medium")]


def test_exhausted_retries_after_a_kill_are_not(log):
    log.turn(0).request(0.1).kill(180.1, ONE).error(180.2, "RemoteProtocolError", "peer closed connection")
    log.line(180.3, "API call failed after 3 retries. ??? | provider=custom model=acme-1", ONE, "ERROR")
    assert log.verdicts() == ["stale-silent-provider"]


@pytest.mark.parametrize("platform", ["cli", "tui"])
def test_a_terminal_that_exits_during_a_call_is_no_hang(log, platform):
    log.turn(0, platform=platform).request(0.1)
    log.client(1.7, "closed (agent_close, shared=True, tcp_force_closed=0)", thread="MainThread:9")
    assert log.verdicts(now=9000) == ["interrupted"]


def test_another_terminals_exit_hides_no_hang(log):
    log.turn(0).request(0.1).healthy_turn(30)
    log.client(40, "closed (agent_close, shared=True, tcp_force_closed=0)", thread="MainThread:9")
    assert log.verdicts(now=9000) == ["silent-hang"]


def test_a_gateway_restart_ends_its_calls(log):
    log.turn(0, platform="telegram").request(0.1).line(60, "Starting Hermes Gateway...", logger="gateway.run")
    assert log.verdicts(now=9000) == ["interrupted"]


@pytest.mark.parametrize(("now", "verdicts"), [(270, []), (280, ["cron-second-call-hang"])])
def test_a_call_hangs_at_one_and_a_half_times_its_limit(log, now, verdicts):
    assert log.turn(0, CRON, "cron").answer(4, 4, CRON).tool(5, session=CRON).verdicts(now) == verdicts


def test_an_open_calls_limit_follows_the_size_of_the_last(log):
    (call,) = log.turn(0).answer(4, 4, tokens=83_000).tool(5).analyze(now=105).in_flight
    assert call.due_in_s == 140


def test_an_untagged_kill_goes_to_the_run_whose_call_was_out(log):
    log.killed_turn(0).healthy_turn(175)
    log.turn(100, CRON, "cron").answer(104, 4, CRON).tool(400, 296, CRON).answer(404, 4, CRON).end(405, session=CRON)
    assert [(kill.killer, kill.session) for kill in log.analyze().kills] == [("stream-stale", ONE)]


def test_an_untagged_kill_finds_its_run_without_a_tool_or_request_line(log):
    (finding,) = log.turn(0).answer(4, 4).kill(185).answer(300, 295).end(301).analyze().findings
    assert (finding.session, finding.recovered) == (ONE, True)


def test_jobs_that_share_a_name_do_not_end_each_other(log):
    for job in ("111111111111", "6f1eecf637a3"):
        log.line(0, f"Running job 'digest' (ID: {job})", logger="cron.scheduler")
    log.killed_turn(1, CRON).line(50, "Job 'digest' completed successfully", logger="cron.scheduler")
    assert [(one.session, one.recovered) for one in log.analyze().findings] == [(CRON, True)]


def test_rebuilding_the_pool_after_a_kill_is_no_failure(log):
    log.killed_turn(0).client(
        180.25, "closed (replace:stale_stream_pool_cleanup, shared=True, tcp_force_closed=0)", ONE
    )
    log.client(180.15, "aborted (stale_stream_kill, shared=False, tcp_force_closed=1)", ONE)
    assert [kill.killer for kill in log.analyze().kills] == ["stream-stale"]


def test_clocks_going_forward_make_no_hang_and_no_overrun(tmp_path):
    log = Log(tmp_path, start=datetime(2027, 3, 28, 1, 59, 30)).turn(0).answer(4, 4).tool(5)
    assert log.verdicts(now=3660, run_budget=600) == []


def test_clocks_going_back_keep_a_kill_with_its_run(tmp_path):
    log = Log(tmp_path, start=datetime(2026, 10, 25, 2, 58, 0)).turn(0).request(0.1)
    log.start = datetime(2026, 10, 25, 1, 58, 0)
    (finding,) = log.kill(180.1).request(180.3).answer(200, 199.9).end(201).analyze(now=300).findings
    assert (finding.verdict, finding.session, finding.recovered) == ("stale-silent-provider", ONE, True)


def test_a_log_quoted_in_a_tools_output_is_no_kill(log):
    quoted = Log(start=datetime(2026, 12, 1)).kill(0).text
    log.healthy_turn(0, ONE).line(4.5, f"Tool terminal returned error (0.1s): {quoted}{quoted}", ONE, "WARNING")
    assert log.verdicts() == []


def test_the_fix_is_for_the_release_that_the_log_shows(samples):
    (finding,) = killtrace.analyze(samples / "stale-during-reasoning").findings
    assert [(limit.before_s, limit.after_s) for limit in finding.fix.limits] == [(180, 360)]


def test_a_hung_cron_calls_fix_comes_before_the_supervisor(log):
    log.line(0, "Running job 'digest' (ID: 6f1eecf637a3)", logger="cron.scheduler")
    log.turn(0, CRON, "cron").answer(4, 4, CRON).tool(5, session=CRON)
    idle = "Job 'digest' idle for 124s (inactivity limit 120s) | last_activity=waiting for non-streaming API response"
    report = log.line(129, idle, level="ERROR", logger="cron.scheduler").analyze(hermes_version="0.19.0")
    assert [finding.fix.limit_s for finding in report.findings] == [60, 60]


@pytest.mark.parametrize(
    ("option", "sessions"),
    [
        ({"session": "bbbbbb"}, [OTHER]),
        ({"job": "6f1eecf637a3"}, [CRON]),
        ({"since": "2027-01-05T14:20"}, [OTHER, CRON]),
        ({"since": "10m"}, [CRON]),
        ({"until": "14:10"}, [ONE]),
    ],
)
def test_filters_select_whole_runs_with_their_untagged_lines(log, option, sessions):
    report = log.killed_turn(0).killed_turn(1000, OTHER).killed_turn(2000, CRON).analyze(**option)
    assert [kill.session for kill in report.kills] == sessions
    assert report.summary.completed_calls == len(sessions)


def test_a_turn_that_crashes_in_the_gateway_is_no_hang(log):
    log.turn(0, platform="telegram").line(
        1, "Agent error in session agent:main:telegram:dm:1", None, "ERROR", "gateway.run"
    )
    assert log.verdicts(now=9000) == []


def test_a_chat_notice_without_a_cause_gets_cannot_tell(cli):
    result = cli(
        "-", input="❌ Connection to provider failed after 3 attempts. The provider may be experiencing issues"
    )
    assert "Cannot tell" in result.stdout
    assert "logs/agent.log" in result.stdout


def test_a_cancelled_review_does_not_make_the_next_turn_look_hung(log):
    log.turn(0, msg="'Review the conversation above'").turn(5).end(5.05, "interrupted_during_api_call")
    for t in range(20, 400, 20):
        log.tool(t)
    for t in range(400, 700):
        log.line(t / 2 + 200, "housekeeping", logger="gateway.run")
    assert log.verdicts(now=560) == []


def test_a_fix_is_not_offered_again_once_it_is_applied(tmp_path):
    (tmp_path / "logs").mkdir()
    log = Log(tmp_path / "logs").killed_turn(0)
    (tmp_path / "config.yaml").write_text("providers: {custom: {stale_timeout_seconds: 360}}")
    (finding,) = log.analyze().findings
    assert finding.fix is None
    assert "now give 360 s" in finding.advice


@pytest.mark.parametrize(("latency", "limit"), [(20, 60), (80, None)])
def test_giving_up_sooner_spares_the_answers_in_the_same_log(log, latency, limit):
    stale = "Non-streaming API call stale for 90s (threshold 90s). model=acme-1 context=~900 tokens."
    log.turn(0).answer(latency, latency).end(81).turn(100).line(190, stale, ONE, "WARNING").answer(195, 95).end(196)
    (finding,) = log.analyze(hermes_version="0.21.5").findings
    assert (finding.fix and finding.fix.limit_s) == limit


def test_a_long_context_suffix_is_part_of_the_models_name(tmp_path):
    (finding,) = Log(tmp_path, model="acme/one[1m]").killed_turn(0).analyze().findings
    assert list(finding.fix.config["providers"]["custom"]["models"]) == ["acme/one[1m]"]


def test_a_failed_turn_in_a_trace_is_one_run(cases):
    (finding,) = killtrace.analyze(cases["trace-http-401"].input).findings
    assert (finding.call, finding.severity) == (2, "warning")


def test_two_sessions_that_fit_one_kill_are_said_to(log):
    log.turn(0).turn(0.2, OTHER).kill(180.3).answer(200, 199.8).answer(201, 200.8, OTHER).end(202).end(
        202, session=OTHER
    )
    (finding,) = log.analyze().findings
    assert "another session fits it as well" in finding.summary


def test_with_no_release_known_the_fix_starts_from_the_logged_limit(tmp_path):
    (finding,) = Log(tmp_path, model="deepseek-r1").kill(0).analyze().findings
    assert finding.fix.limits[0].before_s == 180


@pytest.mark.parametrize(("killed", "verdicts"), [(False, set()), (True, {"cron-second-call-hang"})])
def test_a_heartbeat_does_not_excuse_a_call_that_outlived_its_one_kill(tmp_path, killed, verdicts):
    (tmp_path / "logs").mkdir()
    log = Log(tmp_path / "logs").turn(0, CRON, "cron").answer(4, 4, CRON).tool(5, session=CRON)
    if killed:
        log.line(95, "Inline non-streaming API call stale for 90s (threshold 90s). model=acme-1", level="WARNING")
    began = log.start.replace(tzinfo=UTC).timestamp()
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        database.execute("CREATE TABLE sessions (id, started_at, last_activity_at)")
        database.execute("INSERT INTO sessions VALUES (?, ?, ?)", [CRON, began, began + 890])
    assert set(log.verdicts(now=900, hermes_version="0.22.2")) - {"stale-silent-provider"} == verdicts


def test_the_timers_that_fired_narrow_an_unknown_release(cases):
    report = killtrace.analyze(cases["explicit-120-raised-to-floor"].input)
    assert (report.homes[0].assumed_version, report.findings[0].mismatch) == ("0.21.3", None)
    report = killtrace.analyze(cases["socket-read-beats-stale-detector"].input)
    assert report.findings[0].recomputed_threshold_s == 120


def test_failed_attempts_are_not_counted_as_time_in_tools(cases):
    assert killtrace.analyze(cases["portal-cuts-idle-stream-at-60s"].input).summary.between_calls_s < 15


def test_the_age_of_an_old_input_is_not_time_lost(log):
    assert log.turn(0).analyze(now=9 * 86400).summary.time_lost_s == 86400


def test_the_root_of_your_own_profiles_is_judged_at_the_present(tmp_path, monkeypatch):
    (tmp_path / "profiles/work/logs").mkdir(parents=True)
    (tmp_path / "active_profile").write_text("work")
    Log(tmp_path / "profiles/work/logs", start=datetime(2026, 1, 5)).turn(0).write()
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    assert [finding.verdict for finding in killtrace.analyze(tmp_path).findings] == ["silent-hang"]


def test_the_fix_for_a_pasted_config_names_the_real_file(tmp_path):
    config = "```yaml\nproviders:\n  custom:\n    stale_timeout_seconds: 180\n```\n"
    (tmp_path / "issue.md").write_text(config + Log().killed_turn(0).text, encoding="utf-8")
    assert killtrace.analyze(tmp_path).findings[0].fix.diff.startswith("--- config.yaml\n")


def test_a_request_that_kills_keep_missing_is_silent_since_it_went_out(log):
    (call,) = log.turn(0).request(0).kill(180, ONE).kill(360, ONE).analyze(now=370).in_flight
    assert (call.silent_s, call.due_in_s) == (370, 170)
