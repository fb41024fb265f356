"""What the vectors leave out: routes, supervisors, how files are read, and the steps."""

import pytest
from homes import CODEX, LOCAL, OPENROUTER, on, resolver

from killtrace.errors import InputError
from killtrace.timeouts import Release, Request, Resolver, Settings, load_behaviour, worst_case

RELAY = "providers:\n  relay: {base_url: 'https://relay.example.com/v1', stale_timeout_seconds: 420}\n"


def limit(resolver, layer="stream-stale", **request):
    return resolver.resolve(Request(**request)).layers[layer].seconds


@pytest.mark.parametrize(
    ("config", "release", "expected"),
    [
        (on("anthropic/claude-opus-4.6", "claude"), "0.22.2", ("anthropic", "claude-opus-4-6", "anthropic_messages")),
        (on("zai/glm-5", "GLM"), "0.22.2", ("zai", "glm-5", "chat_completions")),
        (on("openai/gpt-5.5", "openai-codex"), "0.22.2", ("openai-codex", "gpt-5.5", "codex_responses")),
        (on("MiniMax-M2.7", "minimax"), "0.22.2", ("minimax", "MiniMax-M2.7", "anthropic_messages")),
        (on("gpt-5.4", "copilot"), "0.22.2", ("copilot", "gpt-5.4", "codex_responses")),
        (on("gpt-5.4", "openai"), "0.21.5", ("custom", "gpt-5.4", "codex_responses")),
        (on("deepseek-reasoner", "deepseek"), "0.19.0", ("deepseek", "deepseek-reasoner", "chat_completions")),
        (on("deepseek-reasoner", "deepseek"), "0.20.0", ("deepseek", "deepseek-v4-flash", "chat_completions")),
        (on("deepseek-reasoner", "deepseek"), "0.21.3", ("deepseek", "deepseek-flash", "chat_completions")),
        (on("qwen3:8b", "ollama"), "0.22.2", ("custom", "qwen3:8b", "chat_completions")),
        (on("m", "custom:relay") + RELAY, "0.22.2", ("custom", "m", "chat_completions")),
    ],
)
def test_configured_names_become_runtime_names(config, release, expected):
    request = resolver(config, release=release).complete(Request())
    assert (request.provider, request.model, request.api_mode) == expected


def test_a_named_endpoint_keeps_its_name_only_as_a_fallback_or_for_subagents():
    config = (
        on("a", "relay")
        + RELAY
        + "fallback_model: {provider: relay, model: b}\ndelegation: {provider: relay, model: c}"
    )
    assert [limit(resolver(config), model=model) for model in "abc"] == [180, 420, 420]


def test_a_model_alone_finds_its_route_and_an_unknown_one_stays_unknown():
    home = resolver(OPENROUTER + "fallback_providers: [{provider: lmstudio, model: gemma}]")
    assert home.resolve(Request(model="gemma")).local
    unknown = home.complete(Request(model="other"))
    assert (unknown.provider, unknown.base_url, unknown.api_mode) == (None, None, None)


def test_steps_name_each_setting_and_what_outranked_it():
    config = OPENROUTER + "providers:\n  openrouter:\n    stale_timeout_seconds: 400\n"
    layer = resolver(config, "\n\nHERMES_STREAM_STALE_TIMEOUT=60").resolve(Request()).layers["stream-stale"]
    assert list(map(str, layer.steps)) == [
        "default 180",
        "HERMES_STREAM_STALE_TIMEOUT is outranked (.env:3)",
        "provider's stale_timeout_seconds 400 (config.yaml:6)",
    ]


@pytest.mark.parametrize(
    ("value", "release", "expected"),
    [
        ("10:00", "0.22.2", 600),
        ("0600", "0.22.2", 384),
        ("1e3", "0.21.5", 900),
        ("1e3", "0.22.2", 1000),
        ("'1e3'", "0.22.2", 900),
        ("${WAIT}", "0.22.2", 900),
    ],
)
def test_yaml_values_are_read_as_that_release_reads_them(value, release, expected):
    assert limit(resolver(f"{LOCAL}agent:\n  local_stream_stale_timeout: {value}", "WAIT=5", release)) == expected


def test_a_second_block_replaces_the_first_and_later_voids_the_file():
    block = "providers: {openrouter: {stale_timeout_seconds: %d}}\n"
    config = OPENROUTER + block % 300 + block % 400
    assert [limit(resolver(config, release=release)) for release in ("0.21.5", "0.22.2")] == [400, 180]


def test_which_source_of_a_variable_wins():
    key, shell = "agent: {gateway_timeout: 100}", {"HERMES_AGENT_TIMEOUT": "200"}
    assert limit(resolver(key, shell=shell), "gateway-inactivity") == 100
    assert limit(resolver(key, "HERMES_AGENT_TIMEOUT=300", shell=shell), "gateway-inactivity") == 300
    top_level = resolver(OPENROUTER + "HERMES_STREAM_STALE_TIMEOUT: 500")
    assert [limit(top_level, platform=platform) for platform in ("cli", "telegram")] == [180, 500]


@pytest.mark.parametrize(
    ("value", "release", "expected"),
    [("null", "0.16.0", 600), (0, "0.16.0", 30), (0, "0.17.0", None), (10, "0.19.0", 30), (0, "0.21.5", 450)],
)
def test_subagent_limit(value, release, expected):
    config = f"delegation: {{child_timeout_seconds: {value}}}"
    assert limit(resolver(config, release=release), "subagent-timeout", platform="subagent") == expected


def test_only_the_supervisor_ends_a_silent_cron_call_on_the_unwatched_path():
    resolution = resolver(OPENROUTER, release="0.19.0").resolve(Request(platform="cron"))
    assert (resolution.stale_layer, resolution.winner, resolution.inline) == (None, "cron-inactivity", True)


def test_streaming_can_be_switched_off_from_the_release_that_reads_the_key():
    config = OPENROUTER + "  streaming: off\n"
    armed = [resolver(config, release=release).resolve(Request()).stale_layer for release in ("0.21.0", "0.21.3")]
    assert armed == ["stream-stale", "nonstream-stale"]


def test_effort_comes_from_the_config():
    assert (
        limit(resolver(CODEX + "agent: {reasoning_effort: low, reasoning_overrides: {gpt-5.5: high}}"), "event-idle")
        == 300
    )


def test_bedrock_ids_find_their_floor():
    assert limit(resolver(on("us.deepseek.r1-v1:0", "bedrock"))) == 600


def test_overrides_take_dotted_model_names_and_remove_with_an_empty_value():
    home = resolver(on("minimax/minimax-m2.7"), "HERMES_API_TIMEOUT=5")
    key = "providers.openrouter.models.minimax/minimax-m2.7.stale_timeout_seconds"
    changed = home.under(home.settings.overridden([f"{key}=700", "HERMES_API_TIMEOUT="]))
    assert (limit(changed), limit(changed, "request-timeout")) == (700, 1800)
    with pytest.raises(InputError, match="KEY=VALUE"):
        home.settings.overridden(["600"])


def test_an_unknown_release_uses_the_nearest_earlier_rules_and_says_so():
    assert load_behaviour().note(Release.parse("v0.21.5.post1")) is None
    assert "0.20.0" in load_behaviour().note(Release.parse("0.20.4"))
    assert resolver(OPENROUTER, release="0.20.4").resolve(Request(platform="cron")).stale_layer is None
    for text in ("latest", "2026.7.20"):
        with pytest.raises(InputError):
            Release.parse(text)


def test_reasoning_and_hybrid_models():
    behaviour = load_behaviour()
    assert all(map(behaviour.is_reasoning_model, ["claude-sonnet-4-6", "qwq:32b", "openai/gpt-5.5", "o3-mini"]))
    assert not any(map(behaviour.is_reasoning_model, ["gpt-4o", "gpt-35-turbo", "olmo-1", "glm-5", None]))
    assert behaviour.is_hybrid_model("z-ai/GLM-5")


def test_a_user_rule_adds_a_floor_and_a_mistake_in_one_names_its_line(tmp_path):
    for name, text in [
        ("good", "floors:\n  0.21.0: {Slow: 777}"),
        ("bad", "releases:\n  0.23.0:\n    stream_stale: 1"),
    ]:
        (tmp_path / name / "hermes").mkdir(parents=True)
        (tmp_path / name / "hermes/mine.yaml").write_text(text)
    assert (
        limit(Resolver(Settings(), Release.parse("0.22.2"), load_behaviour((tmp_path / "good",))), model="slow-2")
        == 777
    )
    with pytest.raises(InputError, match=r"mine.yaml:3: .*did you mean stream_stale_s"):
        load_behaviour((tmp_path / "bad",))


def test_a_budget_caps_by_the_time_left():
    home, request = resolver(on("o3") + "agent: {run_budget_seconds: 600}"), Request()
    limits = [home.resolve(request._replace(elapsed_s=s)).limits["stream-stale"] for s in (0, 200, 590)]
    assert limits == [300, 200, 60]
    assert home.settings.run_budget(Release.parse("0.20.0")) is None


@pytest.mark.parametrize(
    ("config", "release", "platform", "ended_by", "attempts"),
    [
        (OPENROUTER, "0.22.2", "cli", "breaker", 6),
        (CODEX, "0.22.2", "cli", "breaker", 5),
        (OPENROUTER, "0.18.0", "cli", "failure", 9),
        (OPENROUTER + "fallback_model: {provider: zai, model: glm-5}", "0.22.2", "cli", "fallback", 6),
        (OPENROUTER, "0.19.0", "cron", "supervisor", 1),
    ],
)
def test_worst_case(config, release, platform, ended_by, attempts):
    worst = worst_case(resolver(config, release=release), Request(platform=platform))
    assert (worst.ended_by, worst.attempts) == (ended_by, attempts)
