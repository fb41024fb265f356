import os
import re

import pytest

import killtrace
from killtrace.api.rules import list_rules
from killtrace.diagnose.conditions import FUNCTIONS, fault_in
from killtrace.errors import InputError
from killtrace.events import Kind

BASE = "meaning: M.\nwhen: hung\n"
MESSAGE = "messages:\n  - id: m\n    event: noise\n    example: Relay said 5\n"
SAID = MESSAGE + "    pattern: Relay said\n"
BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


def error_in(folder):
    with pytest.raises(InputError) as caught:
        list_rules(rules=[folder])
    return str(caught.value).replace(f"{folder}{os.sep}", "")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("meaning: M.\nwhen: wated_s > 1", 2, "unknown fact 'wated_s' (did you mean waited_s?)"),
        ("meaning: M.\nwhen: HUNG", 2, "did you mean hung?"),
        ("meaning: M.\nwhen: hung late", 2, "missing AND"),
        ("meaning: M.\nwhen: hung) OR (late", 2, "not a valid condition"),
        ('meaning: M.\nwhen: model = "a"', 2, "single quotes"),
        ("meaning: M.\nwhen: status = '429'", 2, "cannot compare"),
        ("meaning: M.\nwhen: regexp_like(model, '(')", 2, "regex"),
        ("meaning: M.\nwhen: age_s", 2, "true or false"),
        ("meaning: M.\nwhen: ''", 2, "not a valid condition"),
        ("meaning: M.\nwhen: matching > 1", 2, "only once the verdict has matched"),
        (BASE + "when: late", 3, "when is given twice"),
        (BASE + "summary:\n  - One.\n  - Took {age}.", 5, "did you mean age_s?"),
        (BASE + "summary: Took {Age_s}.", 3, "did you mean age_s?"),
        (BASE + "advice:\n  - first:\n    - text: A.\n    - {when: lat, text: B.}", 6, "did you mean late?"),
        (BASE + "advice:\n  - {when: late}", 4, "either `text` or `first`"),
        (BASE + "severity: eror", 3, "cannot be 'eror' (did you mean error?)"),
        (BASE + "severity: high", 3, "it is 'error', 'warning' or 'note'"),
        (BASE + "id: My_Rule", 3, "joined by dashes"),
        (BASE + "summary: {model} died", 3, "quote a text that begins with {"),
        (BASE + "severity: {when: late, level: note}", 3, "the last severity"),
        (BASE + "severity: []", 3, "should not be empty"),
        (BASE + "advise: x", 3, "unknown key 'advise' (did you mean advice?)"),
        (BASE + "fires:\n  log: x\n  budget: 1", 5, "did you mean run_budget?"),
        (BASE + "fires:\n  log: x\n  hermes_version: 0.20", 5, "put it in quotes"),
        ("when: hung", 1, "meaning is missing"),
        ("id: silent-hung\nseverity: note", 1, "did you mean silent-hang?"),
        ("- meaning: M.", 1, "holds one verdict"),
        (BASE + "\tcause: x", 3, "not valid YAML"),
    ],
)
def test_an_error_in_a_verdict_names_its_file_and_line(rules, text, line, said):
    message = error_in(rules("verdicts/mine.yaml", text))
    assert message.startswith(f"verdicts{os.sep}mine.yaml:{line}: ") and said in message


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (MESSAGE + "    pattern: Relay said {second}", 5, "did you mean seconds?"),
        (MESSAGE + "    pattern: Relay said (5", 5, "not a valid pattern"),
        (MESSAGE + "    pattern: Relay said (?<line>.)", 5, "unknown group 'line'"),
        (MESSAGE + "    pattern: '[Rr]elay'", 2, "marker is missing"),
        (MESSAGE + "    pattern: Proxy said", 4, "lacks the marker"),
        (SAID + "    set: {streaming: 'yes'}", 6, "true or false"),
        (SAID + "    set: {killr: x}", 6, "did you mean killer?"),
        (SAID + "    fields: [modle]", 6, "did you mean model?"),
        (SAID + "    shows: '{text}'", 6, "unknown field 'text'"),
        (SAID + SAID.removeprefix("messages:\n"), 6, "m is given twice"),
        (SAID.replace("noise", "kill"), 3, "names its killer"),
        (SAID.replace("noise", "version"), 5, "captures the release"),
        ("headers:\n  - {id: file, pattern: '{stamp} ', example: x}", 2, "must capture level, logger, session"),
        ("documents:\n  - {title: a, quoted_from: b, quoted_until: '('}", 2, "not a valid pattern"),
        (
            "documents:\n  - {title: a, quoted_from: b, quoted_until: c, then_reads_as: '{job} '}",
            2,
            "unknown field 'job'",
        ),
        ("loggers: '('", 1, "not a valid pattern"),
        ("wrappers:\n  - line: a'b", 2, "only letters"),
        ("wordings:\n  - {message: call.ok, pattern: x, since: soon}", 2, "not a Hermes release"),
        ("wordings:\n  - {message: call.ok, since: 0.20.0}", 2, "a pattern or a logger"),
    ],
)
def test_an_error_in_a_message_names_its_file_and_line(rules, text, line, said):
    message = error_in(rules("messages/mine.yaml", text))
    assert message.startswith(f"messages{os.sep}mine.yaml:{line}: ") and said in message


def test_an_error_in_a_floor_names_its_file_and_line(rules):
    assert re.match(
        r"hermes.f\.yaml:3: .*greater than 0", error_in(rules("hermes/f.yaml", "floors:\n 0.18.0:\n  a: -1"))
    )


def test_two_files_of_one_folder_cannot_share_an_id(rules):
    rules("verdicts/a.yaml", BASE)
    assert "a is also the id in a.yaml" in error_in(rules("verdicts/b.yaml", BASE + "id: a"))


@pytest.mark.parametrize(
    "condition",
    [
        "model IN (SELECT * FROM read_csv('{file}'))",
        "EXISTS (TABLE read_json('{file}'))",
        "\"'\" IN (SELECT * FROM read_csv('{file}')) OR \"'\" = ''",
        "model = 'a\\' OR model = ' IN (SELECT 1)'",
        "hung /* ' */ OR model IN (SELECT 1) /* ' */",
        "hung; DROP TABLE facts",
        "read_csv('{file}') IS NULL",
        "__import__('os') IS NULL",
        "lpad(model, 99999999999, 'a') = 'b'",
        "age_s > avg(age_s)",
        "1" + " + 1" * 100_000 + " > 0",
    ],
    ids=lambda condition: condition[:30],
)
def test_a_condition_cannot_read_a_file_or_reach_beyond_its_row(tmp_path, condition):
    (tmp_path / "private.csv").write_text("model\nprivate-content\n")
    fault = fault_in(condition.replace("{file}", str(tmp_path / "private.csv")))
    assert fault and not fault.startswith("not a valid") and "private-content" not in fault


def test_every_listed_function_and_ordinary_sql_is_allowed():
    condition = (
        "abs(age_s) + round(over_s, 1) / greatest(least(status, 2), 1) >= coalesce(nullif(length(model), 0), -1.5) "
        r"or starts_with(lower(model), 'select; from') OR ends_with(upper(model), 'it''s') OR regexp_like(model, '\d') "
        "OR status NOT IN (1, 2) AND model ILIKE 'a%' AND CASE WHEN hung THEN age_s ELSE 0 END BETWEEN 1 AND 2"
    )
    assert fault_in(condition) is None
    assert all(f"{name}(" in condition for name in FUNCTIONS)


def test_yaml_cannot_run_code(rules, tmp_path):
    text = f"meaning: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']"
    assert "mine.yaml:1: not valid YAML" in error_in(rules("verdicts/mine.yaml", text))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("kind", ["verdicts", "messages", "hermes"])
@pytest.mark.parametrize(
    "text",
    [BOMB, "a: &a [*a]", "[" * 100 + "]" * 100, f"a: &a {'x' * 200_000}\nsummary: [{'*a, ' * 20_000}]"],
    ids=["aliases", "cycle", "depth", "long text"],
)
def test_yaml_cannot_exhaust_memory(rules, kind, text):
    assert "mine.yaml: expands to over" in error_in(rules(f"{kind}/mine.yaml", text))


@pytest.mark.parametrize("text", [b"\x00\x01", b"a: 2027-13-45", b"a: !!bool maybe", b"#" * 2_000_000, b"? [a]\n: b"])
def test_a_file_that_is_no_rule_gets_a_clear_error(rules, text):
    assert error_in(rules("verdicts/mine.yaml", text)).startswith(f"verdicts{os.sep}mine.yaml")


def test_a_message_of_any_kind_that_captures_nothing_breaks_no_analysis(rules, tmp_path):
    message = "  - {id: KIND, event: KIND, pattern: Relay KIND now, example: Relay KIND now, set: {killer: x}}\n"
    messages = "".join(message.replace("KIND", kind) for kind in Kind if kind != Kind.VERSION)
    folder = rules("messages/all.yaml", f"messages:\n{messages}")
    for number, header in enumerate(("", "2027-01-02 02:05:00,000 INFO [s1] agent.x: ")):
        log = tmp_path / f"{number}.log"
        log.write_text("".join(f"{header}Relay {kind} now\n" for kind in (*Kind, *reversed(Kind))))
        assert killtrace.analyze(log, rules=[folder]).kills
