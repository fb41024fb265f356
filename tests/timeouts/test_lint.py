import pytest
from homes import CODEX, LOCAL, OPENROUTER, on, resolver

from killtrace.timeouts import lint

KEY = "providers.openrouter.stale_timeout_seconds"
CLAUDE = on("claude-opus-4.6", "claude")


def block(body, provider="openrouter"):
    return f"providers: {{{provider}: {{{body}}}}}\n"


@pytest.mark.parametrize(
    ("config", "env", "key", "instead"),
    [
        (
            on("m", "gpu") + block("base_url: 'http://x.example', stale_timeout_seconds: 900", "gpu"),
            "",
            "providers.gpu.stale_timeout_seconds",
            "providers.custom.stale_timeout_seconds",
        ),
        (
            "custom_providers: [{name: nim, request_timeout_seconds: 9}]",
            "",
            "custom_providers.nim.request_timeout_seconds",
            "providers.custom.request_timeout_seconds",
        ),
        (
            OPENROUTER + block("stale_timeout_seconds: 900", "OpenRouter"),
            "",
            "providers.OpenRouter.stale_timeout_seconds",
            KEY,
        ),
        (
            OPENROUTER + block("stale_timeout_seconds: 900", "openruter"),
            "",
            "providers.openruter.stale_timeout_seconds",
            KEY,
        ),
        (OPENROUTER + block("staleTimeoutSeconds: 900"), "", "providers.openrouter.staleTimeoutSeconds", KEY),
        (
            OPENROUTER + block("models: {'*': {stale_timeout_seconds: 9}}"),
            "",
            "providers.openrouter.models.*.stale_timeout_seconds",
            KEY,
        ),
        (
            OPENROUTER + block("models: {m: {request_timeout_seconds: 9}}"),
            "",
            "providers.openrouter.models.m.request_timeout_seconds",
            "providers.openrouter.models.m.timeout_seconds",
        ),
        (
            CLAUDE + block("models: {claude-opus-4.6: {timeout_seconds: 9}}", "anthropic"),
            "",
            "providers.anthropic.models.claude-opus-4.6.timeout_seconds",
            "providers.anthropic.models.claude-opus-4-6.timeout_seconds",
        ),
        (OPENROUTER + "agent: {stream_stale_timeout: 900}", "", "agent.stream_stale_timeout", KEY),
        (OPENROUTER + "agent: {gateway_timout: 900}", "", "agent.gateway_timout", "agent.gateway_timeout"),
        (OPENROUTER + "run_budget_seconds: 900", "", "run_budget_seconds", "agent.run_budget_seconds"),
        (on("m", "zai") + "openrouter: {stale_timeout_seconds: 9}", "", "openrouter.stale_timeout_seconds", KEY),
        ("gateway: {gateway_timeout: 9}", "", "gateway.gateway_timeout", "agent.gateway_timeout"),
        ("env: {HERMES_API_TIMEOUT: 9}", "", "env.HERMES_API_TIMEOUT", "HERMES_API_TIMEOUT in .env"),
        (
            "auxiliary: {vision: {request_timeout_seconds: 9}}",
            "",
            "auxiliary.vision.request_timeout_seconds",
            "auxiliary.vision.timeout",
        ),
        ("", "hermes_api_timeout=9", "hermes_api_timeout", "HERMES_API_TIMEOUT"),
        ("", "$env:HERMES_API_TIMEOUT=9", "$env:HERMES_API_TIMEOUT", "HERMES_API_TIMEOUT"),
        ("", "STREAM_STALE_TIMEOUT=9", "STREAM_STALE_TIMEOUT", "HERMES_STREAM_STALE_TIMEOUT"),
        ("cron: {timeout: 900}", "", "cron.timeout", "HERMES_CRON_TIMEOUT"),
        (
            "",
            "HERMES_STREAM_STALE_TIMEOUT_SECONDS=9",
            "HERMES_STREAM_STALE_TIMEOUT_SECONDS",
            "HERMES_STREAM_STALE_TIMEOUT",
        ),
    ],
)
def test_an_ignored_setting_comes_with_the_one_that_works(config, env, key, instead):
    assert [(w.key, w.kind, w.instead) for w in lint(resolver(config, env))] == [(key, "ignored", instead)]


@pytest.mark.parametrize(
    ("config", "env", "release", "kind", "words"),
    [
        (OPENROUTER, "HERMES_API_CALL_STALE_TIMEOUT=", "0.22.2", "fatal", "is empty"),
        (OPENROUTER, "HERMES_STREAM_STALE_TIMEOUT=10m", "0.17.0", "fatal", "crashes"),
        (OPENROUTER, "HERMES_STREAM_STALE_TIMEOUT=10m", "0.18.0", "ignored", "'10m'"),
        (OPENROUTER, "HERMES_STREAM_STALE_TIMEOUT=0", "0.22.2", "fatal", "at once"),
        (OPENROUTER + block("stale_timeout_seconds: 0"), "", "0.22.2", "ignored", "above zero"),
        (OPENROUTER + block("stale_timeout_seconds: '${WAIT}'"), "", "0.22.2", "ignored", "${WAIT}"),
        (OPENROUTER + "agent: {run_budget_seconds: 900}", "", "0.19.0", "ignored", "0.20.5"),
        (OPENROUTER + "agent: {}\nagent: {}", "", "0.22.2", "fatal", "rejects the whole file"),
        (LOCAL + block("stale_timeout_seconds: 180", "custom"), "", "0.22.2", "overridden", "counts as unset"),
        (on("o3") + block("stale_timeout_seconds: 200"), "", "0.21.0", "overridden", "o3 floor"),
        (on("o3") + block("stale_timeout_seconds: 200"), "", "0.21.5", "undercut", "floor of 600 s"),
        (on("o3") + "agent: {run_budget_seconds: 300}", "", "0.22.2", "undercut", "to 150 s"),
        (
            OPENROUTER + block("stale_timeout_seconds: 900") + "agent: {run_budget_seconds: 300}",
            "",
            "0.22.2",
            "undercut",
            "run budget",
        ),
        (OPENROUTER + block("request_timeout_seconds: 30"), "", "0.22.2", "undercut", "socket-read"),
        (OPENROUTER + "delegation: {child_timeout_seconds: 60}", "", "0.19.0", "undercut", "subagent-timeout"),
        (CLAUDE, "HERMES_API_TIMEOUT=3000", "0.22.2", "unused", "changes nothing"),
        (on("gpt-6", "openai-codex"), "HERMES_STREAM_STALE_TIMEOUT=900", "0.22.2", "unused", "Responses"),
        (CODEX, "", "0.22.2", "no-floor", "90 s"),
        (on("moonshotai/kimi-k2-thinking"), "", "0.22.2", "no-floor", "180 s"),
        (on("z-ai/glm-5") + "agent: {reasoning_effort: {effort: high}}", "", "0.22.2", "no-floor", "180 s"),
        (OPENROUTER + block("stale_timeout_seconds: 10m"), "", "0.22.2", "ignored", "Write 600."),
        (OPENROUTER + block("stale_timeout_seconds: on"), "", "0.22.2", "fatal", "1 s"),
        (OPENROUTER + "agent: {run_budget_seconds: 200}", "", "0.22.2", "undercut", "caps stream-stale at 100 s"),
        (OPENROUTER, "HERMES_LOCAL_STREAM_STALE_TIMEOUT=2000", "0.22.2", "unused", "takes for local"),
        (
            OPENROUTER + block("stale_timeout_seconds: 400"),
            "HERMES_STREAM_STALE_TIMEOUT=900",
            "0.22.2",
            "unused",
            f"{KEY} (config.yaml:4) outranks it",
        ),
        (OPENROUTER, "HERMES_CRON_TIMEOUT=900\nHERMES_CRON_TIMEOUT=700", "0.22.2", "overridden", "again on line 2"),
        (OPENROUTER, "set HERMES_CRON_TIMEOUT=900", "0.22.2", "ignored", "not NAME=VALUE"),
        (OPENROUTER, 'A="open\nHERMES_CRON_TIMEOUT=900\nB="x"', "0.22.2", "ignored", "left open"),
    ],
)
def test_a_setting_that_does_not_do_what_it_seems_to(config, env, release, kind, words):
    (warning,) = lint(resolver(config, env, release))
    assert warning.kind == kind
    assert words in warning.message


def test_a_valid_config_draws_no_warning():
    config = f"""{OPENROUTER}
providers:
  openrouter: {{stale_timeout_seconds: 600, models: {{other: {{timeout_seconds: "900"}}}}}}
  anthropic: {{request_timeout_seconds: 1200, extra_body: {{timeout: 5}}}}
agent:
  run_budget_seconds: null
  local_stream_stale_timeout: 900
  gateway_timeout: 1800
  restart_drain_timeout: 0
  clarify_timeout: 3600
  turn_liveness: {{timeout_s: 600.0, poll_s: 15}}
cron: {{script_timeout_seconds: 3600}}
terminal: {{timeout: 180}}
mcp_servers: {{helper: {{env: {{HERMES_API_TIMEOUT: 5}}, request_timeout_seconds: 5}}}}
auxiliary: {{vision: {{timeout: 120}}}}
delegation: {{child_timeout_seconds: 0}}
"""
    assert lint(resolver(config, "HERMES_CRON_TIMEOUT=0\nHERMES_CRON_SCRIPT_TIMEOUT=9\nTERMINAL_TIMEOUT=60")) == []


def test_a_variable_in_the_shell_loses_to_dot_env():
    home = resolver(OPENROUTER, "HERMES_CRON_TIMEOUT=700", shell={"HERMES_CRON_TIMEOUT": "900"})
    assert [(w.file, w.message) for w in lint(home)] == [("the shell", "is 900 here, but .env:1 outranks it.")]
    assert lint(resolver(OPENROUTER, "HERMES_CRON_TIMEOUT=700", shell={"HERMES_CRON_TIMEOUT": "700"})) == []


@pytest.mark.parametrize(("release", "warned"), [("0.19.0", [KEY]), ("0.20.5", [])])
def test_a_stale_limit_that_misses_a_cron_job(release, warned):
    home = resolver(OPENROUTER + block("stale_timeout_seconds: 900"), release=release)
    assert [warning.key for warning in lint(home, [home.routes.cron("cron job a", None, None, None)])] == warned


def test_a_repeated_chat_id_is_not_quoted():
    (warning,) = lint(resolver("telegram: {prompts: {123456789: a, 123456789: b}}"))
    assert warning.key == "telegram.…"
