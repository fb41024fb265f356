"""Every labelled incident, through the command line."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

VARIATIONS = Path(__file__).parent / "data/variations"
UNTIMED = {"provider", "upstream", "network", "user", "process-exit", "none", "breaker"}


def test_a_labelled_incident(case, cli):
    assert_right(case, cli)


@pytest.mark.parametrize("folder", sorted(VARIATIONS.iterdir()), ids=lambda folder: folder.name)
def test_a_variation(folder, cases, cli):
    label = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    assert_right(replace(cases["http-401"], input=folder / "input", expected=label), cli)


def assert_right(case, cli):
    result = cli("analyze", case.input, *case.flags, "--format", "json")
    assert result.exit_code == 0
    report, expected = json.loads(result.stdout), case.expected
    assert_verdicts(report["findings"], expected)
    assert_kills(report["kills"], expected)
    assert set(expected["ineffective_keys"]) <= {warning["key"] for warning in report["config_warnings"]}
    for finding in report["findings"]:
        assert finding["evidence"]
        assert "unknown" not in finding["summary"] + finding["advice"]
        for evidence in finding["evidence"]:
            assert (evidence["line"] or 0) <= len((case.input / evidence["file"]).read_bytes().splitlines())


def assert_verdicts(findings, expected):
    found = {finding["verdict"] for finding in findings}
    must, one_of, may = (set(expected[key]) for key in ("must", "one_of", "may"))
    assert must <= found <= must | one_of | may
    assert found & one_of or not one_of
    if "session" in expected:
        assert {f["session"] for f in findings if f["verdict"] in must | one_of} <= {expected["session"]}
    assert len({json.dumps([f["verdict"], f["evidence"]]) for f in findings}) == len(findings)


def assert_kills(kills, expected):
    if expected["kills"] is None:
        return
    got, wanted = ([kill for kill in side if kill["killer"] not in UNTIMED] for side in (kills, expected["kills"]))
    assert [kill["killer"] for kill in got] == [kill["killer"] for kill in wanted]
    for kill, truth in zip(got, wanted, strict=True):
        if truth.get("threshold_s") is not None:
            assert kill["logged_threshold_s"] == pytest.approx(truth["threshold_s"], abs=1)
            if expected["recomputable"]:
                slack = 10 if expected["run_budget_s"] else 1
                assert kill["recomputed_threshold_s"] == pytest.approx(truth["threshold_s"], abs=slack)
