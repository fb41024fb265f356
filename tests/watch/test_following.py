import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from killtrace.ingest import following
from killtrace.ingest.following import Follower


class Log:
    def __init__(self, home):
        self.path, self.follower = home / "logs" / "agent.log", Follower(home)
        self.rotated = self.path.with_name("agent.log.1")

    def append(self, data):
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("ab") as stream:
            stream.write(data)

    def read(self, **options):
        return [
            (piece.cursor.name.removeprefix("logs/"), piece.lines_before + 1, piece.block.decode())
            for piece in self.follower.read(**options)
        ]


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


def test_only_what_is_new_is_read_from_a_log_that_appears_later(log):
    assert log.read() == []
    log.append(b"one\ntwo\n")
    assert log.read() == [("agent.log", 1, "one\ntwo\n")]
    assert log.read() == []
    log.append(b"three\n")
    assert log.read() == [("agent.log", 3, "three\n")]


def test_a_half_written_line_waits_even_inside_a_character(log):
    log.append(b"one\nstale \xe2\x80")
    assert log.read() == [("agent.log", 1, "one\n")]
    log.append(b"\x94 no chunks\nlast")
    assert log.read(to_the_end=True) == [("agent.log", 2, "stale — no chunks\nlast")]


def test_a_rotation_loses_and_repeats_nothing(log):
    log.append(b"one\n")
    log.read()
    log.append(b"two\n")
    log.path.rename(log.rotated)
    log.append(b"three\n")
    assert sorted(log.read()) == [("agent.log", 1, "three\n"), ("agent.log.1", 2, "two\n")]


def test_copy_and_truncate_loses_and_repeats_nothing(log):
    log.append(b"one\n")
    log.read()
    log.append(b"two\n")
    shutil.copy(log.path, log.rotated)
    log.path.write_bytes(b"three\n")
    assert sorted(log.read()) == [("agent.log", 1, "three\n"), ("agent.log.1", 2, "two\n")]


@pytest.mark.parametrize("rewritten", [b"new\n", b"longer than before\n", b"\0" * 20 + b"after a hole\n"])
def test_a_truncated_log_is_read_from_its_start(log, rewritten):
    log.append(b"one\ntwo\nhalf")
    log.read()
    log.path.write_bytes(rewritten)
    assert log.read() == [("agent.log", 1, rewritten.lstrip(b"\0").decode())]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark(log, encoding):
    log.append("one —\n".encode(encoding))
    assert log.read() == [("agent.log", 1, "one —\n")]


def test_only_the_end_of_a_huge_log_is_handed_on_with_its_true_line_numbers(log, monkeypatch):
    monkeypatch.setattr(following, "BACKLOG_BYTES", 1000)
    log.append(b"".join(b"%d\n" % number for number in range(1, 400_001)))
    ((_, line, text),) = log.read()
    assert line > 1
    assert text.startswith(f"{line}\n")
    assert text.endswith("\n400000\n")


def test_other_files_are_left_alone(log):
    log.path.mkdir(parents=True)
    log.path.with_name("mcp-stderr.log").write_text("noise\n")
    assert (log.read(), log.follower.problems) == ([], {})


@given(st.lists(st.integers(1, 40) | st.sampled_from(["read", "rotate"]), max_size=30))
def test_every_line_comes_once_however_it_is_written(tmp_path_factory, steps):
    log, lines = Log(tmp_path_factory.mktemp("home")), [f"line {number} —\n" for number in range(100)]
    rest, seen = "".join(lines).encode(), []
    for index, step in enumerate(steps):
        size = rest.find(b"\n") + 1 if step == "rotate" else 0 if step == "read" else step
        log.append(rest[:size])
        rest = rest[size:]
        if step == "rotate":
            log.path.rename(log.path.with_name(f"agent.log.{index}"))
        elif step == "read":
            seen += log.read()
    log.append(rest)
    assert sorted(line for *_, text in seen + log.read() for line in text.splitlines(keepends=True)) == sorted(lines)
