import shutil
from pathlib import Path

import pytest
from gate_homes import Log, statuses

import killtrace

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def home():
    """Three kills of 180 s in two incidents."""
    return Log("acme/one").killed().killed(times=2).home(Path("home").absolute())


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "fails"),
        ({"fail_on": "error"}, "fails"),
        ({"fail_on": "note"}, "fails"),
        ({"fail_on": ["giveup-breaker", "stale-silent-provider"]}, "fails"),
        ({"fail_on": "giveup-breaker, budget-overrun"}, "ignored"),
        ({"max_kills": 3}, "tolerated"),
        ({"max_kills": 2}, "fails"),
        ({"max_kills": 2, "fail_on": "giveup-breaker"}, "fails"),
        ({"max_kills": 3, "fail_on": "giveup-breaker"}, "ignored"),
        ({"max_time_lost": "10m"}, "tolerated"),
        ({"max_time_lost": 500}, "fails"),
        ({"max_time_lost": "500", "max_kills": 9}, "fails"),
        ({"exceptions": {"acme/*": "known"}}, "excepted"),
        ({"exceptions": {"acme/one": "known"}, "max_kills": 0}, "excepted"),
        ({"exceptions": {"acme": "another model"}}, "fails"),
    ],
)
def test_options(home, options, status):
    result = killtrace.check(home, **options)
    assert (statuses(result), result.passed) == ([status] * 2, status != "fails")


def test_a_maximum_is_per_input_and_is_named_when_passed(cli):
    for name in "abc":
        Log().killed().home(Path("runs", name))
    assert cli("check", "runs", "--max-kills", 1).exit_code == 0
    assert "1 kill, and max-kills is 0" in " ".join(cli("check", "runs", "--max-kills", 0).stdout.split())


def test_no_maximum_allows_a_hang_or_an_overrun(cases):
    case = cases["one-shot-outlives-run-budget"]
    result = killtrace.check(case.input, **case.hints, max_kills=99, max_time_lost="9d")
    assert {finding.verdict for finding in result.failures} == {"silent-hang", "budget-overrun"}


def test_one_kill_behind_two_verdicts_counts_once(samples):
    (one,) = killtrace.check(samples / "cron-second-call-hang").inputs
    assert (len(one.rulings), one.kills, round(one.time_lost_s, -1)) == (2, 1, 600)


def test_the_least_confidence(samples):
    result = killtrace.check(samples / "budget-overrun", min_confidence="high")
    assert [finding.verdict for finding in result.failures] == ["budget-overrun"]
    assert len(killtrace.check(samples / "budget-overrun", min_confidence="medium").failures) == 2


def test_an_exception_shows_its_reason_and_can_be_narrowed(cli, home):
    assert "(by exception: a=b is slow)" in cli("check", home, "--except", "acme/*=a=b is slow").stdout
    for narrowing, passed in (
        ('provider = "custom"', True),
        ('provider = "openrouter"', False),
        ('verdicts = ["stale-silent-provider"]', True),
        ('verdicts = ["giveup-breaker"]', False),
    ):
        Path("killtrace.toml").write_text(f'[[exceptions]]\nmodel = "*"\nreason = "slow"\n{narrowing}\n')
        result = killtrace.check(home)
        assert (result.passed, result.notes) == (passed, [] if passed else ["The exception for * matched no finding."])


def test_where_the_policy_comes_from(home, monkeypatch):
    Path("pyproject.toml").write_text("[project]\nname = 'x'\n[tool.killtrace]\nmax_kills = 3\n")
    assert killtrace.check(home).policy.max_kills == 3
    Path("killtrace.toml").write_text("max-kills = 4\n")
    Path("package").mkdir()
    monkeypatch.chdir("package")
    Path("pyproject.toml").write_text("[project]\nname = 'y'\n")
    assert killtrace.check(home).policy.max_kills == 4
    assert killtrace.check(home, max_kills=0).policy.max_kills == 0
    assert killtrace.check(home, policy="../pyproject.toml").policy.max_kills == 3
    assert killtrace.check(home, isolated=True).policy_file is None
    Path(".git").mkdir()
    assert killtrace.check(home).policy_file is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_saved_on_windows(home, encoding):
    Path("killtrace.toml").write_bytes("# Ours\r\nmax-kills = 3\r\n".encode(encoding))
    assert killtrace.check(home).passed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max-kils = 3", "max-kils: unknown key (did you mean max-kills?)"),
        ('fail-on = ["giveup-braker"]', "'giveup-braker' (did you mean giveup-breaker?)"),
        ("fail-on = []", "fail-on: "),
        ("max-kills = true", "max-kills: input should be a valid integer"),
        ("max-kills = 1\nmax_kills = 2", "max_kills: unknown key"),
        ('max-time-lost = "soon"', "such as 90s"),
        ("max-time-lost = nan", "max-time-lost: "),
        ("headroom = 100", "less than 100"),
        ('min-confidence = "sure"', "'high', 'medium' or 'low'"),
        ('[[exceptions]]\nmodel = "x"', "exceptions[1].reason: field required"),
        ('[[exceptions]]\nmodel = "x"\nreason = "y"\nverdict = "z"', "(did you mean verdicts?)"),
        ('[[exceptions]]\nmodel = "x"\nreason = "y"\nverdicts = ["silent-hnag"]', "(did you mean silent-hang?)"),
        ("max-kills = 1\n[tool.killtrace]\nheadroom = 5", "every key at the top level"),
        ("max-kills =", "not valid TOML"),
        ("version = 2\nnew-key = 1", "version 2, and this killtrace reads up to 1; upgrade"),
    ],
)
def test_a_mistake_in_the_policy_is_an_error(cli, home, text, message):
    Path("killtrace.toml").write_text(text)
    run = cli("check", home)
    assert (run.exit_code, run.stdout) == (2, "")
    assert run.stderr.startswith("killtrace: killtrace.toml: ")
    assert message in run.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fail-on", "eror"], "--fail-on: unknown verdict or severity 'eror' (did you mean error?)"),
        (["--fail-on", ""], "--fail-on"),
        (["--max-kills", "-1"], "--max-kills"),
        (["--except", "acme"], "a model and a reason"),
        (["--policy", "missing.toml"], "missing.toml: no such file"),
    ],
)
def test_a_mistake_in_a_flag_is_an_error(cli, home, flags, message):
    run = cli("check", home, *flags)
    assert (run.exit_code, message in run.stderr) == (2, True)


def test_a_stored_policy_of_version_1_with_paths_relative_to_itself(home):
    shutil.copytree(STORED, "ci")
    result = killtrace.check(home, policy="ci/policy-1.toml")
    assert result.policy.model_dump() == {
        "version": 1,
        "fail-on": ["error", "left-open", "killed-twice"],
        "min-confidence": "medium",
        "max-kills": 0,
        "max-time-lost": 900,
        "headroom": 20,
        "baseline": str(Path("ci/baseline-1.json")),
        "rules": [str(Path("ci/rules"))],
        "exceptions": [
            {"model": "acme/*", "provider": "custom", "verdicts": ["stale-silent-provider"], "reason": "Often down."}
        ],
    }
    assert [finding.verdict for finding in result.failures] == ["killed-twice"]
