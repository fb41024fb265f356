"""A secret planted in every field that can hold one reaches no output, and input text stays text."""

import json
import re
import shutil
import sqlite3

import pytest
from logbook import CRON, ONE, Log

from killtrace.privacy import public_text

VIEWS = [
    *(["analyze", "--format", name] for name in ("text", "json", "markdown", "html")),
    *(["check", "--format", name] for name in ("text", "json", "junit", "sarif", "github")),
    *([name, "--format", form] for name in ("explain", "timeline", "tune") for form in ("text", "json")),
    ["watch", "--once"],
]
CONFIG = """\
model: {default: acme-1, provider: custom, base_url: "https://me:SECRET01@llm.example.test/v1?api_key=SECRET02"}
providers:
  custom:
    api_key: SECRET03
    extra_headers: {Authorization: Bearer SECRET04}
    stale_timeout_seconds: 180  # SECRET05
    timeout: SECRET06
  relay: {base_url: "https://SECRET07@relay.example.test", api_key: SECRET08, stale_timeout_seconds: 5}
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, samples):
    home = tmp_path_factory.mktemp("planted")
    log = Log(home / "logs").turn(0, msg="'SECRET10 my prompt'").request(0.1).kill(180.1)
    log.drop(180.2, 180.1, "RemoteProtocolError error=peer closed connection SECRET11")
    log.error(190, "AuthenticationError", "HTTP 401: Incorrect key SECRET12 model=SECRET13 provider=SECRET14")
    log.line(191, "Non-retryable client error: Error code: 401 - {'key': 'SECRET15'}", ONE, "ERROR")
    log.line(200, "inbound message: platform=telegram user=SECRET16 chat=SECRET17 msg='SECRET18'", logger="gateway.run")
    log.line(300, "Running job 'SECRET19 tell my doctor' (ID: 6f1eecf637a3)", logger="cron.scheduler")
    log.turn(300, CRON, "cron", "'SECRET20'").answer(304, 4, CRON)
    log.line(305, "Tool terminal returned error (0.5s): SECRET21", CRON, "WARNING")
    idle = "Job 'SECRET19 tell my doctor' idle for 604s (inactivity limit 600s) | last_activity=waiting for SECRET22"
    log.line(909, idle, level="ERROR", logger="cron.scheduler")
    idle = "Agent idle for 903s (timeout 900s) in session agent:main:telegram:dm:SECRET23 | last_activity=SECRET24"
    log.line(1000, idle, level="ERROR", logger="gateway.run")
    log.line(1100, "Title generation failed: Request timed out. SECRET25", level="WARNING")
    log.line(1200, "API call failed after 3 retries. SECRET26 model=SECRET27 | provider=custom model=acme-1", ONE)
    log.line(1300, "Provider watchdog tripped for SECRET28", level="WARNING")
    log.line(1400, "Retrying API call in 2s (attempt 1/3) error=HTTP 400: model: SECRET29", "20270105_140000_cccccc")
    log.line(1500, "Stream drop on attempt 2/3 — retrying. error_type=ReadError error=provider=SECRET35 elapsed=9s")
    log.folder.mkdir()
    log.write().write_text(log.text.replace("https://", "https://me:SECRET30@"), encoding="utf-8")
    (home / "config.yaml").write_text(CONFIG)
    (home / ".env").write_text(
        "OPENAI_API_KEY=SECRET31\nHERMES_API_TIMEOUT=900\nSECRET32 stray\nHERMES_TOKEN=SECRET33\n"
    )
    (home / "cron").mkdir()
    job = {"id": "6f1eecf637a3", "name": "SECRET19 tell my doctor", "prompt": "SECRET34", "model": "acme-2"}
    (home / "cron/jobs.json").write_text(json.dumps({"jobs": [job]}))
    with sqlite3.connect(home / "state.db") as database:
        database.execute("CREATE TABLE sessions (id, started_at, billing_base_url, last_activity_description)")
        database.execute("INSERT INTO sessions VALUES (?, 1799157600, 'https://SECRET36@h.test', 'SECRET37')", [ONE])
    database.close()
    trace = (samples / "trace.jsonl").read_text(encoding="utf-8")
    (home / "trace.jsonl").write_text(trace.replace("peer closed", "SECRET38 peer closed"), encoding="utf-8")
    return home


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_no_secret_in_any_view(cli, home, view):
    result = cli(view[0], home, *view[1:])
    assert result.exit_code in (0, 1)
    assert result.stdout
    assert re.findall(r"SECRET\d+|doctor", result.output) == []


def test_no_secret_in_an_export(cli, home, tmp_path):
    assert cli("export", home, "--format", "csv", "-o", tmp_path).exit_code == 0
    written = "".join(path.read_text(encoding="utf-8") for path in tmp_path.iterdir())
    assert "acme-1" in written
    assert re.findall(r"SECRET\d+|doctor", written) == []


def test_raw_shows_the_lines_themselves(cli, home):
    assert "SECRET12" in cli(home, "--raw", "--format", "json").stdout


def test_a_value_from_env_is_masked_even_inside_a_checked_field(cli, tmp_path):
    (tmp_path / "logs").mkdir()
    Log(tmp_path / "logs", model="tenant-8f3a9c21d7e4/acme-1").killed_turn(0).write()
    (tmp_path / ".env").write_text("RELAY_TOKEN=tenant-8f3a9c21d7e4\n")
    output = cli(tmp_path).stdout
    assert "[secret]/acme-1" in output
    assert "8f3a9c21d7e4" not in output


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_escapes_and_markup_stay_text(cli, tmp_path, form):
    hostile = "HTTP 500: \x1b]0;owned\x07\x9b2J [/reset] [bold]x\u202e ``` ##[error]x"
    Log(tmp_path).turn(0).error(1, "InternalServerError", hostile).write()
    output = cli(tmp_path, "--raw", "--format", form).stdout
    assert "[/reset]" in output
    assert not re.search("[\x1b\x07\x9b\u202e]|##\\[", output)


def test_markdown_masks_where_the_files_were(cli, samples, tmp_path):
    for name in ("healthy", "stale-during-reasoning"):
        shutil.copytree(samples / name, tmp_path / "alice" / name)
    output = cli(*(tmp_path / "alice").iterdir(), "--format", "markdown").stdout
    assert "logs/agent.log:67" in output
    assert "alice" not in output


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("at https://gpu.acme.corp:8000/v1", "at https://[host]/v1"),
        ("custom:gpu.acme.internal and 10.1.2.3", "custom:[host] and [host]"),
        (r"C:\Users\Alice Smith\hermes\logs\agent.log:7", r"…/logs\agent.log:7"),
        ("model=/home/alice/models/qwen.gguf", "model=…/qwen.gguf"),
        ("minimax/minimax-m2.7 in logs/agent.log:3, Hermes 0.21.5", None),
        ("providers.custom.models.acme-1.stale_timeout_seconds", None),
    ],
)
def test_public_text(text, public):
    assert public_text(text) == (public or text)
