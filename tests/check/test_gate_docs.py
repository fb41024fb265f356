"""docs/ci.md says what the gate does."""

import re
import shlex
import shutil
from pathlib import Path

import yaml

import killtrace
from killtrace.diagnose.gate.policy import Policy

PAGE = (Path(__file__).parents[2] / "docs/ci.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_the_output_shown_is_real(cli, samples):
    shutil.copytree(samples, "sample_logs")
    assert blocks("console")
    for block in blocks("console"):
        command, shown = block.split("\n", 1)
        assert cli(*shlex.split(command)[2:]).stdout.split() == shown.split()


def test_the_policy_and_the_baseline_work_and_every_key_is_listed(samples):
    Path("killtrace.toml").write_text(*blocks("toml"))
    Path("killtrace-baseline.json").write_text(*blocks("json"))
    result = killtrace.check(samples / "stale-during-reasoning")
    assert (result.passed, result.policy.max_time_lost, result.baseline.gone) == (True, 600, 0)
    assert [key for key in Policy().model_dump() if f"\n| `{key}` |" not in PAGE] == []


def test_the_check_of_each_job_runs(cli, samples):
    github, gitlab = map(yaml.safe_load, blocks("yaml"))
    lines = [*(step.get("run", "") for step in github["jobs"]["agent"]["steps"]), *gitlab["agent"]["script"]]
    checks = [shlex.split(line)[1:] for line in lines if line.startswith("killtrace check")]
    for home, code in (("healthy", 0), ("giveup-breaker", 1)):
        runs = [cli(*(samples / home if word == "$HERMES_HOME" else word for word in check)) for check in checks]
        assert [run.exit_code for run in runs] == [code, code]
    assert Path(gitlab["agent"]["artifacts"]["reports"]["junit"]).exists()
