import pytest
from homes import CODEX, LOCAL, OPENROUTER, on, resolver

from killtrace.timeouts import (
    Release,
    Request,
    Settings,
    apply_fix,
    combine,
    describe_releases,
    explain_mismatch,
    give_up_sooner,
    load_behaviour,
    releases_fitting,
    set_limit,
    upgrade_that_helps,
    wait_longer,
)

CALL = Request()


def test_a_fix_merges_into_the_existing_block_and_shows_only_keys():
    config = on("minimax/minimax-m2.7") + "providers:  # mine\n    openrouter:\n        api_key: sk-secret\n"
    fix = wait_longer(resolver(config, release="0.21.5"), CALL, "stream-stale", 241)
    added = ["        models:", "          minimax/minimax-m2.7:", "            stale_timeout_seconds: 360"]
    assert fix.limit_s == 360
    assert fix.diff.splitlines() == [
        "--- config.yaml:2",
        "  providers:",
        "      openrouter:",
        *(f"+ {a}" for a in added),
    ]
    assert apply_fix(fix, config, "")[0].splitlines() == [*config.splitlines()[:3], *added, config.splitlines()[3]]


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "providers:\n",
        "providers: {}  # none yet\nagent: {}",
        "providers: null\n",
        "providers: {openrouter: {note: 'é😀', stale_timeout_seconds: 10m}}",
        "providers:\r\n  openrouter:\r\n    stale_timeout_seconds: 45 # short\r\n",
        "providers:\n  openrouter:\n    models: [a, b]\n",
        "wait: &wait 45\nproviders:\n  openrouter:\n    stale_timeout_seconds: *wait\n",
        "base: &base {models: {a: {timeout_seconds: 9}}}\nproviders:\n  openrouter:\n    <<: *base\n",
        "providers: {}\nproviders:\n  zai: {}\n",
    ],
)
def test_any_layout_of_the_config_takes_the_fix(rest):
    before = resolver(OPENROUTER + rest, release="0.21.5")
    fix = set_limit(before, CALL, "stream-stale", 500)
    after = resolver(*apply_fix(fix, OPENROUTER + rest, ""), release="0.21.5")
    assert after.layer(CALL, "stream-stale").seconds == fix.limit_s == 500
    other = Request(provider="openrouter", model="a")
    assert after.layer(other, "request-timeout").seconds == before.layer(other, "request-timeout").seconds


def test_removing_a_value_that_defeats_the_floor_is_the_fix():
    config = "providers:\n  openrouter:\n    stale_timeout_seconds: 60\n# the model\n" + on("o3")
    fix = wait_longer(resolver(config), CALL, "stream-stale", 74)
    assert fix.limit_s == 600
    assert apply_fix(fix, config, "")[0] == "# the model\n" + on("o3")


def test_whatever_would_fire_next_is_raised_too():
    fix = wait_longer(resolver(on("deepseek/deepseek-r1"), release="0.14.0"), CALL, "stream-stale")
    assert (fix.config, fix.env) == ({}, {"HERMES_STREAM_STALE_TIMEOUT": "600", "HERMES_STREAM_READ_TIMEOUT": "660"})
    fix = wait_longer(resolver(CODEX, release="0.19.0"), CALL, "first-event")
    assert fix.env["HERMES_CODEX_TTFB_MAX_SECONDS"] == "300"
    assert {limit.layer for limit in fix.limits} == {"first-event", "nonstream-stale", "event-idle"}
    fix = wait_longer(resolver(OPENROUTER), Request(platform="cron"), "cron-inactivity")
    assert fix.config == {"agent": {"turn_liveness": {"timeout_s": 1200}}}


def test_nothing_is_raised_further_than_the_wait_needs():
    short = resolver(OPENROUTER + "providers: {openrouter: {request_timeout_seconds: 30}}")
    fix = wait_longer(short, CALL, "request-timeout")
    assert [(limit.layer, limit.after_s) for limit in fix.limits] == [("request-timeout", 1800), ("stream-stale", 300)]
    assert fix.notes == ["A silent call is then ended by stream-stale, after 300 s."]
    chat = wait_longer(resolver(OPENROUTER), Request(platform="telegram"), "gateway-inactivity")
    assert [limit.layer for limit in chat.limits] == ["gateway-inactivity", "turn-liveness"]


def test_a_fix_gives_the_value_that_an_ignored_key_asked_for():
    limits = [
        wait_longer(resolver(OPENROUTER + f"agent: {{stale_timeout_seconds: {value}}}"), CALL, "stream-stale").limit_s
        for value in (900, 200, 600_000)
    ]
    assert limits == [900, 360, 360]


def test_a_pinned_job_is_promised_no_fallback():
    home = resolver(OPENROUTER + "fallback_model: {provider: zai, model: glm-5}")
    fix = give_up_sooner(home, home.routes.cron("job", None, "other", None).request, "stream-stale")
    assert not fix.fallback_configured
    assert "unpin the job" in fix.notes[0]


def test_first_progress_gives_way_to_an_explicit_idle_limit():
    request = Request(context_tokens=20_000)
    fix = wait_longer(resolver(CODEX), request, "first-progress")
    after = resolver(*apply_fix(fix, CODEX, "")).resolve(request)
    assert min(after.limits.values()) == fix.limit_s == 600


def test_the_env_edit_keeps_other_lines_and_shows_none():
    env = "KEY=sk-secret\r\n\r\nexport HERMES_CRON_TIMEOUT='60'\r\nOTHER=1"
    fix = set_limit(resolver(OPENROUTER, env, "0.19.0"), CALL, "cron-inactivity", 900)
    assert fix.diff == "--- .env\n- HERMES_CRON_TIMEOUT=60\n+ HERMES_CRON_TIMEOUT=900"
    assert apply_fix(fix, "", env)[1] == "KEY=sk-secret\r\n\r\nHERMES_CRON_TIMEOUT=900\r\nOTHER=1"


def test_no_fix_is_offered_where_no_setting_helps():
    assert give_up_sooner(resolver(on("o3"), release="0.19.0"), CALL, "stream-stale") is None
    assert wait_longer(resolver(OPENROUTER), CALL, "subagent-timeout") is None
    assert wait_longer(resolver(OPENROUTER + "a: 1\na: 2\nproviders: {}"), CALL, "upstream") is None


def test_giving_up_sooner_says_whether_there_is_a_fallback():
    alone = give_up_sooner(resolver(OPENROUTER), CALL, "stream-stale")
    backed = give_up_sooner(
        resolver(OPENROUTER + "fallback_model: {provider: zai, model: glm-5}"), CALL, "stream-stale"
    )
    assert (alone.limit_s, alone.fallback_configured, backed.fallback_configured) == (90, False, True)
    assert "glm-5" in backed.notes[0]
    unwatched = give_up_sooner(resolver(OPENROUTER, release="0.19.0"), Request(platform="cron"), None)
    assert (unwatched.limits[0].layer, unwatched.limit_s) == ("request-timeout", 300)


def test_fixes_combine_into_one_block_unless_they_contradict():
    home = resolver(OPENROUTER)
    a, b = (Request(provider="openrouter", model=model) for model in "ab")
    both = combine(home, [wait_longer(home, a, "stream-stale"), give_up_sooner(home, b, "stream-stale")])
    after = resolver(*apply_fix(both, OPENROUTER, ""))
    assert [after.layer(request, "stream-stale").seconds for request in (a, b)] == [360, 90]
    assert combine(home, [wait_longer(home, a, "stream-stale"), give_up_sooner(home, a, "stream-stale")]) is None


def test_a_fix_needs_no_config_and_its_json_holds_no_url():
    home = resolver().under(Settings.unknown())
    fix = wait_longer(home, Request("custom", "m", "https://user:hunter2@x.example.com"), "stream-stale", logged_s=600)
    assert fix.limit_s == 1200
    assert "hunter2" not in fix.model_dump_json() + repr(fix)


@pytest.mark.parametrize(
    ("config", "release", "request_", "killer", "expected"),
    [
        (on("minimax/minimax-m2.7"), "0.21.5", CALL, "stream-stale", (Release.parse("0.22.2"), 300)),
        (OPENROUTER, "0.19.0", Request(platform="cron"), None, (Release.parse("0.20.5"), 90)),
        (OPENROUTER, "0.19.0", CALL, "stream-stale", None),
    ],
)
def test_upgrades(config, release, request_, killer, expected):
    assert upgrade_that_helps(resolver(config, release=release), request_, killer) == expected


@pytest.mark.parametrize(
    ("config", "logged", "words"),
    [
        (on("minimax/minimax-m2.7"), 180, "if Hermes was 0.13.0 to 0.21.5"),
        (OPENROUTER, 45, "if HERMES_STREAM_STALE_TIMEOUT=45 was in the environment"),
        (on("o3"), 299, "if Hermes was started with a --run-budget of about 598 s"),
        (LOCAL + "agent: {local_stream_stale_timeout: 2000}", 900, "(config.yaml:2) was set after this call"),
    ],
)
def test_the_likeliest_cause_of_a_mismatch(config, logged, words):
    assert (
        words
        in explain_mismatch(resolver(config), Request(context_tokens=500), "stream-stale", logged).split(", or")[0]
    )


def test_a_threshold_that_matches_needs_no_cause_and_narrows_the_release():
    assert explain_mismatch(resolver(OPENROUTER), CALL, "stream-stale", 180) is None
    kills = [(Request(model=model, context_tokens=9), "stream-stale", s) for model, s in [("o3", 600), ("gpt-6", 180)]]
    fitting = releases_fitting(Settings.unknown(), load_behaviour(), kills)
    assert describe_releases(fitting, load_behaviour()) == "0.18.0 to 0.21.3"
