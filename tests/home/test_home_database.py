import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from killtrace.errors import InputError
from killtrace.home.database import columns, query


@pytest.fixture
def live(tmp_path):
    (tmp_path / "live #1?").mkdir()
    path = tmp_path / "live #1?" / "state.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (id, at); INSERT INTO t VALUES ('a', 1.5)")
        yield path, connection


def snapshot(folder):
    return {path.name: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.iterdir()}


def test_rows_in_the_log_are_seen_during_a_write_and_nothing_changes(live):
    path, writer = live
    writer.executescript("BEGIN EXCLUSIVE; INSERT INTO t VALUES ('uncommitted', 2)")
    before = snapshot(path.parent)
    assert query(path, "SELECT * FROM t") == [{"id": "a", "at": 1.5}]
    assert (columns(path, "t"), columns(path, "absent")) == ({"id", "at"}, set())
    assert snapshot(path.parent) == before


@pytest.mark.parametrize("log_bytes", [None, 32])
def test_a_copy_without_its_shm_file_gains_none_and_keeps_its_log(live, tmp_path, log_bytes):
    path, writer = live
    writer.execute("PRAGMA wal_checkpoint(FULL)")
    (copy := tmp_path / "copy").mkdir()
    shutil.copy(path, copy)
    (copy / "state.db-wal").write_bytes(path.with_name("state.db-wal").read_bytes()[:log_bytes])
    before = snapshot(copy)
    assert query(copy / "state.db", "SELECT id FROM t") == [{"id": "a"}]
    assert snapshot(copy) == before


def test_a_closed_database_gains_no_file(live):
    path, writer = live
    writer.close()
    assert query(path, "SELECT id FROM t") == [{"id": "a"}]
    assert list(snapshot(path.parent)) == ["state.db"]


def test_a_log_that_goes_while_the_reader_starts_is_not_made_again(live, monkeypatch):
    path, writer = live
    run = subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *args, **options: writer.close() or run(*args, **options))
    assert query(path, "SELECT id FROM t") == [{"id": "a"}]
    assert list(snapshot(path.parent)) == ["state.db"]


def test_failures_give_their_cause(live):
    path, _ = live
    with pytest.raises(InputError, match="no such table"):
        query(path, "SELECT * FROM absent")
    with pytest.raises(InputError, match="no such file"):
        query(path.with_name("absent.db"), "SELECT 1")
