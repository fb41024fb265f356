"""hermes-otel's live.db, whose spans are rows and so have no line."""

import json
import sqlite3
from contextlib import closing

import killtrace


def live_database(folder, error_type):
    attributes = {"session.id": "20270105_140000_aaaaaa", "gen_ai.request.model": "acme-1", "error.type": error_type}
    span = {"trace_id": "a1", "span_id": "b2", "name": "api.acme-1", "status": "ERROR", "attributes": attributes}
    times = {"start_time_unix_nano": 1_799_000_000 * 10**9, "end_time_unix_nano": 1_799_000_012 * 10**9}
    with closing(sqlite3.connect(folder / "live.db")) as database, database:
        database.execute("CREATE TABLE events (seq, kind, ts, data)")
        database.execute("INSERT INTO events VALUES (1, 'span', 0, ?)", [json.dumps(span | times)])
    return folder / "live.db"


def test_a_failed_span_is_cited_by_its_file_alone(tmp_path):
    (finding,) = killtrace.analyze(live_database(tmp_path, "RateLimitError")).findings
    assert (finding.verdict, finding.evidence[0].file, finding.evidence[0].line) == ("provider-error", "live.db", None)


def test_an_unknown_error_is_pointed_out_by_its_file_alone(tmp_path):
    assert killtrace.analyze(live_database(tmp_path, "OddError")).notes[-1].endswith("The first is at live.db.")
