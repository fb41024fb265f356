import shutil

import pytest
import yaml

import killtrace
from killtrace.timeouts import apply_fix
from killtrace.timeouts.settings import merge

VERDICT = "stale-during-reasoning"


def findings(home, case):
    return [finding for finding in killtrace.analyze(home, **case.hints).findings if finding.verdict == VERDICT]


def as_the_json_says(fix, config, env):
    kept = [line for line in env.splitlines() if line.partition("=")[0] not in fix.env]
    added = [f"{name}={value}" for name, value in fix.env.items() if value is not None]
    return yaml.safe_dump(merge(yaml.safe_load(config), fix.config)), "\n".join([*kept, *added])


def fixed_copy(case, fix, edit, folder):
    home = shutil.copytree(case.input, folder)
    files = [home / "config.yaml", home / ".env"]
    texts = edit(fix, *(file.read_text(encoding="utf-8") if file.exists() else "" for file in files))
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, encoding="utf-8")
    return home


@pytest.mark.parametrize("edit", [apply_fix, as_the_json_says])
def test_merging_the_fix_into_the_home_raises_the_recomputed_threshold(cases, edit, tmp_path):
    chosen = {n: c for n, c in cases.items() if VERDICT in c.expected["must"] and c.expected.get("recomputable")}
    assert chosen
    for name, case in chosen.items():
        before = findings(case.input, case)
        assert before, name
        for position, finding in enumerate(before):
            home = fixed_copy(case, finding.fix, edit, tmp_path / name / str(position))
            after = findings(home, case)[position].recomputed_threshold_s
            if finding.killer == "first-progress":
                # Hermes lets it only be switched off, which leaves event-idle in its place.
                assert after is None
                after = killtrace.explain(home, hermes_version=finding.hermes_version).layers["event-idle"].seconds
            assert after > finding.recomputed_threshold_s, name


def test_every_ineffective_key_is_reported(cases):
    chosen = [case for case in cases.values() if case.expected.get("ineffective_keys")]
    assert chosen
    for case in chosen:
        warned = {warning.key for warning in killtrace.analyze(case.input, **case.hints).config_warnings}
        assert set(case.expected["ineffective_keys"]) <= warned
