import json
import os

import pytest

from killtrace.errors import InputError
from killtrace.home import open_home, own_home, profiles, read_settings, settings_from_text
from killtrace.timeouts import Release, Request, Resolver

CONFIG = (
    "model: {default: llama3, provider: openrouter}\nproviders:\n  openrouter:\n    stale_timeout_seconds: ${WAIT}\n"
)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 50))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def opened(folder, files, own=False):
    return open_home(write(folder, files), own=own)


def stream_stale(home, **request):
    resolver = Resolver(home.settings, home.release or home.behaviour.releases[-1], home.behaviour)
    return resolver.layer(Request(**request), "stream-stale").seconds


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_windows_saves_them(tmp_path, encoding, newline):
    files = {"config.yaml": CONFIG, ".env": "# mine\nexport WAIT='700' # slow\n"}
    home = opened(tmp_path, {name: text.replace("\n", newline).encode(encoding) for name, text in files.items()})
    assert (stream_stale(home), home.problems) == (700, [])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.yaml", "a: 1\napi_key: sk-SECRET: x", "line 2"),
        ("config.yaml", "api_key: !sk-SECRET x", "line 1"),
        ("config.yaml", "api_key: !!int sk-SECRET", "malformed"),
        ("config.yaml", "- a list", "not a mapping"),
        ("config.yaml", "a: \x00", "control characters"),
        ("config.yaml", BOMB, "expands"),
        ("config.yaml", "model:\n  default:\xa0x\n  provider: y\n", "non-breaking space"),
        ("config.yaml", "a: &a [*a]", "expands"),
        ("config.yaml", "[" * 500 + "]" * 500, "expands"),
        ("config.yaml/inside", "", "not a regular file"),
        (".env/inside", "", "not a regular file"),
        ("config.yaml", f"a: &a {'x' * 10**5}\nb: [{'*a, ' * 200}]", "expands"),
        ("cron/jobs.json", '{"jobs": [', "not valid JSON"),
        ("cron/jobs.json", '{"jobs": 3}', "no list"),
        ("state.db", "x" * 5000, "not a database"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_named_with_its_cause_and_no_secret(tmp_path, name, content, cause):
    home = opened(tmp_path, {name: content})
    ((file, said),) = home.problems
    assert name.startswith(file)
    assert cause in said
    assert "SECRET" not in said
    assert not home.settings.known


def test_a_rejected_config_gives_way_to_the_last_good_copy(tmp_path):
    files = {"config.yaml": "a: 1\na: 2", "backups/config/config.yaml.good.20270101-000000": CONFIG, ".env": "WAIT=700"}
    assert stream_stale(opened(tmp_path, files)) == 700


def test_the_shell_and_managed_files_count_only_for_the_own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_STREAM_STALE_TIMEOUT", "500")
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(tmp_path / "managed"))
    assert [stream_stale(opened(tmp_path, {}, own)) for own in (False, True)] == [180, 500]
    assert stream_stale(opened(tmp_path, {".env": "HERMES_STREAM_STALE_TIMEOUT=600"}, own=True)) == 600
    assert stream_stale(opened(tmp_path, {"managed/.env": "HERMES_STREAM_STALE_TIMEOUT=700"}, own=True)) == 700


def test_the_own_home_follows_the_active_profile(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    write(tmp_path, {"profiles/work/config.yaml": "", "profiles/play/config.yaml": ""})
    assert own_home() == tmp_path
    write(tmp_path, {"active_profile": "work\n"})
    assert own_home() == tmp_path / "profiles/work"
    monkeypatch.setenv("HERMES_HOME", os.fspath(profiles(tmp_path)[0]))
    assert own_home() == tmp_path / "profiles/play"


@pytest.mark.parametrize(
    ("files", "release", "exact"),
    [
        ({"gateway_state.json": '{"code_version": "0.21.5.post1"}'}, "0.21.5", True),
        ({"hermes-agent/hermes_cli/__init__.py": 'raise SystemExit\n__version__ = "0.19.0"'}, "0.19.0", True),
        ({"hermes-agent/install-stamp.json": '{"baseVersion": "0.23.1"}'}, "0.23.1", True),
        ({"hermes-agent/venv/lib/python3.11/site-packages/hermes_agent-0.18.2.dist-info/METADATA": ""}, "0.18.2", True),
        ({".update_check": '{"ver": "0.19.0"}', "config.yaml": "_config_version: 33"}, "0.19.0", False),
        ({".update_check": '{"ver": "0.19.0"}', "config.yaml": "_config_version: 45"}, "0.21.3", False),
    ],
)
def test_the_release_comes_from_the_best_evidence(tmp_path, files, release, exact):
    home = opened(tmp_path, files)
    assert (home.release, home.release_exact) == (Release.parse(release), exact)


@pytest.mark.parametrize("table", ['(("thinker", 777),)', '{777: ("thinker",)}'])
def test_an_installed_floor_table_is_parsed_and_not_run(tmp_path, table):
    source = f"raise SystemExit\n_REASONING_STALE_TIMEOUT_FLOORS: object = {table}"
    files = {"install-stamp.json": '{"baseVersion": "0.23.0"}', "agent/reasoning_timeouts.py": source}
    write(tmp_path / "hermes-agent", files)
    assert stream_stale(open_home(tmp_path, own=False), model="thinker-2") == 777
    assert stream_stale(open_home(tmp_path, own=False, hermes_version="0.21.5"), model="thinker-2") == 180


def test_jobs_keep_no_prompt(tmp_path):
    jobs = [
        {"id": "a1", "name": "Read my diary", "prompt": "Read my diary aloud"},
        {"id": "b2", "name": "sync", "model": 3},
    ]
    home = opened(tmp_path, {"cron/jobs.json": json.dumps({"jobs": jobs})})
    assert [job.label for job in home.jobs.values()] == ["a1", "sync"]
    assert "aloud" not in repr(home)


def test_secrets_are_keys_and_credentials_but_not_timeouts_or_plain_words(tmp_path):
    config = (
        "model: {default: long-model-name, api_key: abcd1, max_tokens: 4096, base_url: 'http://u:hunter2@h/?k=tok3n'}"
    )
    env = "CHAT=123456789\nHERMES_API_TIMEOUT=10000000\nTERMINAL_ENV=local\nLLM_MODEL=long-model-name"
    assert opened(tmp_path, {"config.yaml": config, ".env": env}).secrets == {"abcd1", "hunter2", "tok3n", "123456789"}


def test_placeholder_keys_and_api_versions_are_no_secrets(tmp_path):
    config = """
model: {api_key: ollama, base_url: "https://user:pass@h/?api-version=2027-01-02"}
providers: {a: {api_key: local}, b: {api_key: lm-studio}}
"""
    assert opened(tmp_path, {"config.yaml": config}).secrets == set()


def test_an_endless_number_is_only_text(tmp_path):
    home = opened(tmp_path, {"config.yaml": f"model: {{default: 0x{'f' * 5000}}}"})
    assert (home.problems, home.secrets) == ([], set())


def test_named_and_pasted_configs(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_settings(tmp_path / "missing.yaml", None)
    assert (
        settings_from_text("\n" * 18 + f"```yaml\n{CONFIG}```", "issue.md").config.lines["providers", "openrouter"]
        == 22
    )
    assert not settings_from_text("```\nmodel: o3\nos: Linux\n```", "issue.md").known
