import json
import os
import subprocess
import sys
import threading

import pytest

from killtrace.recorder import journal
from killtrace.recorder.journal import Journal

SETTINGS = {"release": "0.19.0"}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(journal, "MAX_WAIT_S", 30)


def files(folder):
    return [[json.loads(line) for line in file.read_bytes().splitlines()] for file in sorted(folder.glob("*.jsonl"))]


def python(code, folder):
    preamble = (
        "import sys, pathlib; from killtrace.recorder import journal; journal.MAX_WAIT_S = 30\n"
        "log = journal.Journal(pathlib.Path(sys.argv[1]))\n"
    )
    return subprocess.Popen([sys.executable, "-c", preamble + code, folder])


def test_rotation_keeps_the_newest_events_and_their_settings_within_the_bound(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(journal, "MAX_TOTAL_BYTES", 5000)
    (tmp_path / "notes.txt").write_text("mine")
    log = Journal(tmp_path)
    log.write("turn_start", {}, SETTINGS)
    for number in range(300):
        log.write("output", {"n": number})
        assert sum(file.stat().st_size for file in tmp_path.glob("*.jsonl")) <= 5000

    kept = files(tmp_path)
    assert {(events[0]["event"], events[0]["release"]) for events in kept} == {("process", "0.19.0")}
    numbers = [event["n"] for events in kept for event in events[1:]]
    assert numbers == list(range(numbers[0], 300))
    assert (tmp_path / "notes.txt").exists()


def test_the_number_of_files_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_FILES", 3)
    for number in range(5):
        (tmp_path / f"recording-{number}.jsonl").touch()
        os.utime(tmp_path / f"recording-{number}.jsonl", (100 - number, 100 - number))
    Journal(tmp_path).write("exit", {})
    assert len(files(tmp_path)) == 3
    assert sorted(file.stem for file in tmp_path.glob("recording-?.jsonl")) == ["recording-0", "recording-1"]


def test_a_deleted_file_is_begun_again_with_its_settings(tmp_path):
    log = Journal(tmp_path)
    log.write("turn_start", {}, SETTINGS)
    next(tmp_path.iterdir()).unlink()
    log.write("request", {})
    assert [[event["event"] for event in events] for events in files(tmp_path)] == [["process", "request"]]


def test_processes_and_threads_write_at_once(tmp_path):
    code = """
import threading
journal.MAX_FILE_BYTES = 5000
def work(thread):
    for n in range(50):
        log.write("request", {"thread": thread, "n": n}, {"release": "0.19.0"})
for thread in range(4):
    threading.Thread(target=work, args=[thread]).start()
"""
    assert [process.wait() for process in [python(code, tmp_path) for _ in range(3)]] == [0, 0, 0]
    written = [(event["pid"], event["thread"], event["n"]) for events in files(tmp_path) for event in events[1:]]
    assert len(written) == len(set(written)) == 3 * 4 * 50


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
def test_a_full_disk_loses_whole_events_and_writing_resumes(tmp_path):
    code = """
import resource
_, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (300, hard))
for n in range(20):
    log.write("request", {"n": n})
resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
log.write("request", {"n": "after"})
"""
    assert python(code, tmp_path).wait() == 0
    ((*before, last),) = files(tmp_path)
    assert 0 < len(before) < 20
    assert last["n"] == "after"


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_writes_its_own_file(tmp_path):
    code = """
import os
log.write("request", {})
if os.fork():
    os.wait()
else:
    log.write("request", {})
"""
    assert python(code, tmp_path).wait() == 0
    assert len({event["pid"] for (event,) in files(tmp_path)}) == 2


def test_a_folder_that_cannot_be_made_is_tried_again(tmp_path):
    (tmp_path / "logs").touch()
    log = Journal(tmp_path / "logs")
    log.write("request", {}, SETTINGS)
    (tmp_path / "logs").unlink()
    log.write("response", {})
    assert [event["event"] for event in files(tmp_path / "logs")[0]] == ["process", "response"]


def test_a_stalled_disk_holds_up_no_caller(tmp_path, monkeypatch):
    disk, stored = threading.Event(), threading.Semaphore(0)
    append = journal._append

    def stalled(file, line):
        disk.wait()
        append(file, line)
        stored.release()

    monkeypatch.setattr(journal, "_append", stalled)
    monkeypatch.setattr(journal, "MAX_WAIT_S", 0.01)
    log = Journal(tmp_path)
    log.write("request", {"n": 0})
    # Once one line is overdue, the others are not waited for at all.
    monkeypatch.setattr(journal, "MAX_WAIT_S", None)
    for number in range(1, 10):
        log.write("request", {"n": number})
    assert files(tmp_path) == []

    disk.set()
    assert all(stored.acquire(timeout=30) for _ in range(10))
    assert [event["n"] for event in files(tmp_path)[0]] == list(range(10))


@pytest.mark.parametrize(
    ("ending", "exits"),
    [
        ("pass", True),
        ("logging.disable(logging.CRITICAL); logging.shutdown(); os._exit(0)", True),
        ("logging.config.dictConfig({'version': 1}); os._exit(0)", False),
    ],
)
def test_the_end_of_the_process_is_seen(tmp_path, ending, exits):
    code = f"""
import logging.config, os
from killtrace.recorder import recorder, taps
log.write("request", {{}})
taps.at_exit(recorder.Recorder(log).on_exit)
{ending}
"""
    assert python(code, tmp_path).wait() == 0
    assert [event["event"] for event in files(tmp_path)[0]] == ["request", "exit"][: 1 + exits]
