"""One incident gives one verdict, however it was saved, split or wrapped."""

import codecs
import gzip
import json
import re
import shutil
import tarfile
import textwrap
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logbook import ONE, Log, gist

import killtrace
from killtrace import events
from killtrace.ingest import batches, blocks, lines, messages, rereading, sieve

INCIDENT = Log().healthy_turn(-60).killed_turn(0).text
LINES = INCIDENT.splitlines()
STAMP = r"(\S+) (\S+),(\d+) (\w+)( \[\S+\])? (\S+): "


def each(template):
    return "".join(template.format(line=line, n=n) + "\n" for n, line in enumerate(LINES, 1001))


def restyled(replacement):
    return re.sub(f"(?m)^{STAMP}", replacement, INCIDENT)


SAVED = {
    "crlf": INCIDENT.replace("\n", "\r\n").encode(),
    "mixed line ends": INCIDENT.replace("\n", "\r\n", 9).encode(),
    "bom": INCIDENT.encode("utf-8-sig"),
    "powershell": INCIDENT.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": INCIDENT.encode("cp1252"),
    "mojibake": INCIDENT.encode().decode("cp1252").encode(),
    "gzip": gzip.compress(INCIDENT.encode()),
    "colours": each("\x1b[33m{line}\x1b[0m").encode(),
    "cut at both ends": INCIDENT.encode()[40:] + b"2027-01-05 14:09:00,000 INFO agent.conv\xe2\x80",
    "nuls after a crash": re.sub(
        r"(?m)^(?=.*Stream stale)", "2027-01-05 14:01:00,000 INFO a.b: cu\0\0\0", INCIDENT
    ).encode(),
}
WRAPPED = {
    "journal": each("Jan 05 14:00:00 host python[812]: {line}"),
    "journal json": "".join(json.dumps({"MESSAGE": line, "_PID": "812"}) + "\n" for line in LINES),
    "docker": each("2027-01-05T13:00:00.123456789Z {line}"),
    "docker json": "".join(json.dumps({"log": line + "\n", "stream": "stderr"}) + "\n" for line in LINES),
    "compose": each("hermes-1  | {line}"),
    "grep": each("logs/agent.log.1:{n}:{line}"),
    "quote": each("> {line}"),
    "desktop": each("[hermes] {line}"),
    "issue": f"It died again:\n\n```\n{INCIDENT}...\n```\n\nAny idea?\n",
    "wrapped by hand": "".join(textwrap.fill(line, 100, subsequent_indent="  ") + "\n" for line in LINES),
    "bundle": f"--- hermes dump ---\n--- end dump ---\n--- agent.log (last 200 lines) ---\n{INCIDENT}"
    f"--- full agent.log ---\n{INCIDENT}",
}
POORER = {
    "verbose": restyled(r"\2 - \6 - \4\5 - "),
    "stderr": restyled(r"\4 \6: "),
    "journal of stderr": restyled(r"Jan 05 \2 host hermes[812]: \4 \6: "),
    "acp": restyled(r"\1 \2 [\4] \6: "),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "agent.log"
    path.write_text(INCIDENT, encoding="utf-8")
    report = killtrace.analyze(path)
    assert [(one.verdict, one.session) for one in report.findings] == [("stale-during-reasoning", ONE)]
    return gist(report)


@pytest.mark.parametrize("name", ["agent.log", "paste.txt"])
@pytest.mark.parametrize("form", SAVED)
def test_as_saved(tmp_path, clean, form, name):
    (tmp_path / name).write_bytes(SAVED[form])
    assert gist(killtrace.analyze(tmp_path)) == clean


@pytest.mark.parametrize("form", WRAPPED)
def test_as_wrapped_and_piped(cli, clean, form):
    report = json.loads(cli("-", "--format", "json", input=WRAPPED[form]).stdout)
    assert [(one["verdict"], one["session"], one["time"], one["summary"]) for one in report["findings"]] == clean[0]
    assert report["summary"]["completed_calls"] == 3


@pytest.mark.parametrize("form", POORER)
def test_in_hermess_other_formats(cli, form):
    report = json.loads(cli("-", "--format", "json", input=POORER[form]).stdout)
    assert [one["verdict"] for one in report["findings"]] == ["stale-during-reasoning"]
    assert [kill["logged_threshold_s"] for kill in report["kills"]] == [180]


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize("inside", [".hermes", "home/user/.hermes", "."])
def test_an_archive_of_a_home(tmp_path, samples, kind, inside):
    home, archive = samples / "stale-during-reasoning", tmp_path / f"home.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            for file in home.rglob("*"):
                zipped.write(file, f"{inside}/{file.relative_to(home)}")
    else:
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(home, inside)
    packed, unpacked = killtrace.analyze(archive), killtrace.analyze(home)
    assert gist(packed) == gist(unpacked)
    assert packed.kills[0].recomputed_threshold_s == 180


def test_profiles_are_judged_with_their_own_config(tmp_path, samples):
    shutil.copytree(samples / "healthy", tmp_path, dirs_exist_ok=True)
    shutil.copytree(samples / "stale-during-reasoning", tmp_path / "profiles/work")
    (finding,) = killtrace.analyze(tmp_path).findings
    assert (finding.home, finding.evidence[0].file) == ("profiles/work", "profiles/work/logs/agent.log")


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r\n", 100),
        lambda data: data.removesuffix(b"\n"),
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.decode(errors="replace").encode("utf-16"),
        gzip.compress,
    ],
    ids=["plain", "crlf", "mixed", "unfinished", "bom", "utf-16", "gzip"],
)
def test_a_large_log_is_read_in_parts_and_gives_the_same(tmp_path, monkeypatch, saved):
    log = Log(tmp_path)
    for number in range(40):
        log.killed_turn(number * 400).healthy_turn(number * 400 + 100)
    log.line(900, "a stray byte: \udcff")
    data = log.text.encode(errors="surrogateescape")
    (tmp_path / "agent.log").write_bytes(data)
    (tmp_path / "errors.log").write_bytes(b"".join(line for line in data.splitlines(True) if b" WARNING " in line))
    whole = killtrace.analyze(tmp_path)
    (tmp_path / "agent.log").write_bytes(saved(data))
    for module, name, value in [
        (blocks, "BLOCK_BYTES", 9000),
        (lines, "_PIECE_BYTES", 2000),
        (sieve, "_LAST_LINES", 1),
        (batches, "_BATCH_LINES", 50),
        (batches, "_COMMON_LINES", 12),
        (messages, "_WORTH_THREADS", 0),
        (events, "_MANY_ROWS", 0),
        (rereading, "_HELD_BYTES", 0),
    ]:
        monkeypatch.setattr(module, name, value)
    assert killtrace.analyze(tmp_path) == whole
    assert [attempt.start_inferred for finding in whole.findings for attempt in finding.attempts] == [False] * 80


def test_a_copy_that_is_alone_in_its_file_counts_once(tmp_path):
    for start in range(5780, 9800, 400):
        log = Log(tmp_path).killed_turn(start - 180)
        (tmp_path / "errors.log").write_text(
            next(line for line in log.text.splitlines(True) if "stale" in line), "utf-8"
        )
        log.write()
        assert [kill.file for kill in killtrace.analyze(tmp_path).kills] == ["agent.log"]


def logged_cases(cases):
    return sorted(name for name, case in cases.items() if (case.input / "logs/agent.log").exists())


def rewritten_case(data, cases, tmp_path_factory):
    """A copy of a case to rewrite, the records of its agent.log, and a check that its findings stay."""
    case = cases[data.draw(st.sampled_from(logged_cases(cases)))]
    home = shutil.copytree(case.input, tmp_path_factory.mktemp("case") / "home")
    records = re.split(rb"(?m)^(?=\d{4}-\d\d-\d\d )", (home / "logs/agent.log").read_bytes())[1:]
    before = killtrace.analyze(home, **case.hints)
    hints = {"now": before.homes[0].now, **case.hints}
    return home / "logs", records, lambda: gist(killtrace.analyze(home, **hints)) == gist(before)


@settings(max_examples=40)
@given(st.data())
def test_rotations_change_no_finding(cases, tmp_path_factory, data):
    logs, records, unchanged = rewritten_case(data, cases, tmp_path_factory)
    first, second = sorted(data.draw(st.tuples(*[st.integers(0, len(records))] * 2)))
    (logs / "agent.log.2.gz").write_bytes(gzip.compress(b"".join(records[:first])))
    (logs / "agent.log.1").write_bytes(b"".join(records[first:second]))
    (logs / "agent.log").write_bytes(b"".join(records[second:]))
    assert unchanged()


@settings(max_examples=30)
@given(st.data())
def test_copies_in_errors_log_change_no_finding(cases, tmp_path_factory, data):
    logs, records, unchanged = rewritten_case(data, cases, tmp_path_factory)
    kept = records[data.draw(st.integers(0, len(records))) :]
    (logs / "errors.log").write_bytes(b"".join(one for one in kept if re.match(rb".{24}(WARNING|ERROR)", one)))
    assert unchanged()


@settings(max_examples=60)
@given(st.data())
def test_a_healthy_session_beside_it_changes_no_finding(cases, tmp_path_factory, data):
    logs, records, unchanged = rewritten_case(data, cases, tmp_path_factory)
    beside = data.draw(st.sampled_from(records[:-1] or records))
    start = killtrace.clock.to_datetime(killtrace.clock.parse(beside[:23].decode(), "", None))
    model = re.search(rb"model=([\w./:-]*\w)", b"".join(records))
    other = Log(model=model[1].decode() if model and data.draw(st.booleans()) else "other-1", start=start)
    # The logger of a turn line would speak of a release.
    healthy = other.healthy_turn(data.draw(st.floats(-9, 30))).text.replace("agent.turn_context", "agent.turns")
    merged = sorted([*records, *healthy.encode().splitlines(keepends=True)], key=lambda record: record[:23])
    if [record for record in merged if record in records] == records and merged[-1] == records[-1]:
        (logs / "agent.log").write_bytes(b"".join(merged))
        assert unchanged()


def test_a_recording_with_its_keys_in_another_order(tmp_path, samples):
    events = map(json.loads, (samples / "recording.jsonl").read_text(encoding="utf-8").splitlines())
    (tmp_path / "turned.jsonl").write_text("".join(json.dumps(dict(reversed(one.items()))) + "\n" for one in events))
    assert gist(killtrace.analyze(tmp_path)) == gist(killtrace.analyze(samples / "recording.jsonl"))


def test_a_kill_line_inside_a_pasted_prompt_is_no_kill(cli):
    quoted = "Prompt: Alert me on lines like:\nStream stale for 180s (threshold 180s) — no chunks received."
    paste = Log().line(0, quoted, logger="cron.scheduler").healthy_turn(1).text
    report = json.loads(cli("-", "--format", "json", input=paste).stdout)
    assert (report["findings"], report["summary"]["completed_calls"]) == ([], 2)


@pytest.mark.parametrize("prefix", ["", "day=5/agent.log:", "ann's/agent.log:12:"])
def test_the_logger_shows_the_release_whatever_stands_before_it(tmp_path, prefix):
    log = Log().killed_turn(0).turn(400, msg="'12:00:00 INFO run_agent: conversation turn:'").end(401)
    (tmp_path / "found.txt").write_text(textwrap.indent(log.text, prefix), "utf-8")
    assert killtrace.analyze(tmp_path / "found.txt").homes[0].possible_versions.startswith("0.17.0 to ")
