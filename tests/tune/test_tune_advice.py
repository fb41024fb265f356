"""What tune recommends."""

import re

import pytest

from killtrace.api.analyze import analyze
from killtrace.api.tune import tune
from killtrace.timeouts import CLIENT_TIMERS, DETECTORS, SUPERVISORS, apply_fix

QUICK = [3] * 30


def tuned(home, **options):
    (result,) = tune(home.path, ran_on=home.version, **options).homes
    return result


def limits(result):
    return {(limit.model, limit.layer): limit.after_s for limit in result.fix.limits}


def test_it_agrees_with_analyze(case):
    hints = case.hints
    report = analyze(case.input, **hints)
    homes = tune(case.input, ran_on=hints.pop("hermes_version", None), **hints).homes
    routes = [route for home in homes for route in home.routes]
    timers = (*DETECTORS, *CLIENT_TIMERS, *SUPERVISORS)
    assert sum(route.calls for route in routes) == report.summary.completed_calls
    assert sum(route.kills for route in routes) == sum(kill.killer in timers for kill in report.kills)
    suggested = {finding.fix.diff for finding in report.findings if finding.fix}
    advised = {home.fix.diff for home in homes if home.fix}
    assert advised <= suggested
    assert bool(advised) == bool(suggested)
    assert not any(home.fix_effect.killed_certainly for home in homes if home.fix)


def test_figures_leave_out_killed_attempts(home):
    (route,) = tuned(home().turn(*range(1, 100)).turn(100, kills=[180, 180])).routes
    assert (route.calls, route.p50_s, route.p95_s, route.p99_s, route.max_s) == (100, 50.5, 95, 99, 100)
    assert (route.kills, route.time_lost_s) == (2, 360)


@pytest.mark.parametrize(
    ("streaming", "longest", "expected"),
    [
        (False, 45, ("nonstream-stale", 90, 0.5, True)),
        (True, 45, ("stream-stale", 180, 0.75, False)),
        (True, 400, ("stream-stale", 180, None, False)),
    ],
)
def test_a_healthy_history_is_left_alone(home, streaming, longest, expected):
    result = tuned(home(streaming=streaming).turn(*QUICK, longest))
    assert tuple(result.routes[0].tightest.model_dump().values()) == expected
    assert (result.routes[0].action, result.fix) == ("leave-it", None)


def test_a_recording_gives_a_long_streams_headroom(home):
    (route,) = tune(home().recorded_turn(range(18, 400, 5), 400)).homes[0].routes
    assert (route.tightest.headroom, route.tightest.measured) == (0.9, True)


@pytest.mark.parametrize(("calls", "action"), [(19, "too-few-calls"), (20, "wait-longer")])
def test_a_near_miss_counts_only_among_enough_calls(home, calls, action):
    result = tuned(home(streaming=False).turn(*[3] * (calls - 1), 86))
    assert (result.routes[0].action, bool(result.fix)) == (action, calls == 20)
    assert (result.routes[0].p95_s is None) == (calls == 19)


def test_a_stream_near_its_limit_is_no_near_miss(home):
    assert tuned(home().turn(*QUICK, 178)).fix is None


def test_a_limit_that_would_now_kill_a_working_call_is_raised(home):
    result = tuned(home(streaming=False, providers={"custom": {"stale_timeout_seconds": 60}}).turn(400))
    assert result.fix.limit_s >= 500
    assert result.fix_effect.killed_certainly == result.fix_effect.killed_possibly == 0


def test_a_stalled_provider_is_given_up_sooner(home):
    result = tuned(home().turn(*QUICK).turn(3, kills=[180, 180]))
    assert (result.routes[0].action, result.fix.limit_s) == ("give-up-sooner", 90)
    assert (result.fix_effect.wait_saved_s, result.fix_effect.still_killed) == (180, 2)
    assert "fallback" in result.fix.notes[0]


def test_a_shorter_limit_says_when_too_few_calls_vouch_for_it(home):
    assert "cannot show that 90 s is long enough" in tuned(home().turn(3, kills=[180])).routes[0].reason


def test_a_shorter_limit_leaves_room_for_the_slowest_answer(home):
    result = tuned(home().turn(*QUICK, 95).turn(3, kills=[180]))
    assert (result.fix.limit_s, result.fix_effect.killed_possibly) == (120, 0)


@pytest.mark.parametrize(("streaming", "limit", "longest"), [(True, 180, 400), (False, 90, 75)])
def test_no_shorter_limit_if_it_endangers_answers(home, streaming, limit, longest):
    result = tuned(home(streaming=streaming).turn(*QUICK, longest).turn(3, kills=[limit]))
    assert (result.routes[0].action, result.fix) == ("leave-it", None)
    assert re.search("fall ?back", result.routes[0].reason)


def test_a_shared_key_is_not_shortened_at_another_models_cost(home):
    made = home(providers={"custom": {"stale_timeout_seconds": 200}})
    result = tuned(made.turn(*QUICK, 190, model="acme-2").turn(3, kills=[200]))
    assert result.fix is None or result.fix_effect.killed_possibly == 0


def test_two_models_get_one_edit(home):
    result = tuned(home().turn(150, kills=[180], model="acme-2").turn(3, kills=[180]))
    assert {route.model: route.action for route in result.routes} == {
        "acme-1": "give-up-sooner",
        "acme-2": "wait-longer",
    }
    assert limits(result) == {("acme-1", "stream-stale"): 90, ("acme-2", "stream-stale"): 360}


def test_two_models_pulling_at_one_key_never_lose_an_answer(home):
    made = home(providers={"custom": {"stale_timeout_seconds": 200}})
    result = tuned(made.turn(150, kills=[200], model="acme-2").turn(3, kills=[200]))
    assert limits(result)["acme-2", "stream-stale"] > 200
    changed = {model for model, _ in limits(result)}
    assert {route.model for route in result.routes if route.action != "leave-it"} == changed


def test_a_working_call_outweighs_a_stall_on_the_same_model(home):
    result = tuned(home().turn(3, kills=[180]).turn(150, kills=[180]))
    assert (result.routes[0].action, result.fix.limit_s) == ("wait-longer", 360)


@pytest.mark.parametrize("retry", [3, 150])
def test_its_own_change_is_the_last(home, retry):
    made = home().turn(*QUICK).turn(retry, kills=[180])
    config = made.path / "config.yaml"
    config.write_text(apply_fix(tuned(made).fix, config.read_text(), "")[0])
    again = tuned(made)
    assert (again.routes[0].action, again.fix) == ("leave-it", None)


def test_each_home_is_tuned_alone(home):
    first, second = home("a").turn(150, kills=[180]), home("b").turn(*QUICK)
    assert [bool(one.fix) for one in tune([first.path, second.path]).homes] == [True, False]


def test_filters_choose_the_calls(home):
    made = home().turn(150, kills=[180]).turn(*QUICK, platform="cron")
    (route,) = tuned(made, job="6f1eecf637a3").routes
    assert (route.calls, route.kills, route.action) == (30, 0, "leave-it")
    assert tuned(made, since="2030-01-01").routes == []
