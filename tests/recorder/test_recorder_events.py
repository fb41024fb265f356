import gc
import logging
import threading
import weakref

import pytest
from stand_in_hermes import CHUNK, DROP, STALE, StandInHermes, log, open_stream

from killtrace.recorder import recorder

WATCHDOGS = "agent.chat_completion_helpers"


def holds(event, /, **fields):
    return {name: event[name] for name in fields} == fields


def kill_stale(agent):
    log(agent, WATCHDOGS, "warning", STALE, 180.25, 180.0, "acme-large", "52,000")


def test_a_process_that_runs_no_turn_writes_nothing(hermes):
    assert not (hermes.home / "logs").exists()


def test_a_healthy_turn(hermes):
    agent = hermes.start_turn(reasoning_config={"effort": "high"}, run_budget_seconds=300.0, tools="x" * 400)
    hermes.fire("pre_api_request", agent, api_call_count=1, approx_input_tokens=900, base_url="https://a.test/v1")
    open_stream(agent)
    agent._touch_activity(CHUNK)
    hermes.fire("post_api_request", agent, api_duration=1.5, usage={"prompt_tokens": 1100})
    agent._touch_activity("executing tool: read_file")
    agent._touch_activity("tool completed: read_file (0.1s)")
    log(agent, "agent.conversation_loop", "info", "Turn ended: reason=%s", "text_response(finish_reason=stop)")
    hermes.fire("on_session_end", agent, completed=True, interrupted=False)

    process, start, request, output, response, tool_start, tool_end, end = hermes.events()
    assert holds(process, event="process", release="0.19.0", run_budget_s=300)
    assert holds(start, event="turn_start", session="s1", provider="custom", background=False)
    assert holds(request, event="request", call=1, base_url="https://a.test/v1", effort="high", context_tokens=1000)
    assert holds(output, event="first_output", session="s1")
    assert holds(response, event="response", latency_s=1.5, context_tokens=1100)
    assert holds(tool_start, event="tool_start", tool="read_file")
    assert holds(tool_end, event="tool_end", tool="read_file", elapsed_s=0.1)
    assert holds(end, event="turn_end", reason="text_response", interrupted=False, failed=False)
    assert all(line.startswith('{"killtrace":1,"event":') for line in hermes.text().splitlines())


def test_a_kill_and_its_inner_retry(hermes):
    agent = hermes.start_call()
    open_stream(agent)
    kill_stale(agent)
    log(
        agent,
        "agent.stream_diag",
        "warning",
        DROP,
        "drop",
        2,
        3,
        "-",
        "ReadError",
        "peer closed connection (x)",
        "-",
        1,
    )
    open_stream(agent)
    log(agent, "agent.stream_diag", "warning", DROP, "exhausted", 3, 3, "-", "ReadError", "", "200", 1)

    *_, kill, drop, retry = hermes.events()
    assert holds(kill, event="kill", killer="stream-stale", waited_s=180.25, threshold_s=180, context_tokens=52000)
    assert holds(drop, event="drop", error_type="ReadError", error="peer closed connection", status=None)
    assert holds(retry, event="retry", session="s1")


@pytest.mark.parametrize(
    ("killer", "logger", "method", "template", "args", "threshold"),
    [
        ("stream-stale", WATCHDOGS, "warning", "Bedrock stream stale for %.0fs (threshold %.0fs)", (9.0, 8.0), 8),
        ("nonstream-stale", WATCHDOGS, "warning", "Non-streaming API call stale for %.0fs (%.0fs)", (9.0, 8.0), 8),
        ("nonstream-stale", WATCHDOGS, "warning", "%son-streaming API call stale for %.0fs (%.0fs)", ("N", 9, 8), 8),
        ("first-event", WATCHDOGS, "warning", "Codex stream produced no bytes within TTFB cutoff %f > %f", (9, 8), 8),
        ("event-idle", WATCHDOGS, "warning", "Codex stream produced no SSE events for %f after %s %f", (9, "x", 8), 8),
        ("first-progress", WATCHDOGS, "warning", "Codex stream produced lifecycle events but no %f %f", (9, 8), 8),
        ("cron-inactivity", "cron.scheduler", "error", "Job '%s' idle for %.0fs (limit %.0fs)", ("nightly", 9, 8), 8),
        ("gateway-inactivity", "gateway.run", "error", "Agent idle for %.0fs (timeout %.0fs) in %s", (9, 8, "key"), 8),
        ("subagent-timeout", "tools.delegate_tool", "warning", "Subagent %d %s after %.1fs", (0, "timed out", 9), None),
        ("turn-liveness", "agent.turn_liveness", "error", "Turn liveness watchdog fired %s %.1fs", ("s", 9), None),
    ],
)
def test_every_killer(hermes, killer, logger, method, template, args, threshold):
    log(hermes.start_call("cron_ab12_20270102_020500"), logger, method, template, *args)
    (kill,) = hermes.events("kill")
    assert holds(kill, killer=killer, waited_s=9, threshold_s=threshold, job="ab12", model="acme-large")


def test_a_subagent_that_raised_was_not_killed(hermes):
    log(hermes.start_call(), "tools.delegate_tool", "warning", "Subagent %d %s after %.1fs", 0, "raised KeyError", 9)
    assert hermes.events("kill") == []


def test_a_supervisor_names_its_victim_even_after_the_victim_has_stopped(hermes):
    def supervise(agent, child):
        logging.getLogger("tools.delegate_tool").warning("Subagent %d %s after %.1fs", 0, "timed out", 30.0)

    parent, child = hermes.start_call("parent"), hermes.start_call("child")
    hermes.fire("on_session_end", child, interrupted=True)
    supervise(parent, child)
    assert [kill["session"] for kill in hermes.events("kill")] == ["child"]


def test_a_kill_on_another_thread_with_logging_disabled_has_its_session(hermes):
    agents = [hermes.start_call(session) for session in ("a", "b", "c")]
    logging.disable(logging.CRITICAL)
    try:
        watchdog = threading.Thread(target=kill_stale, args=[agents[1]])
        watchdog.start()
        watchdog.join()
    finally:
        logging.disable(logging.NOTSET)
    assert [kill["session"] for kill in hermes.events("kill")] == ["b"]


def test_a_review_is_told_from_the_session_that_it_shares(hermes):
    user = hermes.start_call()
    hermes.start_call(_memory_write_origin="background_review")
    kill_stale(user)
    first, second = hermes.events("turn_start")
    assert (first["background"], second["background"]) == (False, True)
    assert hermes.events("kill")[0]["turn"] == first["turn"] != second["turn"]


def test_output_is_throttled(hermes, monkeypatch):
    agent = hermes.start_call()
    for _ in range(100):
        agent._touch_activity(CHUNK)
    monkeypatch.setattr(recorder, "OUTPUT_INTERVAL_S", 0)
    agent._touch_activity(CHUNK)
    hermes.fire("post_api_request", agent)
    agent._touch_activity(CHUNK)
    assert hermes.names()[3:] == ["first_output", "output", "response"]


def test_tools_in_a_batch_start_once_each(hermes):
    agent = hermes.start_call()
    agent._touch_activity("executing 2 tools concurrently: read_file, web_search")
    agent._touch_activity("executing tool: web_search")
    assert [event["tool"] for event in hermes.events("tool_start")] == ["read_file", "web_search"]


@pytest.mark.parametrize(
    "template", ["[subagent-0]Non-retryable client error: 100%", "%sAPI call failed after %s retries"]
)
def test_a_turn_that_fails_for_good_ends_once(hermes, template):
    agent = hermes.start_call()
    for retry in (0, 2):
        hermes.fire("api_request_error", agent, retry_count=retry, max_retries=3, retryable=True, status_code=503)
    log(agent, "agent.conversation_loop", "error", template, *("", 3)[: template.count("%s")])
    hermes.fire("on_session_end", agent, completed=False)
    assert [(error["status"], error["final"]) for error in hermes.events("error")] == [(503, False), (503, None)]
    assert [(end["reason"], end["failed"]) for end in hermes.events("turn_end")] == [("api_error", True)]


def test_ctrl_c_is_reported_without_a_turn_id(hermes):
    hermes.start_call()
    hermes.hooks["on_session_end"](session_id="s1", completed=False, interrupted=True)
    assert hermes.names()[3:] == ["interrupt", "turn_end"]
    assert holds(hermes.events()[-1], interrupted=True, failed=False)


def test_settings_are_written_again_only_when_they_change(hermes, monkeypatch):
    agent = hermes.start_call()
    hermes.fire("pre_api_request", agent)
    monkeypatch.setenv("HERMES_CRON_TIMEOUT", "900")
    hermes.fire("pre_api_request", agent)
    assert hermes.names() == ["process", "turn_start", "request", "request", "process", "request"]
    assert hermes.events("process")[1]["env"] == {"HERMES_CRON_TIMEOUT": "900"}


def test_each_profile_records_its_own_turns_once(hermes, tmp_path, monkeypatch):
    hermes.load_plugin()
    other = StandInHermes(tmp_path / "profile")
    other.turns = 100
    monkeypatch.setattr("killtrace.recorder.host.home", lambda: other.home)
    other.load_plugin()
    kill_stale(hermes.start_call("a"))
    kill_stale(other.start_call("b"))
    assert [[kill["session"] for kill in host.events("kill")] for host in (hermes, other)] == [["a"], ["b"]]


def test_an_open_turn_outlives_many_finished_ones(hermes, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_TURNS", 3)
    hung, forgotten = hermes.start_call("hung"), hermes.start_call("forgotten")
    hermes.fire("on_session_end", forgotten)
    for _ in range(5):
        hermes.fire("on_session_end", hermes.start_call())
    kill_stale(hung)
    kill_stale(forgotten)
    assert [kill["session"] for kill in hermes.events("kill")] == ["hung"]


def test_hermes_behaves_as_without_the_recorder(hermes, caplog):
    agent = hermes.start_call()
    kill_stale(agent)
    agent._touch_activity(CHUNK)
    (record,) = caplog.records
    assert (record.funcName, record.args) == ("log", (180.25, 180.0, "acme-large", "52,000"))
    assert (agent.note, open_stream(agent)) == (CHUNK, {"chunks": 0})
    assert not [hook for hook in hermes.hooks if "stream" in hook or hook == "pre_tool_call"]

    reference = weakref.ref(agent)
    del agent
    gc.collect()
    assert reference() is None


class Hostile:
    def __str__(self):
        raise RuntimeError

    __repr__ = __bool__ = __str__


@pytest.mark.parametrize("odd", [None, Hostile(), float("nan"), b"\xff", "\ud800\n", [], {"type": {}}, -(10**30)])
def test_odd_arguments_never_raise_or_spoil_the_file(hermes, odd):
    agent = hermes.start_call()
    names = "session_id turn_id model base_url api_call_count api_duration usage error status_code retry_count reason"
    for hook in hermes.hooks:
        assert hermes.hooks[hook]() is None
        for name in names.split():
            assert hermes.fire(hook, agent, **{name: odd}) is None
    agent._touch_activity(odd)
    log(agent, "agent.codex_runtime", "debug", odd)
    log(odd, "agent.codex_runtime", "debug", STALE, odd)
    hermes.start_call("later")
    assert holds(hermes.events()[-1], event="request", session="later")
    assert "NaN" not in hermes.text()
