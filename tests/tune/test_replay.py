"""What a replay may claim, and what it may not."""

from itertools import accumulate, count

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from killtrace.api.studies import read_inputs, study_all
from killtrace.diagnose.study import Options
from killtrace.diagnose.tables import Tables
from killtrace.diagnose.tuning.replay import Candidate, Replay
from killtrace.errors import InputError
from killtrace.timeouts import CLIENT_TIMERS, DETECTORS, Resolver

STALE, REQUEST = "providers.custom.stale_timeout_seconds", "providers.custom.request_timeout_seconds"
TIMERS = (*DETECTORS, *CLIENT_TIMERS)


def lost(replay):
    return [(call.seconds, call.layer, call.limit_s, call.certain) for call in replay.casualties()]


def cut(replay):
    return replay.attempts.drop_nulls("cut_s").select("fate", "certain", "layer", "limit_s", "wait_s").rows()


def test_the_settings_it_ran_with_reproduce_its_kills(case):
    if not case.expected["recomputable"]:
        pytest.skip("the input does not hold its settings")
    options, kills = Options(**case.hints), []
    for study in study_all(read_inputs(case.input, options, ()), options, ()):
        tables = Tables(study)
        # A log can span an upgrade, so each stretch is replayed under its own release.
        for release in {basis.resolver.release for basis in tables.bases}:
            own = [index for index, basis in enumerate(tables.bases) if basis.resolver.release == release]
            attempts = Replay(tables, Candidate(release=release)).attempts.filter(pl.col("basis").is_in(own))
            assert set(attempts["fate"]) <= {"unchanged", "still-killed"}
            assert attempts["certain"].all()
            assert set(attempts["wait_s"]) <= {0}
            kills += attempts.filter(pl.col("layer").is_in(TIMERS)).select("layer", "limit_s").rows()
    expected = [kill for kill in case.expected["kills"] or () if kill["killer"] in TIMERS]
    if case.expected["kills"] is not None:
        assert sorted(layer for layer, _ in kills) == sorted(kill["killer"] for kill in expected)
    for kill in expected:
        if logged := kill.get("threshold_s"):
            assert (kill["killer"], pytest.approx(logged, abs=10)) in kills


def test_a_call_in_one_piece_is_killed_for_certain(home, replay):
    replayed = replay(home(streaming=False).turn(10, 74), f"{STALE}=60")
    (call,) = replayed.casualties()
    assert (call.file, call.line, call.seconds, call.certain) == ("logs/agent.log", 5, 74, True)
    assert (call.layer, call.limit_s, call.limit_before_s) == ("nonstream-stale", 60, 90)
    assert replayed.lost_answers["wait_s"].to_list() == [60]


def test_a_call_just_over_the_limit_may_have_spent_that_on_building_the_request(home, replay):
    assert lost(replay(home(streaming=False).turn(60, 61), f"{STALE}=60")) == [(61, "nonstream-stale", 60, False)]


def test_a_streams_length_only_bounds_its_silence(home, replay):
    assert lost(replay(home().turn(59, 400), f"{STALE}=60")) == [(400, "stream-stale", 60, False)]


@pytest.mark.parametrize("change", [f"{STALE}=180", f"{STALE}=200", "display.compact=true"])
def test_a_long_stream_is_safe_under_a_limit_it_lived_through(home, replay, change):
    assert lost(replay(home().turn(400), change)) == []


def test_a_stream_that_would_no_longer_stream_is_judged_by_its_length(home, replay):
    assert lost(replay(home().turn(100), "model.streaming=false")) == [(100, "nonstream-stale", 90, True)]


def test_a_retry_is_judged_without_the_killed_attempt_and_the_back_off(home, replay):
    replayed = replay(home(streaming=False).turn(50, kills=[90]), f"{STALE}=60")
    assert lost(replayed) == []
    assert cut(replayed) == [("still-killed", True, "nonstream-stale", 60, -30)]


def test_a_killed_attempt_is_only_possibly_spared_whatever_its_retry_took(home, replay):
    assert cut(replay(home().turn(5, kills=[180]), f"{STALE}=600")) == [("spared", False, "stream-stale", 600, 420)]


def test_it_is_spared_for_certain_once_no_timer_is_left(home, replay):
    replayed = replay(home().turn(5, kills=[180]), f"{STALE}=inf", f"{REQUEST}=inf")
    assert cut(replayed) == [("spared", True, None, None, None)]


def test_the_next_timer_takes_over_from_one_that_is_raised(home, replay):
    replayed = replay(home().turn(5, kills=[180]), f"{STALE}=600", f"{REQUEST}=300")
    assert cut(replayed) == [("spared", False, "socket-read", 300, 120)]


def test_a_silent_stream_is_as_silent_without_streaming(home, replay):
    replayed = replay(home().turn(5, kills=[180]), "model.streaming=false")
    assert cut(replayed) == [("still-killed", True, "nonstream-stale", 90, -90)]


def test_a_cut_total_says_nothing_of_a_streams_silence(home, replay):
    replayed = replay(home(streaming=False).turn(5, kills=[90]), "model.streaming=true", f"{STALE}=60")
    assert [row[:2] for row in cut(replayed)] == [("spared", False)]


@pytest.mark.parametrize(("provider", "certain"), [("custom", True), ("openrouter", False)])
def test_padding_can_keep_the_clients_timer_from_firing(home, replay, provider, certain):
    made = home(streaming=False, provider=provider).turn(80)
    assert lost(replay(made, "HERMES_API_TIMEOUT=30")) == [(80, "request-timeout", 30, certain)]


@pytest.mark.parametrize(
    ("tokens", "expected"), [(20_000, [True]), (48_000, [False]), (60_000, [])], ids=["below", "near", "above"]
)
def test_the_context_tier_counts_and_so_does_doubt_about_it(home, replay, tokens, expected):
    replayed = replay(home(streaming=False).turn(80, tokens=tokens), f"{STALE}=60")
    assert [call.certain for call in replayed.casualties()] == expected


def test_a_budget_caps_late_calls_more_than_early_ones(home, replay):
    made = home(streaming=False).turn(80, 80, pause=200)
    (call,) = replay(made, "agent.run_budget_seconds=420").casualties()
    assert (call.line, call.limit_s, call.certain) == (5, 70, True)


def test_a_budget_that_the_candidate_removes_no_longer_caps(home, replay):
    made = home(streaming=False, agent={"run_budget_seconds": 100}).turn(5, kills=[60])
    assert cut(replay(made))[0][0] == "still-killed"
    assert cut(replay(made, "agent.run_budget_seconds=")) == [("spared", False, "nonstream-stale", 90, 30)]


def test_an_upgrade_brings_a_floor(home, replay):
    made = home().turn(100, kills=[180], model="minimax/minimax-m2.7")
    assert cut(replay(made, hermes_version="0.21.5", release="0.22.2")) == [("spared", False, "stream-stale", 300, 120)]


def test_an_upgrade_arms_a_detector_that_cron_did_not_have(home, replay):
    made = home().turn(200, platform="cron")
    made.lines = [line.replace("completion_stream_request", "completion_request") for line in made.lines]
    made.turn(1)
    assert lost(replay(made, hermes_version="0.19.0")) == []
    assert lost(replay(made, hermes_version="0.19.0", release="0.20.5")) == [(200, "nonstream-stale", 90, True)]
    assert lost(replay(made, hermes_version="0.19.0", release="0.22.2")) == [(200, "stream-stale", 180, False)]


def test_a_cron_call_that_an_unknown_release_did_not_stream_may_stream_in_the_next(home, replay):
    made = home(streaming=False).turn(74, platform="cron")
    (made.path / "config.yaml").unlink()
    assert lost(replay(made, f"{STALE}=60", hermes_version=None)) == [(74, "nonstream-stale", 60, True)]
    upgraded = replay(made, f"{STALE}=60", hermes_version=None, release="0.21.5")
    assert lost(upgraded) == [(74, "stream-stale", 60, False)]


def test_a_config_that_drops_a_key_kills_what_the_key_saved(home, replay, tmp_path):
    made = home(streaming=False, providers={"custom": {"stale_timeout_seconds": 600}}).turn(200)
    (tmp_path / "new.yaml").write_text("model: {provider: custom, streaming: false}\n")
    assert lost(replay(made, config=tmp_path / "new.yaml")) == [(200, "nonstream-stale", 90, True)]


def test_a_candidate_config_keeps_the_homes_variables(home, replay, tmp_path):
    made = home(streaming=False).turn(200)
    (made.path / ".env").write_text("HERMES_API_CALL_STALE_TIMEOUT=600\n")
    assert lost(replay(made, config=made.path / "config.yaml")) == []


def test_a_limit_shortened_since_the_calls_is_found_out(home, replay):
    made = home(streaming=False, providers={"custom": {"stale_timeout_seconds": 60}}).turn(200)
    assert lost(replay(made)) == [(200, "nonstream-stale", 60, True)]


def test_a_default_that_a_call_outlived_was_not_in_force(home, replay):
    assert lost(replay(home(streaming=False).turn(200))) == []


def test_without_a_config_the_logged_limit_stands(home, replay):
    log = home().turn(5, kills=[600]).path / "logs/agent.log"
    (log.parent.parent / "config.yaml").unlink()
    assert cut(replay(log)) == [("still-killed", True, "stream-stale", 600, 0)]


def test_an_answer_around_a_kill_without_an_owner_is_no_certain_loss(home, replay):
    made = home(streaming=False).turn(80)
    kill = "Non-streaming API call stale for 40s (threshold 40s). model=acme-9 context=~9 tokens. Killing connection."
    made.lines.insert(2, f"2027-01-02 09:10:40,000 WARNING agent.chat_completion_helpers: {kill}\n")
    assert [call.certain for call in replay(made.turn(1), f"{STALE}=60").casualties()] == [False]


def test_a_hang_would_end_sooner_and_is_no_lost_answer(home, replay):
    made = home(streaming=False).turn(platform="cron", pause=0, answers=False)
    replayed = replay(made, f"{REQUEST}=100", hermes_version="0.19.0", now="2027-01-02T09:18:20")
    hang = replayed.attempts.row(-1, named=True)
    assert (hang["fate"], hang["certain"], hang["wait_s"]) == ("killed", True, pytest.approx(-400, abs=1))
    assert lost(replayed) == []


@pytest.mark.parametrize(
    ("outputs", "latency", "expected"),
    [
        (range(10, 400, 5), 400, []),
        (range(100, 120, 5), 120, [True]),
        ([5, 10, 110], 112, [True]),
        ([5, 68], 70, [False]),
        ([5, 10], 150, [True]),
        ([], 150, [False]),
    ],
    ids=["steady", "slow-start", "stall", "within-the-recorders-interval", "silent-end", "output-unseen"],
)
def test_a_recording_measures_a_streams_silence(home, replay, outputs, latency, expected):
    replayed = replay(home().recorded_turn(outputs, latency), f"{STALE}=60")
    assert [call.certain for call in replayed.casualties()] == expected


_homes = count()


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(silences=st.lists(st.integers(1, 4) | st.integers(1, 170), min_size=2, max_size=8), limit=st.integers(2, 170))
def test_certainly_and_possibly_enclose_the_truth(home, replay, silences, limit):
    *chunks, latency = accumulate(silences)
    noted = chunks[:1]
    for chunk in chunks:
        noted += [chunk] * (chunk - noted[-1] >= 5)
    replayed = replay(home(str(next(_homes))).recorded_turn(noted, latency), f"{STALE}={limit}")
    verdicts = [call.certain for call in replayed.casualties()]
    assert verdicts in ([[True], [False]] if max(silences) > limit else [[], [False]])


def test_the_resolver_is_not_asked_for_each_call(home, replay, monkeypatch):
    asked, resolve = [], Resolver.resolve
    monkeypatch.setattr(Resolver, "resolve", lambda self, request: asked.append(1) or resolve(self, request))
    counts = []
    for calls in (3, 300):
        asked.clear()
        replay(home(str(calls)).turn(*range(1, calls)), f"{STALE}=60")
        counts.append(len(asked))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("text", ["jobs: {build: {}}\n", "model: [\n", None])
def test_a_file_that_is_no_config_is_refused(tmp_path, text):
    if text:
        (tmp_path / "new.yaml").write_text(text)
    with pytest.raises(InputError, match=r"new\.yaml"):
        Candidate.read(tmp_path / "new.yaml")
