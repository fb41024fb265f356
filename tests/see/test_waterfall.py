"""The waterfall's model: which run is drawn, and where its parts lie."""

import pytest
from pytest import approx
from written_logs import Log

from killtrace.api.analyze import analyze
from killtrace.api.timeline import draw_run
from killtrace.errors import InputError


@pytest.fixture
def drawn(cases):
    return lambda name: draw_run(cases[name].input, **cases[name].hints).run


@pytest.fixture
def four_turns(tmp_path):
    log = Log()
    log.turn("first").kill().call(5).end()
    log.turn("second").work(2).call(5).end()
    log.turn("third").kill().call(5).end()
    log.turn("fourth").call(5).end()
    return log.save(tmp_path)


def test_every_incident_is_drawn_on_its_axis_with_its_killers(case):
    timeline = draw_run(case.input, **case.hints, fold=False)
    bars = timeline.run.bars if timeline.run else []
    assert all(0 <= bar.offset_s <= timeline.run.seconds - (bar.seconds or 0) + 0.02 for bar in bars)
    assert {finding.killer for finding in timeline.findings} - {None} <= {bar.killer for bar in bars}
    assert timeline.findings or not case.expected["must"]


def test_troubled_runs_come_first_and_each_kind_latest_first(four_turns):
    timeline = draw_run(four_turns)
    assert (timeline.runs, timeline.troubled_runs) == (4, 2)
    assert [timeline.run.session, *(run.session for run in timeline.next_runs)] == [
        "third",
        "first",
        "fourth",
        "second",
    ]
    assert [draw_run(four_turns, run=run.number).run.session for run in timeline.next_runs] == [
        "first",
        "fourth",
        "second",
    ]
    with pytest.raises(InputError, match="there are 4 runs"):
        draw_run(four_turns, run=5)


def test_a_healthy_run_is_rebuilt_with_its_tools(four_turns):
    run = draw_run(four_turns, session="second", fold=False).run
    assert [(bar.kind, bar.offset_s, bar.seconds) for bar in run.bars] == [
        ("attempt", 0, 2),
        ("tool", 2, 1),
        ("attempt", 3, 2),
        ("tool", 5, 1),
        ("attempt", 6, 5),
    ]


def test_a_filter_that_matches_nothing_says_so(four_turns):
    timeline = draw_run(four_turns, session="fifth")
    assert (timeline.run, timeline.notes) == (None, ["No turn matches the filters."])


def test_a_job_is_found_by_its_name(samples):
    assert (
        draw_run([samples / "cron-second-call-hang", samples / "giveup-breaker"], job="nightly-status").run.job_name
        == "nightly-status"
    )


def test_healthy_calls_fold_but_not_a_long_tool_or_what_precedes_a_kill(tmp_path):
    log = Log().turn("long").work(20).call(2).tool(100, "slow").work(10).kill().call(5).end()
    bars = draw_run(log.save(tmp_path)).run.bars
    assert [bar.name or bar.kind for bar in bars] == ["fold", "slow", "fold", "terminal", "attempt", "attempt"]
    assert [(one.first_call, one.last_call, one.tools) for one in (bars[0].fold, bars[2].fold)] == [
        (1, 21, 20),
        (22, 31, 9),
    ]


def test_more_trouble_than_fits_is_folded_and_counted(tmp_path):
    log = Log().turn("bad")
    for _ in range(60):
        log.kill().call(2).tool(1)
    bars = draw_run(log.end().save(tmp_path)).run.bars
    assert len(bars) < 50
    assert sum(bar.fold.failed_attempts if bar.fold else bool(bar.killer) for bar in bars) == 60


def test_a_deadline_counts_from_the_last_output(tmp_path):
    killed, retry = draw_run(Log().turn("s").kill(45, after_output=30).call(5).end().save(tmp_path)).run.bars
    assert (killed.seconds, killed.deadline.offset_s) == (75, 75)
    # The log is the witness: with no config, the retry has the limit that the kill line states.
    assert (retry.deadline.limit_s, retry.deadline.source) == (45, "log")


@pytest.mark.parametrize(
    ("name", "limit"),
    [("watchdog-late-after-freeze", 45), ("kill-repeats-on-one-request-300", 300)],
)
def test_a_request_that_outlives_its_deadline_shows_it(drawn, name, limit):
    bar = next(bar for bar in drawn(name).bars if bar.killer)
    assert bar.deadline.offset_s - bar.offset_s == approx(limit, abs=2)
    assert bar.seconds > 2 * limit


def test_a_budget_has_two_marks(drawn):
    run = drawn("budget-overrun-by-hung-stream")
    assert [(mark.kind, mark.offset_s) for mark in run.marks] == [("budget-80", 240), ("budget", 300)]


def test_a_budget_has_no_marks_where_the_turns_start_is_missing(cases):
    run = draw_run(cases["minimax-killed-mid-tool-call"].input, run_budget=100).run
    assert (run.budget_s, run.marks) == (100, [])


def test_back_off_lies_between_the_attempts(drawn):
    first, pause, second = drawn("nonstream-stale-90").bars
    assert pause.kind == "back-off"
    assert (pause.offset_s, second.offset_s) == approx((first.offset_s + 90, pause.offset_s + pause.seconds), abs=1)


def test_a_paste_with_no_clock_is_laid_end_to_end(drawn):
    run = drawn("breaker-in-console-output")
    assert not run.clock
    assert [bar.offset_s for bar in run.bars[1:]] == approx(
        [bar.offset_s + bar.seconds for bar in run.bars[:-1]], abs=0.02
    )


def test_a_change_of_the_clock_moves_nothing(drawn):
    assert drawn("clocks-go-forward-mid-call").seconds == approx(86, abs=1)


def test_an_open_call_is_in_flight_until_it_is_judged_hung(drawn):
    young, hung = drawn("healthy-call-still-in-flight").bars[-1], drawn("silent-hang-frozen-process").bars[-1]
    assert (young.outcome, young.start_inferred, hung.outcome) == ("open", True, "hung")
    assert young.deadline.offset_s > young.offset_s + young.seconds
    assert hung.deadline.offset_s < hung.offset_s + hung.seconds


def test_a_supervisor_that_fires_in_a_tool_blames_no_call(drawn):
    call, tool = drawn("gateway-gives-up-on-stuck-tool").bars
    assert (call.killer, tool.kind, tool.killer, tool.start_inferred) == (None, "tool", "gateway-inactivity", True)
    assert tool.deadline.limit_s == 900


def test_time_that_a_trace_does_not_account_for_is_a_gap(drawn):
    assert [round(bar.seconds) for bar in drawn("trace-killed-attempt-missing").bars if bar.kind == "gap"] == [183]


def test_a_side_call_is_drawn_in_its_run(drawn):
    assert [(bar.kind, bar.name) for bar in drawn("compression-times-out-before-call").bars] == [
        ("side-call", "compression"),
        ("attempt", None),
    ]


def test_kills_that_are_days_apart_are_not_one_run(tmp_path):
    log = Log()
    log.model = "gpt-4.1"
    for _ in range(3):
        log.wait(86400).kill().lines.pop()
    timeline = draw_run(log.save(tmp_path, "errors.log"))
    assert (timeline.runs, timeline.run.seconds, len(timeline.findings)) == (3, 180, 1)
    assert timeline.run.bars[0].call is None


@pytest.mark.parametrize("name", ["trace-breaker", "trace-http-401", "three-sessions-one-killed"])
def test_the_runs_between_them_show_each_call_once(cases, name):
    report, runs = analyze(cases[name].input), draw_run(cases[name].input).runs
    bars = [bar for number in range(runs) for bar in draw_run(cases[name].input, run=number + 1, fold=False).run.bars]
    assert sum(bar.outcome == "completed" for bar in bars) == report.summary.completed_calls
    assert sorted(bar.killer for bar in bars if bar.killer) == sorted(kill.killer for kill in report.kills)
