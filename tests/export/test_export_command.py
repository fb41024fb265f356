import csv
import io
import json
import shutil
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from killtrace.api.export import COLUMNS, export, without_formulas

KILL = (
    "2027-01-02 02:08:00,000 WARNING agent.chat_completion_helpers: Stream stale for 180s (threshold 180s) — "
    "no chunks received. model={} context=~9,000 tokens. Killing connection.\n"
)


def rows(result):
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_a_killed_call_and_its_retry(samples):
    tables = export(samples / "stale-during-reasoning")
    assert tables.attempts.select("attempt", "outcome", "killer", "logged_threshold_s", "limit_s", "file").rows() == [
        (1, "failed", "stream-stale", 180, 180, "logs/agent.log"),
        (2, "completed", None, None, 180, "logs/agent.log"),
    ]
    (call,) = tables.calls.iter_rows(named=True)
    assert (call["attempts"], call["killed_attempts"], call["verdicts"]) == (2, 1, "stale-during-reasoning")
    assert call["start"] == datetime(2027, 1, 2, 18, 57, 49, 793000) and call["dated"]
    assert call["lost_s"] == pytest.approx(180.31)
    assert tables.runs.select("calls", "outcome", "verdicts").rows() == [(1, "completed", "stale-during-reasoning")]


@pytest.mark.parametrize(
    ("form", "read"), [("csv", pl.read_csv), ("jsonl", pl.read_ndjson), ("parquet", pl.read_parquet)]
)
def test_a_folder_gets_all_three_tables_and_they_read_back(cli, samples, tmp_path, form, read):
    result = cli("export", samples, "--format", form, "-o", tmp_path / "out")
    assert (result.exit_code, result.stdout) == (0, "")
    tables = export(samples)
    for name, columns in COLUMNS.items():
        expected = getattr(tables, name)
        assert expected.columns == list(columns)
        assert_frame_equal(read(tmp_path / f"out/{name}.{form}", schema=expected.schema), expected)


def test_ids_join_the_tables_across_homes(samples):
    tables = export([samples / "healthy", samples / "giveup-breaker"])
    assert tables.runs["home"].n_unique() == 2
    assert tables.calls["call_id"].to_list() == list(range(1, tables.calls.height + 1))
    joined = tables.attempts.join(tables.calls, on=["call_id", "run_id", "home"]).join(
        tables.runs.select("run_id", "home", "session"), on=["run_id", "home", "session"]
    )
    assert joined.height == tables.attempts.height


def test_filters(cli, samples):
    every = ("export", samples, "--format", "csv")
    assert {row["job_name"] for row in rows(cli(*every, "--job", "nightly-status"))} == {"nightly-status"}
    assert {row["session"] for row in rows(cli(*every, "--session", "aa556b"))} == {"20270102_185837_aa556b"}
    nothing = cli(*every, "--until", "2020-01-01")
    assert rows(nothing) == [] and nothing.stdout.startswith("run_id,") and nothing.stderr == "0 calls\n"


def test_a_file_name_chooses_the_table_and_the_format(cli, samples, tmp_path):
    assert cli("export", samples / "healthy", "-o", tmp_path / "runs.jsonl").exit_code == 0
    assert json.loads((tmp_path / "runs.jsonl").read_text())["start"].startswith("2027-01-02T18:58:44.")
    unclear = cli("export", samples / "healthy", "-o", tmp_path / "calls.xlsx")
    assert unclear.exit_code == 2 and "--format" in unclear.stderr


def test_text_is_the_default(cli, samples):
    head, *lines = cli("export", samples / "healthy").stdout.splitlines()
    assert head.split() == ["start", "session", "call", "model", "seconds", "outcome"]
    assert [line.split()[-1] for line in lines] == ["completed", "completed"]


def test_a_time_with_no_date_is_marked(tmp_path):
    (tmp_path / "paste.txt").write_text("02:08:00 - run_agent - WARNING - " + KILL.format("acme-1").split(": ", 1)[1])
    (row,) = export(tmp_path / "paste.txt").attempts.iter_rows(named=True)
    assert (row["end"].strftime("%H:%M"), row["dated"]) == ("02:08", False)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "＝1", "a;=1"])
def test_no_cell_begins_a_formula(text):
    safe = without_formulas(pl.DataFrame({"cell": [text], "number": [-1]}))
    assert safe["cell"][0].split(";")[-1].startswith("'") and safe["number"][0] == -1


def test_formulas_from_names_and_lines_are_defused_in_csv_alone(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("=1+1\x1b.log").write_text(KILL.format("@cf/acme-1"))
    (row,) = rows(cli("export", "=1+1\x1b.log", "--format", "csv"))
    assert (row["file"], row["model"]) == ("'=1+1\ufffd.log", "'@cf/acme-1")
    assert json.loads(cli("export", ".", "--format", "jsonl").stdout)["model"] == "@cf/acme-1"


def test_no_secret_prompt_or_url(cli, samples, tmp_path):
    home = shutil.copytree(samples / "cron-second-call-hang", tmp_path / "home")
    (home / ".env").write_text("RELAY_API_KEY=made-up-secret-value\n")
    log = home / "logs/agent.log"
    text = log.read_text().replace("nightly-status", "tell me a private thing")
    log.write_text(
        text + KILL.format("made-up-secret-value") + KILL.format("sk-" + "a1" * 12).replace("02:08", "03:08")
    )
    assert cli("export", home, "-o", tmp_path / "out").exit_code == 0
    written = "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert "[secret]" in written
    assert not [word for word in ("made-up", "sk-a1", "private", "://") if word in written]


def test_exit_codes(cli, samples, tmp_path):
    log = Path(shutil.copy(samples / "healthy/logs/agent.log", tmp_path / "calls.csv"))
    before = log.read_bytes()
    assert cli("export", log, "-o", log).exit_code == 2 and log.read_bytes() == before
    assert cli("export", log, "-o", log / "runs.csv").exit_code == 2
    assert cli("export", tmp_path / "missing").exit_code == 2
    (tmp_path / "empty").mkdir()
    assert cli("export", tmp_path / "empty", "-o", tmp_path / "out").exit_code == 3
    assert not (tmp_path / "out").exists()
