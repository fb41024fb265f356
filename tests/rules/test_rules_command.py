import json
import shutil

import pytest

from killtrace import rulefiles
from killtrace.api import rules as rules_api
from killtrace.api.rules import list_rules, verify_rules
from killtrace.diagnose.verdicts import load_verdicts
from killtrace.report.console import console
from killtrace.report.rules import print_rules

LIMITED = (
    "2027-01-02 02:05:01,000 WARNING [s1] agent.conversation_loop: API call failed (attempt 1/3) "
    "error_type=RateLimitError provider=custom model=acme-1 summary=HTTP 429: slow down"
)


def test_the_built_in_rules_pass_and_each_verdict_has_both_examples(cli):
    result = cli("rules", "test")
    assert (result.exit_code, result.stdout[:4]) == (0, "ok: "), result.output
    assert all(verdict.fires and verdict.near_miss and verdict.cause for verdict in load_verdicts().values())


def test_failing_examples_exit_1_and_say_why(cli, rules):
    rules("verdicts/quiet.yaml", f"meaning: M.\nwhen: status = 503 AND model = 'x'\nfires: '{LIMITED}'")
    rules("verdicts/eager.yaml", f"meaning: M.\nwhen: status > 1\nfires: &log '{LIMITED}'\nnear_miss: *log")
    rules("verdicts/untested.yaml", "meaning: M.\nwhen: hung\nnear_miss: hello")
    folder = rules(
        "messages/m.yaml",
        "messages:\n"
        "  - {id: wrong, event: noise, pattern: 'Relay said {seconds}s', example: Relay said no}\n"
        "causes:\n"
        "  - {id: greedy, says: x, pattern: 'Insufficient credits', example: ': something else'}\n"
        "prefixes:\n"
        "  - {id: short, pattern: 'pod/', example: 'pod/one '}\n",
    )
    result = cli("rules", "test", "--rules", folder, "--format", "json")
    assert result.exit_code == 1
    assert {(one["rule"], one["problem"]) for one in json.loads(result.stdout)["failures"]} == {
        ("quiet", "it did not fire on its `fires` example, which has status = 429, model = 'acme-1'"),
        ("eager", "it fired on its `near_miss` example, which has status = 429"),
        ("untested", "it has no `fires` example, so nothing shows that it can fire"),
        ("untested", "no line of its `near_miss` example is known as Hermes's"),
        ("wrong", "its pattern does not match its example from its start"),
        ("greedy", "its pattern does not match its example anywhere"),
        ("quota", "its example is read as greedy"),
        ("short", "its example is not taken off a message cleanly: 'one ' is left"),
    }
    text = cli("rules", "test", "--rules", folder)
    assert text.exit_code == 1 and "eager.yaml:4" in text.stdout and "8 failures" in text.stdout


def test_the_built_in_rules_are_validated_too(tmp_path, monkeypatch):
    list_rules()  # fills the caches, so that no other test sees the broken copy
    copy = shutil.copytree(rulefiles.BUILT_IN, tmp_path / "built-in")
    (copy / "verdicts/broken.yaml").write_text("meaning: M.\nwhen: hungg")
    for module in (rulefiles, rules_api):
        monkeypatch.setattr(module, "BUILT_IN", copy)
    (failure,) = verify_rules().failures
    assert (failure.file, failure.line) == ("rules/verdicts/broken.yaml", 2) and "did you mean hung" in failure.problem


@pytest.mark.parametrize("command", [("rules", "list"), ("rules", "show", "hung"), ("rules", "test"), ("export",), ()])
def test_a_rule_that_cannot_load_exits_2(cli, rules, samples, command):
    path = () if command[:1] == ("rules",) else (samples / "healthy",)
    result = cli(*command, *path, "--rules", rules("verdicts/mine.yaml", "meaning: M.\nwhen: hungg"))
    assert (result.exit_code, result.stdout) == (2, "") and "mine.yaml:2: unknown fact" in result.stderr


def test_a_folder_with_no_rule_is_not_a_pass(cli, rules):
    assert cli("rules", "test", "--rules", rules("verdicts/mine.txt", "")).exit_code == 2
    assert cli("rules", "test", "--rules", rules("hermes/mine.yaml", "reasoning_models: [orca]")).exit_code == 0


def test_list_shows_the_verdicts_and_every_rule_of_the_users(cli, stored):
    listed = json.loads(cli("rules", "list", "--rules", stored, "--format", "json").stdout)["rules"]
    origins = {rule["id"]: rule["origin"] for rule in listed}
    assert origins.keys() >= load_verdicts().keys() and "call.ok" not in origins
    assert [origins[name] for name in ("silent-hang", "relay-idle", "orca")] == ["built-in", "added", "added"]
    assert {origins[name] for name in ("connection-failed", "stream-stale.kill", "deepseek-reasoner")} == {"overridden"}
    assert ["auxiliary-timeout", "off"] in [
        line.split()[:2] for line in cli("rules", "list", "--rules", stored).stdout.splitlines()
    ]
    assert "waited_s" in cli("rules", "list", "facts").stdout


def test_show_explains_a_verdict(cli, stored):
    shown = " ".join(cli("rules", "show", "relay-idle", "--rules", stored).stdout.split())
    for part in (
        "error[relay-idle] Our relay cut a silent call.",
        "cause The relay drops a request",
        "condition For each attempt: killer = 'relay' AND waited_s >= 60",
        "severity warning if platform = 'cron'; else error",
        "fix If hung: A setting that gives up sooner.",
        "--hermes-version 0.21.5 --run-budget 600 --now 2027-01-02T02:09:00",
        "(added)",
    ):
        assert part in shown


def test_show_explains_a_message_and_suggests_an_id(cli):
    assert "read as the event call_ok" in cli("rules", "show", "call.ok").stdout
    unknown = cli("rules", "show", "silent-hung")
    assert unknown.exit_code == 2 and "did you mean silent-hang?" in unknown.stderr


def test_every_rule_can_be_shown_and_its_text_is_inert(rules, capsys):
    every = list_rules(rules=[rules("verdicts/mine.yaml", 'meaning: "\\e[2J [/bold]"\nwhen: hung\nfires: "\\e[2J"')])
    print_rules(console(), every)
    shown = capsys.readouterr().out
    assert "\x1b" not in shown and all(f"[{rule.id}]" in shown for rule in every)
