"""On generated input, where the truth is known: each kill is found once, in its own session, and nothing else."""

import runpy
from pathlib import Path

import pytest

import killtrace

inputs = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/inputs.py"))


@pytest.mark.parametrize(("name", "spell"), [("agent.log", "as_log"), ("recording.jsonl", "as_recording")])
@pytest.mark.parametrize(("sessions", "kill_share"), [(3, 0.02), (3, 0.3), (40, 0.02)])
def test_each_kill_has_its_session(tmp_path, name, spell, sessions, kill_share):
    written = []

    def noting(*event):
        written.append(event)
        return inputs[spell](*event)

    truth = inputs["write"](tmp_path / name, noting, calls=1500, sessions=sessions, kill_share=kill_share)
    report = killtrace.analyze(tmp_path)
    assert report.summary.completed_calls == truth["response"]
    assert [kill.session for kill in report.kills] == [session for _, what, session, *_ in written if what == "kill"]
    assert {finding.killer for finding in report.findings} == {"stream-stale"}
