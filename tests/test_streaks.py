"""A diagnosis leaves out the middle of a healthy streak, and is the same as one that keeps every call."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logbook import ONE, OTHER, Log

import killtrace
from killtrace.api.studies import read_studies
from killtrace.diagnose.study import Options
from killtrace.diagnose.summary import build_report

STEPS = st.tuples(
    st.sampled_from(["answer"] * 4 + ["tool"] * 3 + ["kill", "overlap", "unsized", "fallback", "neighbour"]),
    st.integers(1, 6),
    st.lists(st.sampled_from([1, 2, 7, 40, 900, 2000]), min_size=6, max_size=6),
    st.sampled_from([0, 0, 0, 5, 1700, 3600]),
)


def studied(path, every_call, budget=None):
    inputs, studies = read_studies(path, Options(run_budget=budget, every_call=every_call), (), None)
    return studies[0], build_report(studies, inputs.skipped)


@settings(max_examples=80, deadline=None)
@given(st.lists(STEPS, max_size=8), st.sampled_from([None, 300]), st.booleans(), st.booleans())
def test_the_report_is_the_same(tmp_path_factory, steps, budget, starts, ends):
    log, t = Log(tmp_path_factory.mktemp("streak")), 0.1
    if starts:
        log.turn(0).request(0.1)
    for step, times, lengths, pause in steps:
        for took in lengths[:times] if step in ("answer", "tool") else ():
            t += took + 0.5 + pause * (took == 2)
            log.answer(t, took, tokens=took * 3000) if step == "answer" else log.tool(t, took)
        if step == "kill":
            log.tool(t + 1).request(t + 1.1).kill(t + 181.1).request(t + 181.2).answer(t := t + 190, 188.9)
        elif step in ("overlap", "unsized"):
            log.answer(t := t + 3, 30 * times if step == "overlap" else 2, tokens=900 * (step == "overlap"))
        elif step == "fallback":
            log.model = f"acme-{times}"
        elif step == "neighbour":
            log.healthy_turn(t + 0.01, OTHER)
    path = (log.end(t + 20) if ends else log.tool(t + 20).line(t + 4000, "later")).write()
    assert studied(path, False, budget)[1] == studied(path, True, budget)[1]


def longest_after_a_retried_call(log):
    log.turn(0).request(0.1).answer(10, 9.9).tool(11).request(36).kill(216).request(216.1)
    return log.answer(300, 289).answer(581, 280).answer(590, 5).end(591)


def last_without_a_size(log):
    log.turn(0).answer(10, 9.9).answer(17, 3).answer(19, 1, tokens=150_000).answer(22, 2, tokens=0)
    return log.tool(23).request(23.1).line(4000, "later")


def start_shown_by_an_overlap(log):
    log.answer(10, 2).answer(200, 199).answer(500, 290).tool(501)
    return log.request(501.1).kill(681.1).request(681.2).answer(690, 188.9).end(691)


@pytest.mark.parametrize("written", [longest_after_a_retried_call, last_without_a_size, start_shown_by_an_overlap])
def test_an_answer_that_matters_is_kept(tmp_path, written):
    path = written(Log(tmp_path)).write()
    whole = studied(path, True, 100)[1]
    assert whole.findings
    assert studied(path, False, 100)[1] == whole


def test_the_calls_left_out_are_counted_and_exported(tmp_path):
    log = Log(tmp_path).turn(0).request(0.1)
    for number in range(1, 10):
        log.answer(10 * number, 9.5 if number == 5 else number)
    path = log.tool(91).request(91.1).kill(271.1).request(271.2).answer(280, 188.9).end(281).write()
    study, report = studied(path, every_call=False)
    assert [call.number for call in study.runs[0].calls] == [1, 5, 9, 10]
    assert [(one.session, one.call) for one in report.findings] == [(ONE, 10)]
    assert killtrace.export(path).calls["call"].to_list() == list(range(1, 11))
