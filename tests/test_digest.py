"""The terminal's report words few findings, and must say what the whole report says."""

from logbook import Log

import killtrace
from killtrace.api.analyze import digest
from killtrace.diagnose.problems import problems


def test_a_digest_has_the_problems_of_the_report(case):
    report, brief = killtrace.analyze(case.input, **case.hints), digest(case.input, **case.hints)
    assert brief.problems == problems(report.findings)
    assert brief.has_kills == bool(report.kills)
    assert brief.model_dump(exclude={"problems", "has_kills"}).items() <= report.model_dump().items()


def test_repeats_are_counted_and_the_latest_is_the_example(tmp_path):
    log = Log(tmp_path).killed_turn(0).killed_turn(1000).killed_turn(2000)
    (problem,) = digest(log.write()).problems
    assert (problem.incidents, problem.time_lost_s, problem.example.time) == (3, 540.3, "2027-01-05T14:36:20")


def test_each_verdict_on_one_call_is_worded_with_its_own_count(tmp_path):
    (tmp_path / "rules/verdicts").mkdir(parents=True)
    for name, when in (("both", "silence_kill"), ("longer", "waited_s > 200")):
        (tmp_path / f"rules/verdicts/{name}.yaml").write_text(f"meaning: m\nwhen: {when}\nsummary: '{{matching}} cut'")
    log = Log(tmp_path).turn(0).request(0.1).kill(180.1).drop(180.2, 180.1).request(180.3)
    log.kill(420.3, limit=240).drop(420.4, 240.1).request(420.5).answer(430, 429.9).end(430.1)
    said = {one.verdict: one.summary for one in log.analyze(rules=tmp_path / "rules").findings}
    assert (said["both"], said["longer"]) == ("2 cut", "1 cut")
