import json
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import killtrace
from killtrace.cli import main
from killtrace.timeouts import LAYERS

CONFIG = """\
model: {default: qwen3-32b, provider: gpu, api_key: sk-SECRET-1}
providers:
  gpu:
    base_url: http://SECRET:SECRET@192.168.1.5:8000/SECRET?key=SECRET
    stale_timeout_seconds: 1800
  zai: {stale_timeout_seconds: "${KEY}", timeout: sk-SECRET-2}
  "https://me:SECRET-5@relay.example.com": {stale_timeout_seconds: 5}
fallback_providers: [{provider: zai, model: "glm\\e[2J[red]"}, {provider: "${KEY}", model: "${KEY}"}]
"""
ENV = "KEY=sk-SECRET-3\nGLM_BASE_URL=https://SECRET.example.com/v1\nHERMES_API_TIMEOUT=sk-SECRET-4\n"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "cron").mkdir()
    (tmp_path / "cron/jobs.json").write_text(
        json.dumps(
            {"jobs": [{"id": "a1", "name": "SECRET", "prompt": "SECRET plans"}, {"id": "b2", "name": "My SECRET job"}]}
        )
    )
    (tmp_path / "config.yaml").write_text(CONFIG)
    (tmp_path / ".env").write_text(ENV)
    return tmp_path


def run(*args):
    return CliRunner(env={"COLUMNS": "80"}).invoke(main, ["explain", *map(str, args)], catch_exceptions=False)


def test_each_route_that_differs_is_shown_within_80_columns(home):
    lines = run(home, "--hermes-version=0.19.0").stdout.splitlines()[1:]
    assert "main model, subagents: qwen3-32b on custom" in lines
    assert "cron job a1, cron job b2: qwen3-32b on custom" in lines
    assert "  stream-stale ends a call when no chunk arrives within 900 s." in lines
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    "options", [[], ["--format=json"], ["--compare=0.16.0"], ["--set=HERMES_CRON_TIMEOUT=sk-SECRET"]]
)
def test_no_secret_or_escape_sequence_is_printed(home, options):
    output = run(home, *options).output.replace(str(home), "")
    assert "secret" not in output.lower().replace("[secret]", "")
    assert "\x1b" not in output


def test_json_lists_every_layer(home):
    options = "--provider=openai-codex --model=gpt-5.5 --context-tokens=60000 --format=json"
    layers = json.loads(run(home, *options.split()).stdout)["layers"]
    assert tuple(layers) == LAYERS
    assert (layers["nonstream-stale"]["seconds"], layers["stream-stale"]["seconds"]) == (900, None)


def test_what_if_shows_only_what_changes(home):
    output = run(home, "--set", "providers.custom.stale_timeout_seconds=1200").stdout
    assert "stream-stale       900 s → 1200 s" in output
    assert "fallback" not in output
    useless = run(home, "--set", "agent.timeout=1200").stdout
    assert "No limit changes." in useless
    assert "agent.timeout is not a setting" in useless
    changes = killtrace.explain(home, hermes_version="0.18.2", compare="0.19.0", platform="cli").what_if.changes
    assert [(change.layer, change.before_s, change.after_s) for change in changes] == [("stream-stale", None, 900)]


def explained(folder, config, **options):
    (folder / "config.yaml").write_text(config)
    return killtrace.explain(folder, **options)


@pytest.mark.parametrize(
    ("assignment", "route", "layer", "after"),
    [
        ("providers.openai-codex.models.gpt-5.5.stale_timeout_seconds=700", "main model", "nonstream-stale", 700),
        ("agent.reasoning_overrides.gpt-5.5=high", "main model", "event-idle", 300),
        ("fallback_providers.0.model=o3", "fallback 1", "stream-stale", 600),
        ("custom_providers.gpu.base_url=http://localhost", "fallback 1", "stream-stale", 900),
    ],
)
def test_set_takes_dotted_names_and_list_entries(tmp_path, assignment, route, layer, after):
    config = """
model: {default: gpt-5.5, provider: openai-codex}
custom_providers: [{name: gpu, base_url: "https://gpu.example.com"}]
fallback_providers: [{provider: gpu, model: llama3}]
"""
    changes = explained(tmp_path, config, overrides=[assignment]).what_if.changes
    assert (route, layer, after) in [(change.route, change.layer, change.after_s) for change in changes]


@pytest.mark.parametrize(
    ("release", "delegation", "ending"),
    [
        ("0.21.0", "{model: small}", "Hermes falls back to glm-5 on zai"),
        ("0.22.2", "{model: small}", "the breaker refuses further calls"),
        ("0.22.2", "{fallback_providers: []}", "the breaker refuses further calls"),
        ("0.22.2", "{model: small, fallback_providers: [{provider: xai, model: g}]}", "Hermes falls back to g on xai"),
    ],
)
def test_the_fallback_of_a_subagent(tmp_path, release, delegation, ending):
    config = "model: {default: m, provider: nous}\nfallback_model: {provider: zai, model: glm-5}\n"
    config += f"delegation: {delegation}"
    routes = explained(tmp_path, config, hermes_version=release).routes
    assert [route.worst_case.ending for route in routes if "subagents" in route.labels] == [ending]


def test_settings_that_the_routes_miss_are_noted_without_a_warning(tmp_path):
    config = """
model: {default: m, provider: openruter}
providers: {zai: {stale_timeout_seconds: 600}}
HERMES_STREAM_STALE_TIMEOUT: 500
HERMES_CRON_TIMEOUT: 900
"""
    explanation = explained(tmp_path, config, hermes_version="0.22.2")
    slip, gateway_only, idle = explanation.notes
    assert "did you mean openrouter" in slip
    assert gateway_only.startswith("HERMES_STREAM_STALE_TIMEOUT at config.yaml:4 reaches only the gateway")
    assert idle == "No configured route uses the limits under providers.zai."
    assert (explanation.layers["cron-inactivity"].seconds, explanation.config_warnings) == (900, [])


def test_profiles(home):
    (work := home / "profiles/work").mkdir(parents=True)
    (work / "config.yaml").write_text("model: {default: o3, provider: openrouter}")
    (home / "active_profile").write_text("work")
    assert "Hermes runs the profile work by default" in run(home).stdout
    assert killtrace.explain(home, profile="work").layers["stream-stale"].seconds == 600
    assert killtrace.explain(work, profile="default").routes[0].model == "qwen3-32b"
    assert "choose from default, work" in run(home, "--profile=play").stderr


def test_an_own_config_that_hermes_cannot_decode_is_noted(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    (tmp_path / "config.yaml").write_text("model: {default: o3, provider: openrouter}", encoding="utf-16")
    assert any("save it as UTF-8" in note for note in killtrace.explain().notes)


@pytest.mark.parametrize("base_url", ["SECRET", "https://SECRET/x@example.com", "https://SECRET:12#x@example.com"])
def test_a_credential_is_never_taken_for_a_host(tmp_path, base_url):
    assert explained(tmp_path, f"model: {{provider: custom, base_url: '{base_url}'}}").routes[0].endpoint is None


def test_exit_codes(home, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    assert [run(home).exit_code, run(home, "--strict").exit_code] == [0, 1]
    assert [run(other / "missing").exit_code, run(other).exit_code] == [2, 3]
    assert [run(home, option).exit_code for option in ("--compare=x", "--api-mode=x", "--run-budget=nan")] == [2, 2, 2]
    (other / "next.yaml").write_text("model: {default: o3, provider: openrouter}")
    assert run(other / "next.yaml", "--strict").exit_code == 0
    (home / "config.yaml").write_text("api_key: 'sk-SECRET")
    broken = run(home)
    assert broken.exit_code == 2
    assert "not valid YAML" in broken.stderr
    assert "SECRET" not in broken.output


def test_explain_never_loads_polars(home):
    code = "import sys, killtrace.report.explain; killtrace.explain(sys.argv[1]); print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, home], text=True) == "False\n"


KEYS = (
    st.sampled_from(
        [
            "model",
            "default",
            "provider",
            "base_url",
            "api_mode",
            "providers",
            "custom",
            "openrouter",
            "models",
            "o3",
            "name",
            "stale_timeout_seconds",
            "timeout",
            "custom_providers",
            "fallback_providers",
            "agent",
            "run_budget_seconds",
            "api_max_retries",
            "reasoning_overrides",
            "turn_liveness",
            "delegation",
            "child_timeout_seconds",
            "cron",
            "streaming",
            "HERMES_API_TIMEOUT",
        ]
    )
    | st.integers(0, 1)
    | st.none()
)
SCALARS = KEYS | st.sampled_from([True, -1, 10**400, 1e308, float("nan"), float("inf"), "", "http://[", b"x"])
SHAPES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(config=st.dictionaries(KEYS, SHAPES, max_size=6))
def test_a_config_of_any_shape_is_explained(tmp_path_factory, config):
    path = tmp_path_factory.getbasetemp() / "shapes/config.yaml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(config))
    assert run(path).exit_code == 0
