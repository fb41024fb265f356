import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import datetime

import pytest
from live_home import CRON, SESSION, START, LiveHome, answer, drop, end, kill, stamped, tool, turn

import killtrace
from killtrace.api.watch import Watcher
from killtrace.diagnose.study import Options
from killtrace.ingest import tail


@pytest.fixture
def home(tmp_path):
    return LiveHome(tmp_path / "home")


def test_a_healthy_call_comes_and_goes(home):
    assert home.watch().notes == ["There is no log of Hermes's calls here yet."]
    home.write(turn())
    assert home.after(1) == ["in_flight"]
    assert home.after(11) == []
    (call,) = home.status.in_flight
    assert (call.session, call.model, call.silent_s) == (SESSION, "acme-1", 12)
    assert (call.watchdog, call.due_in_s, call.recorded, call.overdue) == ("stream-stale", 48, False, False)
    home.write(answer(latency=12.0), end())
    assert home.after(1) == ["ended"]
    assert (home.updates[0].outcome, home.updates[0].seconds, home.status.in_flight) == ("completed", 12, [])


def test_a_call_turns_overdue_and_then_hung_with_no_new_line(home):
    home.write(turn())
    home.watch()
    said = {second: news for second in range(1, 200) if (news := home.after(1))}
    assert said == {67: ["overdue"], 91: ["silent-hang"]}
    assert home.status.overdue


def test_a_cron_hang_is_told_once_though_the_supervisor_then_ends_it(home):
    home.write(turn(CRON), answer(CRON), tool(CRON))
    (call,) = home.watch().in_flight
    assert (call.job, call.call, call.watchdog, call.detector_armed) == ("6f1eecf637a3", 2, "cron-inactivity", False)
    assert home.after(100) == ["cron-second-call-hang", "overdue"]
    home.after(501)
    home.write(
        "ERROR cron.scheduler: Job '6f1eecf637a3' idle for 601s (inactivity limit 600s) | "
        "last_activity=waiting for non-streaming API response | iteration=2/90 | tool=none"
    )
    assert home.after(1) == ["ended", "supervisor-timeout"]
    assert home.updates[0].killer == "cron-inactivity"


def test_a_kill_is_told_once_and_a_slow_retry_overturns_its_verdict(home):
    home.write(turn())
    home.watch()
    home.after(60)
    home.write(kill(), drop())
    assert home.after(0) == ["ended", "stale-silent-provider", "in_flight"]
    home.write(kill(), drop(), file=home.log.with_name("errors.log"))
    assert home.after(50) == []
    home.write(answer(latency=110.0), end())
    assert home.after(1) == ["ended", "stale-during-reasoning"]
    assert home.updates[1].replaces == "stale-silent-provider"


@pytest.mark.parametrize(("then", "verdict"), [([], "upstream-disconnect"), ([kill()], "stale-silent-provider")])
def test_a_disconnect_waits_for_the_kill_that_it_may_echo(home, then, verdict):
    home.write(turn())
    home.watch()
    home.after(60)
    home.write(drop())
    said = home.after(1)
    home.write(*then)
    said += home.after(1) + home.after(5)
    assert [word for word in said if "-" in word] == [verdict]


def test_the_past_is_not_news_but_a_present_hang_is_shown(home):
    home.write(turn("old"))
    home.epoch += 60
    home.write(kill("old"), drop(), answer("old"), end("old"), turn())
    home.epoch += 600
    assert [finding.verdict for finding in home.watch().findings] == ["silent-hang"]
    assert home.after(60) == []


def test_a_turn_left_open_last_week_does_not_trip_a_monitor(home):
    home.write(turn())
    home.epoch += 7 * 86400
    status = home.watch()
    assert (status.overdue, status.in_flight) == (False, [])
    assert "1 call left open over a day ago" in status.notes[0]


@pytest.mark.parametrize("lose", ["rename", "truncate", "delete", "copytruncate"])
def test_a_call_outlives_the_file_that_it_began_in(home, lose):
    home.write("INFO gateway.run: nothing to see", turn())
    home.watch()
    if lose in ("rename", "copytruncate"):
        shutil.copy(home.log, home.log.with_name("agent.log.1"))
    home.log.write_text("") if "truncate" in lose else home.log.unlink()
    assert home.after(60) == []
    home.write("INFO gateway.run: nothing to see", "INFO gateway.run: nor here", kill())
    assert home.after(0) == ["ended", "stale-silent-provider", "in_flight"]
    assert [(line.file, line.line) for line in home.updates[1].finding.evidence] == [("logs/agent.log", 3)]


def test_an_edit_applies_to_the_next_call_only(home):
    home.write(turn("early"))
    home.watch()
    home.after(30)
    home.configure(10)
    assert home.after(1) == ["notice"]
    home.write(turn("late"))
    home.after(1)
    assert [(call.session, call.due_in_s) for call in home.status.in_flight] == [("early", 28), ("late", 9)]


def test_a_config_that_is_broken_meanwhile_is_named_once(home):
    home.watch()
    (home.path / "config.yaml").write_text("providers: [")
    assert home.after(1) == ["notice"]
    assert "config.yaml" in home.updates[0].text
    home.write(turn())
    assert home.after(1) == ["in_flight"]


def test_a_profile_that_appears_later_has_its_own_limits(home):
    home.watch()
    profile = LiveHome(home.path / "profiles" / "work")
    profile.configure(20)
    profile.write(turn())
    assert home.after(5) == ["in_flight"]
    assert [(call.home, call.due_in_s) for call in home.status.in_flight] == [("profiles/work", 15)]


@pytest.mark.parametrize("offset", [None, -5 * 3600, 19800])
def test_recorded_output_restarts_the_clock_in_any_time_zone(home, offset):
    route = {"session": SESSION, "platform": "cli", "model": "acme-1", "provider": "openrouter"}
    settings = {"providers": {"openrouter": {"stale_timeout_seconds": 40}}}
    home.record("process", offset, release="0.19.0", config=settings, env={})
    home.record("turn_start", offset, **route)
    home.record("request", offset, call=1, **route)
    home.watch()
    for _ in range(5):
        assert home.after(30) == []
        home.record("output", offset, session=SESSION)
    home.after(3)
    assert [(call.recorded, call.silent_s, call.due_in_s) for call in home.status.in_flight] == [(True, 3, 37)]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_process_that_stops_writing_was_killed_unless_it_still_exists(home, monkeypatch, frozen):
    monkeypatch.setattr("killtrace.api.watching.home.is_running", lambda process: frozen)
    route = {"session": SESSION, "platform": "cli", "model": "acme-1", "provider": "openrouter"}
    home.record("process", release="0.19.0", config={}, env={}, pulse_s=30)
    home.record("turn_start", **route)
    home.record("request", call=1, **route)
    home.watch()
    assert home.after(600) == (["silent-hang", "overdue"] if frozen else ["ended", "interrupted"])
    assert any("stopped writing" in note for note in home.status.notes) != frozen


@pytest.mark.parametrize(("hours", "stored", "silent"), [(2, False, 0), (-2, True, 0), (-2, False, 7200)])
def test_a_log_in_another_time_zone(home, hours, stored, silent):
    home.append(stamped(home.epoch + hours * 3600, turn()))
    if stored:
        with closing(sqlite3.connect(home.path / "state.db")) as database, database:
            database.execute("CREATE TABLE sessions AS SELECT ? AS id, ? AS started_at", (SESSION, home.epoch))
    status = home.watch()
    assert status.in_flight[0].silent_s == silent
    assert any("set TZ" in note for note in status.notes) == bool(silent)


def test_a_busy_log_stays_small_and_neither_loses_a_hung_call_nor_repeats_a_finding(home, monkeypatch):
    monkeypatch.setattr(tail, "TAIL_BYTES", 3000)
    home.write("INFO cron.scheduler: Running job 'digest' (ID: 6f1eecf637a3)", turn(CRON), answer(CRON), tool(CRON))
    home.watch()
    said = []
    for index in range(12):
        session = f"s{index}"
        home.write(turn(session))
        home.epoch += 60
        home.write(kill(session), drop(), answer(session), end(session))
        home.write(*(line(f"{session}-{other}") for other in range(index) for line in (turn, answer, end)))
        said += home.after(10)
    assert sorted(said) == ["cron-second-call-hang", "overdue", *["stale-silent-provider"] * 12]
    assert [(call.job_name, call.call, call.silent_s) for call in home.status.in_flight] == [("digest", 2, 840)]
    assert [line.line for line in home.status.findings[0].evidence] == [4, 3]
    (watched,) = home.watcher.homes.values()
    assert sum(source.lines for source in watched._tail.input().sources) < 50


@pytest.mark.parametrize(
    "closing",
    [
        "INFO gateway.run: Starting Hermes Gateway...",
        "ERROR cron.scheduler: Job 'digest' idle for 601s (inactivity limit 600s) | "
        "last_activity=waiting for non-streaming API response | iteration=2/90 | tool=none",
    ],
)
def test_forgetting_lines_does_not_reopen_a_run(home, monkeypatch, closing):
    monkeypatch.setattr(tail, "TAIL_BYTES", 2000)
    home.write("INFO cron.scheduler: Running job 'digest' (ID: 6f1eecf637a3)", turn(CRON), answer(CRON), tool(CRON))
    home.epoch += 601
    home.write(closing)
    assert home.watch().in_flight == []
    for index in range(4):
        home.write(*(line(f"s{index}-{other}") for other in range(6) for line in (turn, answer, end)))
        assert (home.after(1500), home.status.in_flight) == ([], [])


def test_nothing_is_studied_while_nothing_happens(home, monkeypatch):
    home.write(turn(), answer(), end())
    home.watch()
    monkeypatch.setattr(tail.Tail, "input", lambda self: pytest.fail("an idle home was read again"))
    home.write("INFO gateway.memory_monitor: [MEMORY] rss=120MB")
    assert [home.after(600) for _ in range(3)] == [[], [], []]


def test_a_home_replayed_line_by_line_gives_the_verdicts_of_analyze(samples, tmp_path):
    sample, home = samples / "giveup-breaker", LiveHome(tmp_path)
    shutil.copy(sample / "config.yaml", tmp_path)
    report = killtrace.analyze(sample)
    home.watcher, told = Watcher(tmp_path, Options(now=report.summary.first)), []
    home.after(0)
    for line in (sample / "logs/agent.log").read_bytes().splitlines(keepends=True):
        home.append(line)
        with suppress(ValueError):
            elapsed = datetime.fromisoformat(line[:23].decode()) - datetime.fromisoformat(report.summary.first)
            home.epoch = START + elapsed.total_seconds()
        told += [word for word in home.after(0) if "-" in word]
    assert sorted(told) == sorted(finding.verdict for finding in report.findings)
