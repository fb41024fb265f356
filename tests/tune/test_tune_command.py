"""`killtrace tune` as a user meets it."""

import json
import re
import shlex

import pytest

from killtrace.diagnose.tuning.results import Tuning

NARROW = {"COLUMNS": "80"}
STALE = "providers.custom.stale_timeout_seconds"


def what_if(cli, *args):
    result = cli("tune", *args, "--format", "json")
    assert result.exit_code == 0
    return json.loads(result.stdout)["homes"][0]["what_if"]


def test_every_case_prints(cli, case):
    result = cli("tune", case.input, *case.flags, "--set", "HERMES_STREAM_STALE_TIMEOUT=30", env=NARROW)
    assert result.exit_code == 0
    assert "replayed on" in result.stdout or "Cannot tell" in result.stdout


def test_a_setting_is_replayed(cli, home):
    made = home(streaming=False).turn(10, 61, 74).turn(5, kills=[90])
    effect = what_if(cli, made.path, "--set", f"{STALE}=60")["effect"]
    assert (effect["killed_certainly"], effect["killed_possibly"], effect["still_killed"]) == (1, 1, 1)
    assert (effect["wait_saved_s"], effect["wait_added_s"], effect["wait_added_most_s"]) == (30, 60, 120)
    text = cli("tune", made.path, "--set", f"{STALE}=60", env=NARROW).stdout
    assert "1 completed call certainly, 1 more possibly" in text
    assert "logs/agent.log:7  74 s; nonstream-stale fires at 60 s" in text


def test_the_version_is_the_candidates_and_not_the_historys(cli, samples):
    result = json.loads(
        cli("tune", samples / "stale-during-reasoning", "--hermes-version=0.22.2", "--format=json").stdout
    )
    (home,) = result["homes"]
    assert (home["routes"][0]["tightest"]["limit_s"], home["what_if"]["routes"][0]["tightest"]["limit_s"]) == (180, 300)
    assert home["what_if"]["effect"]["spared_possibly"] == home["what_if"]["effect"]["spared_with_retry_inside"] == 1


def test_a_log_that_names_no_release_takes_the_one_given(cli, home):
    made = home().turn(100, kills=[180], model="minimax/minimax-m2.7")
    assert "stream-stale from 180 s to 360 s" in cli("tune", made.path, "--hermes-version=0.21.5", env=NARROW).stdout
    assert what_if(cli, made.path, "--ran-on=0.21.5", "--hermes-version=0.22.2")["effect"]["spared_possibly"] == 1


def test_a_key_that_does_nothing_is_pointed_out(cli, home):
    tried = what_if(cli, home().turn(100).path, "--set", "providers.custom.stale_timeout=60")
    assert [warning["key"] for warning in tried["config_warnings"]] == ["providers.custom.stale_timeout"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(cli, home, tmp_path, encoding):
    text = "model:\r\n  streaming: false\r\nproviders:\r\n  custom:\r\n    stale_timeout_seconds: 30\r\n"
    (tmp_path / "new.yaml").write_bytes(text.encode(encoding))
    assert what_if(cli, home().turn(50).path, "--config", tmp_path / "new.yaml")["effect"]["killed_certainly"] == 1


@pytest.mark.parametrize("option", ["--set=oops", "--config=missing.yaml", "--hermes-version=new", "--ran-on=old"])
def test_a_bad_candidate_is_a_usage_error(cli, samples, option):
    result = cli("tune", samples / "healthy", option)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr


def test_nothing_recognised_exits_3(cli, tmp_path):
    assert cli("tune", tmp_path).exit_code == 3


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_no_secret_of_the_candidate_is_shown(cli, home, tmp_path, output_format):
    secret = "made-up-secret-value"
    (tmp_path / "new.yaml").write_text(
        f"providers: {{custom: {{api_key: {secret}, models: {{{secret}: {{timeout: 5}}}}}}}}\n"
    )
    result = cli("tune", home().turn(5).path, "--config", tmp_path / "new.yaml", "--format", output_format)
    assert "[secret]" in result.stdout
    assert secret not in result.output


def test_every_field_of_its_own_is_described():
    schema = Tuning.model_json_schema()
    for name in ("HomeTuning", "Route", "RouteChange", "Tightest", "Effect", "WhatIf", "Casualty"):
        assert all("description" in field for field in schema["$defs"][name]["properties"].values()), name


def test_the_manual_shows_real_output(cli, samples, monkeypatch):
    monkeypatch.chdir(samples.parent)
    manual = (samples.parent / "docs/tune.md").read_text(encoding="utf-8")
    examples = re.findall(r"```console\n\$ killtrace (.+?)\n(.+?)```", manual, re.DOTALL)
    assert examples
    for command, shown in examples:
        assert cli(*shlex.split(command), env=NARROW).stdout.startswith(shown)
