"""Bad input gets a message that names its cause: never a traceback, and never an all-clear."""

import gzip
import io
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logbook import Log

import killtrace
from killtrace.ingest import blocks

INCIDENT = Log().killed_turn(0).text.encode()
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs symlinks and pipes")


@pytest.fixture
def home(tmp_path, samples):
    return shutil.copytree(samples / "stale-during-reasoning", tmp_path / "home")


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        (b"", 3, "empty"),
        (b"\n\n", 3, "no all-clear"),
        (b"Jan 05 14:00:00 host nginx[1]: upstream timed out\n", 3, "nothing of Hermes's"),
        (b'{"resourceSpans": []}\n', 3, "no all-clear"),
        (random.Random(1).randbytes(5000), 3, "binary"),
        (INCIDENT.decode().encode("utf-16-le"), 2, "UTF-16 without a byte order mark"),
        (b"\x1f\x8b broken", 2, "read only in part"),
        (b"PK\x03\x04 broken", 2, "damaged archive"),
        (b"SQLite format 3\0" + b"x" * 5000, 2, "database"),
        (b'{"killtrace": 99, "event": "process"}\n', 2, "newer than this killtrace"),
    ],
    ids=range(10),
)
def test_a_file_with_nothing_to_judge(cli, tmp_path, content, code, cause):
    (tmp_path / "input").write_bytes(content)
    result = cli(tmp_path / "input")
    assert (result.exit_code, result.stdout) == (code, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["missing.log"], 2, "missing.log: no such file"),
        (["."], 3, "no all-clear"),
        ([], 2, "no Hermes home at"),
        (["-", "--now", "teatime"], 2, "--now: 'teatime' is not a time"),
        (["-", "--hermes-version", "new"], 2, "new"),
        (["-", "-o", "no/such/folder/report.txt"], 2, "report.txt: no such file"),
    ],
)
def test_bad_arguments(cli, tmp_path, monkeypatch, args, code, cause):
    monkeypatch.chdir(tmp_path)
    result = cli(*args, input=INCIDENT)
    assert result.exit_code == code
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.yaml", b"providers: ["),
        ("config.yaml", b"- a list"),
        ("state.db", b"not a database" * 500),
        ("cron/jobs.json", b'{"jobs": 7'),
        ("logs/agent.log.1.gz", gzip.compress(b"2027-01-01 00:00:00,000 INFO run_agent: hello\n" * 999)[:-20]),
    ],
    ids=range(5),
)
def test_one_broken_file_is_named_and_the_rest_diagnosed(home, name, content):
    (home / name).parent.mkdir(exist_ok=True)
    (home / name).write_bytes(content)
    report = killtrace.analyze(home)
    assert [one.file for one in report.skipped if one.unreadable] == [name]
    assert [finding.verdict for finding in report.findings] == ["stale-during-reasoning"]


def test_what_precedes_the_cut_of_a_gzip_is_kept(tmp_path):
    filler = "".join(f"2027-01-05 15:00:00,000 INFO run_agent: {n**9}\n" for n in range(9000)).encode()
    (tmp_path / "agent.log.gz").write_bytes(gzip.compress(INCIDENT + filler)[:-2000])
    report = killtrace.analyze(tmp_path)
    assert len(report.kills) == 1
    assert "read only in part" in report.skipped[0].cause


def test_a_database_in_use_is_left_as_it_is(home):
    with sqlite3.connect(home / "state.db") as writer:
        writer.execute("BEGIN EXCLUSIVE")
        before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
        assert killtrace.analyze(home).findings
        assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before
    writer.close()


@posix_only
def test_symlink_loops_and_pipes_in_a_home(home):
    (home / "logs/agent.log.1").symlink_to("agent.log.1")
    (home / "profiles").mkdir()
    (home / "profiles/again").symlink_to(home)
    os.mkfifo(home / "logs/agent.log.2")
    report = killtrace.analyze(home)
    assert len(report.kills) == 1
    assert {one.file for one in report.skipped} == {"logs/agent.log.1", "logs/agent.log.2"}


def test_no_permission(home, monkeypatch):
    real_open = io.open

    def refusing(path, *args, **options):
        if str(path).endswith("errors.log"):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *args, **options)

    monkeypatch.setattr(io, "open", refusing)
    assert [(one.file, one.cause) for one in killtrace.analyze(home).skipped] == [
        ("logs/errors.log", "permission denied")
    ]


def test_an_archive_writes_nothing_outside_itself(tmp_path):
    with tarfile.open(tmp_path / "home.tar", "w") as tar:
        for name in ("../escaped.log", str(tmp_path / "absolute.log"), "logs/agent.log"):
            member = tarfile.TarInfo(name)
            member.size = len(INCIDENT)
            tar.addfile(member, io.BytesIO(INCIDENT))
    report = killtrace.analyze(tmp_path / "home.tar")
    assert [one.cause for one in report.skipped] == ["names a path outside the archive"] * 2
    assert len(report.kills) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["home.tar"]


@pytest.mark.parametrize("kind", ["gz", "zip"])
def test_a_file_that_expands_without_bound_is_refused(tmp_path, kind):
    path = tmp_path / f"bomb.{kind}"
    if kind == "gz":
        path.write_bytes(gzip.compress((b"a" * 9999 + b"\n") * 1000) * 30)
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped, zipped.open("agent.log", "w") as member:
            for _ in range(12):
                member.write(b"a" * 10_000_000)
    with pytest.raises(killtrace.InputError, match=f"{blocks.MAX_EXPANSION} times"):
        killtrace.analyze(path)


@pytest.mark.parametrize("name", ["agent.log", "paste.txt"])
def test_a_ten_megabyte_line(tmp_path, name):
    log = Log().killed_turn(0).error(400, "BadRequestError", "HTTP 400: " + "stale " * 1_700_000)
    (tmp_path / name).write_text(log.text, encoding="utf-8")
    report = killtrace.analyze(tmp_path, raw=True)
    assert [finding.verdict for finding in report.findings] == ["stale-during-reasoning", "provider-error"]
    assert len(report.model_dump_json()) < 20_000


@posix_only
def test_a_closed_pipe_is_quiet(samples):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "killtrace", samples / "giveup-breaker"]
    assert subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE).stderr == b""
    os.close(write_end)


def test_the_program_ends_with_its_output_written_and_its_exit_code(samples):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-m", "killtrace", "check", "--format", "json", samples / "giveup-breaker"]
    result = subprocess.run(command, capture_output=True, env=env)
    assert (result.returncode, json.loads(result.stdout)["passed"]) == (1, False)


@pytest.mark.parametrize(
    "line",
    [
        "Every morning I get `Stream stale for 600s (threshold 600s) — no chunks received.` and nothing else.",
        '{"results": [{"status": "timeout", "error": "Subagent timed out after 600.0s with 2 API call(s) completed"}]}',
    ],
)
def test_a_kill_inside_other_text_is_pointed_out_but_not_judged(cli, tmp_path, line):
    (tmp_path / "paste.txt").write_text(f"Hello\n{line}\n", encoding="utf-8")
    result = cli(tmp_path / "paste.txt")
    assert result.exit_code == 3
    assert "paste.txt: line 2 quotes a kill inside other text" in result.stderr


def test_ctrl_c(cli, samples, monkeypatch):
    def interrupted(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("killtrace.api.studies.study_all", interrupted)
    result = cli(samples / "healthy")
    assert (result.exit_code, result.stderr) == (130, "killtrace: interrupted\n")


def test_a_terminal_that_cannot_show_unicode(samples):
    command = [sys.executable, "-m", "killtrace", samples / "giveup-breaker"]
    result = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (result.returncode, result.stderr) == (0, b"")


DEBRIS = [
    b"",
    b"\0",
    b"\xff",
    b"\n",
    b"\r",
    b"9" * 30,
    b"-1",
    b"0",
    b"1e999",
    b"null",
    b"[]",
    b"{}",
    b'"',
    b" ",
    b"\x1b[",
]


@settings(max_examples=150)
@given(st.data())
def test_a_mangled_file_never_raises(cli, cases, samples, tmp_path_factory, data):
    source = data.draw(st.sampled_from([case.input for case in cases.values()] + [samples / "recording.jsonl"] * 10))
    folder = tmp_path_factory.mktemp("mangled")
    shutil.copytree(source, folder, dirs_exist_ok=True) if source.is_dir() else shutil.copy(source, folder)
    path = data.draw(st.sampled_from(sorted(path for path in folder.rglob("*") if path.is_file())))
    content, chance = path.read_bytes(), data.draw(st.randoms(use_true_random=True))
    for _ in range(data.draw(st.integers(1, 60))):
        at = chance.randrange(len(content) + 1)
        content = content[:at] + chance.choice(DEBRIS) + content[at + chance.choice([0, 1, 3, 200]) :]
    path.write_bytes(content)
    result = cli(folder, "--format", data.draw(st.sampled_from(["text", "json", "markdown"])))
    assert result.exit_code in (0, 2, 3)
    assert bool(result.stdout) == (result.exit_code == 0)


def test_the_json_of_a_file_with_an_undecodable_name(cli, tmp_path):
    try:
        (tmp_path / os.fsdecode(b"caf\xe9.log")).write_bytes(INCIDENT)
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only valid names")
    assert json.loads(cli(tmp_path, "--format", "json").stdout)["kills"]


def test_a_database_whose_schema_is_not_text(home):
    database = home / "state.db"
    database.write_bytes(database.read_bytes().replace(b"CREATE TABLE ", b"CREATE T\xff\xffLE "))
    assert [(one.file, one.cause) for one in killtrace.analyze(home).skipped] == [
        ("state.db", "malformed database schema")
    ]
