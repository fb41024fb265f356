import doctest
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import killtrace
from killtrace.api.export import COLUMNS
from killtrace.diagnose.conditions import FUNCTIONS, KEYWORDS
from killtrace.diagnose.verdicts import Example, Verdict
from killtrace.events import Kind
from killtrace.ingest.catalogue import PLACEHOLDERS, Message, MessageFile

ROOT = Path(__file__).parents[2]
RULES, API = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("rules.md", "api.md"))
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def validator(name):
    schema = json.loads((ROOT / f"docs/schemas/{name}.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_reference_and_the_schemas_are_current():
    generated = runpy.run_path(ROOT / "docs/generate.py")["generated"]()
    stale = [path.name for path, text in generated.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run `python docs/generate.py`"
    for path in (ROOT / "docs/schemas").iterdir():
        assert path in generated and f"(schemas/{path.name})" in API


@pytest.mark.parametrize(
    ("schema", "command"),
    [
        ("analyze", "analyze sample_logs"),
        ("analyze", "analyze tests/data/cases/reports"),
        ("explain", "explain sample_logs/cron-second-call-hang"),
        ("explain", "explain sample_logs/stale-during-reasoning --hermes-version 0.19.0 --compare 0.22.2"),
        ("check", "check sample_logs --headroom 20"),
        ("tune", "tune sample_logs --hermes-version 0.22.2"),
        ("timeline", "timeline sample_logs/giveup-breaker"),
        ("watch", "watch sample_logs/cron-second-call-hang --once"),
        ("rules-list", "rules list all"),
        ("rules-list", "rules show silent-hang"),
        ("rules-test", "rules test"),
        ("recorder-status", "recorder status sample_logs/healthy"),
    ],
)
def test_real_output_fits_its_schema(cli, monkeypatch, schema, command):
    monkeypatch.chdir(ROOT)
    output = json.loads(cli(*command.split(), "--format", "json").stdout)
    validator(schema).validate({**output, "added_later": 1})
    del output["schema_version"]
    assert not validator(schema).is_valid(output)


def test_the_tutorial_runs_as_written(cli, samples, tmp_path, monkeypatch):
    """A YAML block is saved where its first line says. In a command's output, … stands for anything."""
    shutil.copytree(samples / "stale-during-reasoning", tmp_path / "sample_logs/stale-during-reasoning")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    commands = 0
    for language, text in BLOCK.findall(RULES):
        if language == "yaml":
            path = Path(text.splitlines()[0].removeprefix("# "))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            continue
        for command, shown in re.findall(r"^\$ killtrace (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
            output = cli(*shlex.split(command)).output.replace("\\", "/")
            assert re.fullmatch(re.escape(shown).replace("…", ".*"), output, re.DOTALL), output
            commands += 1
    assert commands == RULES.count("$ killtrace")


def test_every_part_of_the_rule_format_is_documented():
    keys = [name for model in (Verdict, Example, Message, MessageFile) for name in model.model_fields]
    names = (*keys, *FUNCTIONS, *KEYWORDS, *(f"{{{name}}}" for name in PLACEHOLDERS))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", RULES, re.DOTALL))
    assert [name for name in names if name not in code] == []
    assert [kind for kind in Kind if f"| `{kind}` |" not in RULES] == []


def test_the_api_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = BLOCK.findall(API)
    session = "\n".join(text for language, text in blocks if language == "pycon")
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(session, {}, "api.md", None, 0))
    assert results.attempted and not results.failed
    (example,) = (text for language, text in blocks if language == "python")
    exec(example + "test_no_call_was_killed()", {})


def test_the_api_page_has_every_public_name_and_column():
    assert set(re.findall(r"`killtrace\.(\w+)[(`]", API)) - {"toml"} == set(dir(killtrace))
    documented = {name: set() for name in COLUMNS}
    for names, tables in re.findall(r"^\| (`.*?`) \| (all|(?:runs|calls|attempts)[\w, ]*) \|", API, re.MULTILINE):
        for table in COLUMNS if tables == "all" else tables.split(", "):
            documented[table] |= set(re.findall(r"\w+", names))
    assert documented == {name: set(columns) for name, columns in COLUMNS.items()}
