"""`killtrace timeline` as it is printed."""

import json
from pathlib import Path

import pytest
from written_logs import Log

MANUAL = Path(__file__).parents[2] / "docs" / "timeline.md"


def test_every_incident_fits_80_columns(cli, case):
    result = cli("timeline", case.input, *case.flags, env={"COLUMNS": "80"})
    assert result.exit_code == 0
    assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize("sample", ["budget-overrun", "cron-second-call-hang"])
def test_the_manual_shows_the_real_waterfall(cli, samples, sample):
    printed = cli("timeline", samples / sample, env={"COLUMNS": "80"}).stdout
    waterfall, findings = printed.split("\n\nerror[", 1)
    assert findings
    assert waterfall in MANUAL.read_text(encoding="utf-8")


def test_all_unfolds_in_both_formats(cli, tmp_path):
    log = Log().turn("long").work(20).call(2).end().save(tmp_path)
    assert "calls 1–21" in cli("timeline", log).stdout
    assert "call 21" in cli("timeline", log, "--all").stdout
    assert len(json.loads(cli("timeline", log, "--all", "--format", "json").stdout)["run"]["bars"]) == 41


def test_a_fallback_is_named_where_it_begins(cli, cases):
    printed = cli("timeline", cases["dead-provider-then-fallback"].input).stdout
    assert printed.index("call 1 try 6") < printed.index("→ llama-3.3-70b-instruct") < printed.index("call 1 try 7")


def test_a_narrow_terminal_still_shows_the_kill(cli, samples):
    assert "✗ stream-stale" in cli("timeline", samples / "budget-overrun", env={"COLUMNS": "20"}).stdout


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_no_prompt_or_secret_is_shown(cli, tmp_path, output_format):
    (tmp_path / "logs").mkdir()
    (tmp_path / ".env").write_text("RELAY_API_KEY=a1b2c3d4e5f6a7b8\n")
    Log().turn("s", prompt="my diagnosis").call(2).tool(1, "a1b2c3d4e5f6a7b8").kill().save(tmp_path / "logs")
    printed = cli("timeline", tmp_path, "--format", output_format).stdout
    assert "[secret]" in printed
    assert "a1b2c3d4e5f6a7b8" not in printed
    assert "my diagnosis" not in printed


def test_exit_codes(cli, samples, tmp_path):
    assert cli("timeline", tmp_path / "missing.log").exit_code == 2
    assert cli("timeline", samples / "healthy", "--run", "2").exit_code == 2
    assert cli("timeline", "-", input="a shopping list\n").exit_code == 3
