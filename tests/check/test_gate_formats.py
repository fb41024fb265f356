import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import junitparser
import pytest
from gate_homes import Log

from killtrace.diagnose.gate.results import CheckResult
from killtrace.text import inert

FORMATS = ["text", "json", "junit", "sarif", "github"]
HOSTILE = "::error::x\n::stop-commands::y ##[error]z \x1b[2J]]><b>|[a](b),%0A{0}é"


@pytest.fixture
def runs():
    Log().answered(3).home(Path("runs/good"))
    Log().killed().killed().home(Path("runs/bad"))
    return "runs"


@pytest.fixture
def hostile():
    if sys.platform == "win32":
        pytest.skip("Windows allows no such name")
    return Log().killed().home(Path(HOSTILE))


@pytest.mark.parametrize("output_format", FORMATS)
def test_the_format_changes_no_exit_code_and_shows_no_secret(cli, runs, output_format):
    Log("sk-made-up-key-0000000000").killed().home(Path("runs/secret"))
    Path("empty").mkdir()
    for paths, code in ((["runs/good"], 0), ([runs], 1), ([runs, "missing"], 2), (["runs/good", "empty"], 3)):
        run = cli("check", *paths, "--format", output_format)
        assert run.exit_code == code
        assert run.stdout
        assert "made-up-key" not in run.output
        assert "private prompt" not in run.output


def test_json_fits_its_schema_and_reads_back(cli, runs):
    text = cli("check", runs, "--format", "json", "--max-kills", 1).stdout
    jsonschema.validate(json.loads(text), CheckResult.model_json_schema(mode="serialization"))
    result = CheckResult.model_validate_json(text)
    assert [(one.name, one.passed, one.kills) for one in result.inputs] == [
        ("runs/bad", False, 2),
        ("runs/good", True, 0),
    ]


def test_junit_has_a_case_for_each_input(cli, runs):
    run = cli("check", runs, "missing", "--format", "junit", "-o", "report.xml")
    assert (run.stdout, "check failed" in run.stderr) == ("", True)
    (suite,) = junitparser.JUnitXml.fromfile("report.xml")
    assert (suite.tests, suite.failures, suite.errors) == (3, 1, 1)
    results = {case.name: case.result for case in suite}
    assert {name: [type(one) for one in result] for name, result in results.items()} == {
        "runs/bad": [junitparser.Failure],
        "runs/good": [],
        "missing": [junitparser.Error],
    }
    assert "runs/bad/logs/agent.log:7" in results["runs/bad"][0].text
    assert "stale_timeout_seconds" in results["runs/bad"][0].text


def test_sarif_points_at_the_line_from_the_root_of_the_checkout(cli, runs, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(Path.cwd()))
    monkeypatch.chdir(runs)
    document = json.loads(cli("check", "bad", "--format", "sarif").stdout)
    (run,) = document["runs"]
    assert (document["version"], run["invocations"][0]["executionSuccessful"]) == ("2.1.0", True)
    assert [result["locations"][0]["physicalLocation"] for result in run["results"]] == [
        {"artifactLocation": {"uri": "runs/bad/logs/agent.log"}, "region": {"startLine": line}} for line in (2, 7)
    ]
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "stale-silent-provider"
    assert len({result["partialFingerprints"]["killtrace/v1"] for result in run["results"]}) == 2


def test_github_gets_annotations_and_a_summary(cli, runs, monkeypatch):
    Path("summary.md").write_text("An earlier step.\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    first = cli("check", runs, "--format", "github").stdout.splitlines()[0]
    assert first.startswith(
        "::error file=runs/bad/logs/agent.log,line=2,title=killtrace%3A error[stale-silent-provider]"
    )
    assert "%0A--- config.yaml" in first
    summary = Path("summary.md").read_text(encoding="utf-8")
    assert summary.startswith("An earlier step.\n## killtrace check failed: 2 failures")
    assert "| runs/bad/logs/agent.log:7 | Jan 2 03:03 | Hermes cut the call" in summary
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "no/such/folder")
    assert cli("check", "runs/good", "--format", "github").exit_code == 0


def test_a_rare_failure_gets_one_of_the_ten_annotations(cli):
    log = Log()
    for _ in range(12):
        log.killed()
    paths = log.home(Path("many")), Log("other-2").killed().home(Path("once"))
    annotations = re.findall(r"^::error file=(\w+)", cli("check", *paths, "--format", "github").stdout, re.MULTILINE)
    assert (len(annotations), annotations.count("once")) == (10, 1)


@pytest.mark.parametrize("output_format", ["text", "github"])
def test_a_name_is_no_command_in_a_job_log(cli, hostile, output_format, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    output = cli("check", hostile, "--format", output_format).output
    commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
    assert not re.search(r"##\[|\x1b", output)
    assert len(commands) == (output_format == "github")
    for command in commands:
        assert re.match(r"::error file=[^,:]+,line=2,title=[^,:]+::Hermes cut", command)
        summary = Path("summary.md").read_text(encoding="utf-8")
        assert not re.search(r"(?<!\\)(<b>|\[a\])|\x1b", summary)
        assert {len(re.findall(r"(?<!\\)\|", row)) for row in summary.splitlines() if row.startswith("|")} == {4}


def test_a_name_stays_inside_junit_and_sarif(cli, hostile):
    (suite,) = junitparser.JUnitXml.fromstring(cli("check", hostile, "--format", "junit").stdout_bytes)
    assert [case.name for case in suite] == [inert(HOSTILE)]
    (run,) = json.loads(cli("check", hostile, "gone[a](b){0}", "--format", "sarif").stdout)["runs"]
    uri = run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w%./-]+", uri, re.ASCII)
    assert unquote(uri) == f"{HOSTILE}/logs/agent.log"
    assert run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"].startswith(r"gone\[a\](b){{0}}")
