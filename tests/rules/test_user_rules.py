import json

import pytest

import killtrace
from killtrace.api.rules import verify_rules

HEAD = "2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: "
STALE = "Stream stale for 180s (threshold 180s) — no chunks received. model={} context=~9,000 tokens."
FAILED = HEAD + "API call failed (attempt 1/3) error_type={} provider=custom model=orca-7 summary={}"


@pytest.fixture
def findings(tmp_path, stored):
    def analyze(text, rules=(stored,)):
        (tmp_path / "input.txt").write_text(text + "\n", encoding="utf-8")
        return killtrace.analyze(tmp_path / "input.txt", rules=rules).findings

    return analyze


def test_the_stored_rules_still_load_and_pass(stored):
    results = verify_rules(rules=[stored])
    assert (results.failures, results.yours) == ([], 11)


def test_a_message_and_a_verdict_are_added(findings):
    line = HEAD + "Relay gave up after 61s model=orca-7 route=eu msg='private'"
    assert findings(line, rules=()) == []
    (found,) = findings(line)
    assert (found.verdict, found.severity, found.confidence, found.provider) == ("relay-idle", "error", "high", "eu")
    assert found.summary == "The relay cut the call after 61 s. The model was orca-7."
    assert found.evidence[0].text == "Relay gave up after seconds=61"


def test_a_short_verdict_and_a_cause_are_added(findings):
    found = {one.verdict: one for one in findings(FAILED.format("APIError", "wallet 12 is empty"))}
    short = found["wallet-empty"]
    assert (short.severity, short.confidence, short.advice) == ("error", "medium", "Top it up.")
    assert short.summary == "The team's wallet at the relay is empty."
    assert "the wallet is empty" in found["provider-error"].summary


def test_an_override_changes_only_the_keys_that_it_gives(findings):
    line = FAILED.format("ConnectError", "Connection refused")
    (before,), (after,) = findings(line, rules=()), findings(line)
    assert before.severity == "warning"
    assert after == before.model_copy(update={"severity": "error"})


def test_a_later_folder_overrides_an_earlier_one(findings, stored, rules):
    later = rules("verdicts/connection-failed.yaml", "severity: note")
    assert findings(FAILED.format("ConnectError", "x"), rules=[stored, later])[0].severity == "note"


def test_an_edited_rule_is_read_again(findings, rules):
    for severity in ("note", "error"):
        folder = rules("verdicts/connection-failed.yaml", f"severity: {severity}")
        assert findings(FAILED.format("ConnectError", "x"), rules=[folder])[0].severity == severity


def test_a_verdict_is_turned_off(findings):
    line = HEAD + "Title generation failed: Request timed out."
    assert (len(findings(line, rules=())), findings(line)) == (1, [])


def test_a_message_is_overridden(findings):
    (found,) = findings(HEAD + STALE.format("acme-1").replace("Stream", "Flux"))
    assert (found.killer, found.evidence[0].text) == ("stream-stale", "stale for 180s on acme-1")


@pytest.mark.parametrize(
    "line",
    [
        "pod/hermes-0 " + HEAD + STALE,
        "2027-01-02T02:08:00~WARNING~agent.loop~" + STALE,
        json.dumps({"textPayload": HEAD + STALE}),
    ],
)
def test_a_prefix_a_header_and_a_wrapper_are_added(findings, line):
    (found,) = findings(line.replace("{}", "acme-1"))
    assert (found.killer, found.time) == ("stream-stale", "2027-01-02T02:08:00")


@pytest.mark.parametrize(("model", "before", "after"), [("orca-7", 180, 500), ("deepseek-reasoner", 600, 900)])
def test_a_floor_is_added_or_overridden(stored, model, before, after):
    def limit(rules):
        call = {"provider": "openrouter", "model": model, "context_tokens": 1000, "hermes_version": "0.21.5"}
        return killtrace.explain(rules=rules, **call).layers["stream-stale"].seconds

    assert (limit([]), limit([stored])) == (before, after)


@pytest.mark.parametrize("model", ["orca-7", "ponder-2"])
def test_a_floor_or_a_pattern_makes_a_reasoning_model(findings, model):
    line = HEAD + STALE.format(model)
    assert findings(line, rules=())[0].verdict == "stale-silent-provider"
    assert findings(line)[0].verdict == "stale-during-reasoning"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rule_saved_on_windows_reads_the_same(findings, rules, encoding):
    text = "meaning: Größer.\r\nwhen: >-\r\n  silence_kill\r\n  AND waited_s > 1\r\npriority: 1\r\n"
    folder = rules("verdicts/mine.yml", text.encode(encoding))
    rules("verdicts/._mine.yml", b"\x00\x05\x16\x07")
    assert findings(HEAD + STALE.format("acme-1"), rules=[folder])[0].summary == "Größer."


def test_a_marker_of_the_users_does_not_hide_a_built_in_message_in_a_long_log(tmp_path, rules):
    folder = rules("messages/m.yaml", "messages: [{id: x, event: noise, pattern: 'Stream (ok)', example: Stream ok}]")
    lines = (f"2027-01-02 {n // 60:02}:{n % 60:02}:00,000 WARNING run_agent: " for n in range(1100))
    (tmp_path / "agent.log").write_text("".join(line + STALE.format("acme-1") + "\n" for line in lines), "utf-8")
    assert len(killtrace.analyze(tmp_path / "agent.log", rules=[folder]).kills) == 1100


def test_a_message_is_found_in_the_middle_of_a_large_log(tmp_path, stored):
    filler = (HEAD + "nothing to see " * 10 + "\n") * 5000
    (tmp_path / "agent.log").write_text(filler + HEAD + "Relay gave up after 61s\n" + filler, "utf-8")
    (found,) = killtrace.analyze(tmp_path / "agent.log", rules=[stored]).findings
    assert (found.verdict, found.evidence[0].line) == ("relay-idle", 5001)
