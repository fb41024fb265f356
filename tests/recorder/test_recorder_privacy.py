import pytest
from stand_in_hermes import DROP, log

from killtrace.recorder import allowed

SECRET = "sk-SECRET0123"
FREE_TEXT = """
    task_id api_request_id user_message conversation_history request_messages request system_prompt sender_id
    middleware_trace response response_model assistant_message finish_reason some_future_argument reason
    turn_exit_reason api_call_count approx_input_tokens api_duration status_code retry_count max_retries retryable
    completed interrupted failed
"""


def test_no_secret_in_a_hook_or_a_log_call_is_written(hermes):
    planted = {
        **dict.fromkeys(FREE_TEXT.split(), SECRET),
        "turn_id": SECRET,
        "base_url": f"https://{SECRET}:{SECRET}@a.test:8443/{SECRET}/v1?key={SECRET}#{SECRET}",
        "error": {"type": "APIError", "message": f"{SECRET} Connection error. {SECRET}"},
        "usage": {"prompt_tokens": SECRET, "raw": SECRET},
    }
    agent = hermes.start_turn(tools=SECRET, reasoning_config={"effort": SECRET}, run_budget_seconds=SECRET)
    agent._current_turn_id = SECRET
    for hook in ("pre_llm_call", "pre_api_request"):
        hermes.fire(hook, agent, **planted)
    log(agent, "agent.stream_diag", "warning", DROP, "drop", 2, 3, SECRET, "ReadError", SECRET, SECRET, 1.0)
    log(
        agent,
        "agent.chat_completion_helpers",
        "warning",
        "Streaming failed after partial delivery: %s",
        OSError(SECRET),
    )
    log(agent, "cron.scheduler", "error", "Job '%s' idle for %.0fs (%.0fs) last_activity=%s", SECRET, 9, 8, SECRET)
    log(agent, "agent.conversation_loop", "info", "Turn ended: reason=%s", f"local_processing_error({SECRET})")
    agent._touch_activity(f"running {SECRET}")
    for hook in ("api_request_error", "post_api_request", "on_session_end"):
        hermes.fire(hook, agent, **planted)

    assert hermes.names()[3:] == ["request", "drop", "drop", "kill", "error", "response", "turn_end"]
    assert hermes.events("error")[0]["error"] == "Connection error."
    assert "secret" not in hermes.text().lower()


def test_only_the_settings_that_decide_a_timeout_are_written(hermes, monkeypatch):
    hermes.defaults["agent"] = {"gateway_timeout": 1800}
    hermes.config = {
        "model": {"default": "acme-large", "api_key": SECRET, "base_url": f"https://a.test/v1?key={SECRET}"},
        "providers": {
            "custom": {
                "extra_headers": {"x": SECRET},
                "stale_timeout_seconds": "600",
                "request_timeout_seconds": SECRET,
                "models": {"a": {"timeout_seconds": float("inf"), "key": SECRET}, "b": {"context_length": 1}},
            },
            "other": {"api_key": SECRET, "models": [SECRET]},
        },
        "custom_providers": [{"name": "relay", "api_key": SECRET}, SECRET],
        "agent": {"gateway_timeout": 1800, "api_max_retries": 0, "system_prompt": SECRET, "reasoning_effort": SECRET},
        "telegram": {"token": SECRET},
    }
    for variable, value in {"HERMES_API_TIMEOUT": SECRET, "HERMES_API_KEY": SECRET, "HERMES_CRON_TIMEOUT": ""}.items():
        monkeypatch.setenv(variable, value)
    hermes.start_turn()

    (process,) = hermes.events("process")
    assert process["env"] == {"HERMES_API_TIMEOUT": "invalid", "HERMES_CRON_TIMEOUT": ""}
    assert process["config"] == {
        "model": {"default": "acme-large", "base_url": "https://a.test/v1"},
        "providers": {
            "custom": {
                "stale_timeout_seconds": "600",
                "request_timeout_seconds": "invalid",
                "models": {"a": {"timeout_seconds": "inf"}},
            }
        },
        "custom_providers": [{"name": "relay"}],
        "agent": {"api_max_retries": 0},
    }


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("https://chatgpt.com/backend-api/codex", "https://chatgpt.com/backend-api/codex"),
        ("https://me:pw@a.test:8443/account-7/openai/v1/?key=k", "https://a.test:8443/openai/v1"),
        ("http://[::1]:11434/v1", "http://[::1]:11434/v1"),
        ("localhost:8080", "http://localhost:8080"),
        ("https://token:12/34@a.test/v1", None),
        ("https://token:p/w@a.test/v1", None),
        (SECRET, None),
        ("", None),
    ],
)
def test_urls(given, written):
    assert allowed.url(given) == written


@pytest.mark.parametrize(
    "wording",
    [
        "Provider has been unresponsive (no response received) for 6 consecutive stale attempts",
        "Non-streaming API call timed out after 90s with no response (threshold: 90s)",
        "Codex stream produced no parsed stream event within 2s (TTFB threshold: 2s)",
        "Codex stream produced no SSE events for 12s after the first parsed event (threshold: 12s)",
        "Request timed out.",
    ],
)
def test_a_watchdogs_wording_keeps_its_numbers(wording):
    assert allowed.phrase(f"{SECRET} {wording} {SECRET}") == wording
