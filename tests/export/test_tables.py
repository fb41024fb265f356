import polars as pl
import pytest
from polars.testing import assert_frame_equal

from killtrace.api.studies import read_inputs
from killtrace.diagnose.study import Options, Study
from killtrace.diagnose.summary import build_report
from killtrace.diagnose.tables import Tables
from killtrace.diagnose.verdicts import load_verdicts
from killtrace.timeline.model import Outcome


def tables_of(path, in_full=None, **hints):
    options = Options(**hints)
    return Tables(Study(read_inputs(path, options, ()).found[0], load_verdicts(), options, in_full))


def turn(session, minute, request="chat_completion_stream_request", url="https://llm.example.test/v1", reason=None):
    at, tag = f"2027-01-02 02:{minute:02}", f"INFO [{session}] agent.conversation_loop:"
    return (
        f"{at}:00,000 {tag} conversation turn: session={session} model=acme-1 provider=custom platform=cli history=0\n"
        f"{at}:01,000 INFO run_agent: OpenAI client created ({request}, shared=False) thread=T:1 provider=custom "
        f"base_url={url} model=acme-1\n"
        f"{at}:11,000 {tag} API call #1: model=acme-1 provider=custom in=900 out=80 total=980 latency=10.0s\n"
        f"{at}:12,000 {tag} Turn ended: reason={reason or 'text_response(finish_reason=stop)'} model=acme-1\n"
    )


def test_the_tables_agree_with_each_other_and_with_the_report(case):
    tables = tables_of(case.input, **case.hints)
    runs, calls, attempts = tables.runs, tables.calls, tables.attempts
    report = build_report([tables.study], [])
    assert runs["run_id"].is_unique().all() and calls["call_id"].is_unique().all()
    assert runs["calls"].sum() == calls.height
    assert calls["attempts"].sum() == attempts.height
    assert (attempts["outcome"] == "completed").sum() == report.summary.completed_calls
    assert {*runs["outcome"], *calls["outcome"], *attempts["outcome"]} <= set(Outcome)


def test_the_bulk_reads_as_it_would_if_every_run_were_rebuilt(tmp_path):
    log = tmp_path / "agent.log"
    local, unstreamed = turn("s2", 2, url="http://127.0.0.1:8080/v1"), turn("s3", 3, "chat_completion_request")
    log.write_text(
        turn("s1", 1) + local + unstreamed + turn("s4", 4) + turn("s5", 5, reason="error_near_max_iterations")
    )
    bulk, rebuilt = (tables_of(log, in_full, hermes_version="0.19.0") for in_full in (None, pl.lit(True)))
    assert len(bulk.study.runs) < len(rebuilt.study.runs) == 5
    for name in ("runs", "calls", "attempts"):
        one, other = (getattr(t, name).drop("run_id", "call_id", "basis", strict=False) for t in (bulk, rebuilt))
        assert_frame_equal(one, other, rel_tol=0, abs_tol=0.01)
    assert bulk.attempts.select("watchdog", "limit_s").rows()[0] == ("stream-stale", 180)
    assert bulk.runs["outcome"].to_list() == ["completed"] * 4 + ["failed"]
    assert bulk.attempts["limit_s"][1] != 180
    assert bulk.attempts["watchdog"][2] == "nonstream-stale"


def test_a_troubled_turn_keeps_the_route_that_only_its_first_request_shows(tmp_path):
    start, request, answer, end = turn("s1", 1, "chat_completion_request").splitlines(keepends=True)
    later = [answer.replace("02:01:11", f"02:01:{second}") for second in (22, 33)]
    failure = "2027-01-02 02:01:40,000 WARNING [s1] agent.conversation_loop: API call failed (attempt 1/3) "
    failure += "error_type=RateLimitError provider=custom model=acme-1 summary=HTTP 429: slow down\n"
    # The idlest turn is rebuilt whole and a file's last lines are always read, so other lines take those places.
    idle = turn("s0", 0).replace("02:00:12", "02:00:59")
    padding = "2027-01-02 02:02:00,000 INFO gateway.run: tick\n" * 100
    log = tmp_path / "agent.log"
    log.write_text("".join([idle, start, request, answer, *later, failure, end.replace(":12,", ":41,"), padding]))
    attempts = tables_of(log, hermes_version="0.19.0").attempts.filter(session="s1")
    assert attempts["watchdog"].to_list() == ["nonstream-stale"] * 4


def test_a_turn_whose_first_line_is_missing_begins_with_its_first_call(tmp_path):
    log = tmp_path / "agent.log"
    log.write_text(turn("s1", 1) + "".join(turn("s2", 2).splitlines(keepends=True)[2:]))
    assert tables_of(log).runs["seconds"].to_list() == pytest.approx([12, 11])
