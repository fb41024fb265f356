import threading
import time

import pytest
from stand_in_hermes import CHUNK, log

from killtrace.recorder import pulse, recorder

OF_OTHER_TESTS = set()


@pytest.fixture(autouse=True)
def quick_pulse(hermes, monkeypatch):
    OF_OTHER_TESTS.update(threading.enumerate())
    monkeypatch.setattr(pulse, "GAPS_S", (0.01,))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def no_pulse():
    return not any(thread.name == "killtrace-pulse" for thread in set(threading.enumerate()) - OF_OTHER_TESTS)


@pytest.mark.parametrize(
    "finish",
    [
        lambda hermes, agent: hermes.fire("post_api_request", agent),
        lambda hermes, agent: hermes.fire("api_request_error", agent),
        lambda hermes, agent: hermes.fire("on_session_end", agent, interrupted=True),
        lambda hermes, agent: log(agent, "cron.scheduler", "error", "Job '%s' idle for %.0fs (%.0fs)", "a", 9, 8),
    ],
)
def test_an_open_request_beats_until_it_is_over(hermes, finish):
    agent = hermes.start_call()
    eventually(lambda: hermes.text().count('"waiting"') >= 2)
    finish(hermes, agent)
    eventually(no_pulse)
    assert {(event["session"], event["turn"]) for event in hermes.events("waiting")} == {
        ("s1", hermes.events("request")[0]["turn"])
    }
    assert hermes.events("process")[0]["pulse_s"] == 0.01


def test_output_stands_in_for_the_pulse(hermes, monkeypatch):
    beats = []
    monkeypatch.setattr(recorder, "OUTPUT_INTERVAL_S", 3600)
    monkeypatch.setattr(recorder.Pulse, "__init__", lambda self, thread, beat, left: beats.append(beat))
    monkeypatch.setattr(recorder.Pulse, "stop", lambda self: None)
    agent = hermes.start_call()
    beats[0]()
    agent._touch_activity(CHUNK)
    beats[0]()
    assert hermes.names()[3:] == ["waiting", "first_output"]


def test_a_turn_that_hermes_leaves_without_a_word_is_no_hang(hermes):
    def run_conversation():
        agent = hermes.start_turn()
        agent._touch_activity("starting API call #1")
        hook = threading.Thread(target=hermes.fire, args=("pre_api_request", agent))
        hook.start()
        hook.join()
        eventually(lambda: '"waiting"' in hermes.text())

    run_conversation()
    eventually(no_pulse)
    assert [(end["reason"], end["failed"]) for end in hermes.events("turn_end")] == [("unreported", False)]
