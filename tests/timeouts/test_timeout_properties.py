import math

import yaml
from homes import resolver
from hypothesis import given, settings
from hypothesis import strategies as st

from killtrace.timeouts import (
    DETECTORS,
    LAYERS,
    Request,
    Resolver,
    apply_fix,
    give_up_sooner,
    lint,
    load_behaviour,
    set_limit,
    wait_longer,
)
from killtrace.timeouts.lint_names import NameLint
from killtrace.timeouts.settings import merge, nested

BEHAVIOUR = load_behaviour()
MODELS = ["o3", "qwen3:8b", "claude-opus-4.6", "claude-opus-4-6", "gpt-5.5", "llama3"]
PROVIDERS = ["openrouter", "openai-codex", "anthropic", "claude", "custom", "gpu", "lmstudio"]
VALUES = st.sampled_from([45, 120, 180, 600, 2000, "900", 0, -1, "10m", "", True, "${WAIT}"])
NAMES = st.sampled_from(["stale_timeout_seconds"] * 3 + ["request_timeout_seconds", "timeout_seconds", "timeout"])
PATHS = st.one_of(
    st.tuples(st.just("providers"), st.sampled_from(PROVIDERS), NAMES),
    st.tuples(st.just("providers"), st.sampled_from(PROVIDERS), st.just("models"), st.sampled_from(MODELS), NAMES),
    st.tuples(st.just("agent"), NAMES),
    st.sampled_from([tuple(name.split(".")) for name in BEHAVIOUR.data.settings if "." in name]),
)
VARIABLES = st.sampled_from(["WAIT", *(name for name in BEHAVIOUR.data.settings if "." not in name)])
ROUTES = st.fixed_dictionaries({"provider": st.sampled_from(PROVIDERS), "model": st.sampled_from(MODELS)})
REQUESTS = st.builds(
    lambda **given: Request(**given),
    platform=st.sampled_from([None, "cli", "cron", "subagent", "telegram"]),
    context_tokens=st.sampled_from([0, 10_000, 30_000, 120_000]),
    effort=st.sampled_from([None, "high"]),
)
seeded = settings(max_examples=200, derandomize=True, deadline=None)


@st.composite
def homes(draw):
    config = {
        "model": draw(ROUTES),
        "providers": {"gpu": {"base_url": "http://gpu:8000/v1"}},
        "fallback_providers": draw(st.lists(ROUTES, max_size=1)),
    }
    for path, value in draw(st.lists(st.tuples(PATHS, VALUES), max_size=8)):
        config = merge(config, nested(path, value))
    text = yaml.safe_dump(
        config, default_flow_style=draw(st.sampled_from([False, None, True])), indent=draw(st.sampled_from([2, 4]))
    )
    env = "".join(f"{name}={value}\n" for name, value in draw(st.dictionaries(VARIABLES, VALUES, max_size=3)).items())
    return text, env, str(draw(st.sampled_from(BEHAVIOUR.releases)))


def limits(home, request):
    return {name: layer.seconds for name, layer in home.resolve(request).layers.items()}


@seeded
@given(homes(), REQUESTS, st.sampled_from([300, 600, 1200]))
def test_a_floor_never_lowers_a_limit(files, request, floor):
    home = resolver(*files)
    model = home.complete(request).model
    names = [model, model.replace(".", "-")]
    plain, floored = (
        Resolver(home.settings, home.release, BEHAVIOUR.with_floors(table))
        for table in ({"other": 1}, dict.fromkeys(names, floor))
    )
    after = limits(floored, request)
    # The one exception is Hermes's own: a floor gives a local non-streamed call a limit where it had none.
    lowered = [name for name, before in limits(plain, request).items() if before and (after[name] or math.inf) < before]
    assert lowered == [] or (home.resolve(request).local and not home.resolve(request).streams)


@seeded
@given(homes(), REQUESTS)
def test_removing_a_setting_reported_as_ignored_changes_no_layer(files, request):
    home = resolver(*files)
    ignored = {warning.key for warning in lint(home) if warning.kind == "ignored"}
    calls = [request, *(route.request._replace(context_tokens=request.context_tokens) for route in home.routes.all)]
    for setting in NameLint(home, home.routes.all).written:
        if setting.key in ignored:
            removal = nested(setting.path, None)
            without = home.under(home.settings.merged(*(({}, removal) if setting.is_variable else (removal, {}))))
            assert [limits(without, call) for call in calls] == [limits(home, call) for call in calls], setting.key


@seeded
@given(homes(), REQUESTS, st.data())
def test_applying_any_offered_fix_to_the_text_gives_the_stated_limit(files, request, data):
    config, env, release = files
    home = resolver(*files)
    killer = data.draw(st.sampled_from([name for name in LAYERS if home.layer(request, name).seconds] or LAYERS))
    longer, sooner = wait_longer(home, request, killer), give_up_sooner(home, request, killer)
    for fix in filter(None, (longer, sooner, set_limit(home, request, killer, 180))):
        after = resolver(*apply_fix(fix, config, env), release)
        assert after.layer(request, fix.limits[0].layer).seconds == fix.limit_s
        assert not after.settings.config.duplicates
        if fix is longer:
            assert fix.limit_s > home.layer(request, killer).seconds
            first = min(after.resolve(request.killed_by(killer)).limits.values(), default=math.inf)
            assert killer not in DETECTORS or first >= fix.limit_s or any("still fires" in note for note in fix.notes)
