"""What people get wrong when they type the command."""

import os
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def home(tmp_path, samples):
    return shutil.copytree(samples / "stale-during-reasoning", tmp_path / "home")


@pytest.mark.parametrize("command", ["analyze", "timeline", "tune", "check"])
@pytest.mark.parametrize("name", ["logs/agent.log", "config.yaml", ".env", "state.db"])
def test_a_report_never_overwrites_an_input(cli, home, command, name):
    before = (home / name).read_bytes()
    assert cli(command, home, "-o", home / name).exit_code == 2
    assert (home / name).read_bytes() == before


def test_nor_a_paste_that_was_given_or_found(cli, home):
    paste = shutil.copy(home / "logs/agent.log", home.parent / "paste.txt")
    assert "would overwrite" in cli(home.parent, "-o", paste).stderr
    assert "would overwrite" in cli(paste, "-o", paste).stderr


@pytest.mark.parametrize(("name", "start"), [("r.html", "<!doctype"), ("r.json", "{"), ("r.md", "##"), ("r", "hermes")])
def test_the_suffix_chooses_the_format_and_an_old_report_is_replaced(cli, home, name, start):
    report = home.parent / name
    report.write_text("old")
    cli(home, "-o", report)
    assert report.read_text(encoding="utf-8").lower().startswith(start)


@pytest.mark.skipif(os.name != "posix", reason="on Windows a pipe needs the dash")
@pytest.mark.parametrize(("piped", "said"), [("logs/agent.log", b"error[stale"), (None, b"No call was killed")])
def test_a_pipe_is_read_without_the_dash(home, samples, piped, said):
    result = subprocess.run(
        [sys.executable, "-m", "killtrace"],
        input=(home / piped).read_bytes() if piped else b"",
        env={**os.environ, "HERMES_HOME": str(samples / "healthy")},
        capture_output=True,
    )
    assert said in result.stdout


@pytest.mark.parametrize(("typed", "meant"), [("timline", "timeline"), ("explian", "explain"), ("help", "--help")])
def test_a_misspelt_command(cli, home, typed, meant):
    result = cli(typed, home)
    assert result.exit_code == 2
    assert f"Did you mean '{meant}'" in result.stderr


def test_a_filter_that_matches_nothing_says_so_first(cli, samples):
    lines = cli(samples / "cron-second-call-hang", "--job", "nope").stdout.splitlines()
    assert lines[2] == "No turn matches the filters."
    assert any("286fd6737ba4" in line for line in lines)


def test_a_log_given_to_explain(cli, home):
    assert "this is a log" in cli("explain", home / "logs/agent.log").stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [("ti", "plain,timeline"), ("--fo", "plain,--format"), ("x --fo", "plain,--format"), ("s", "file,s")],
)
def test_completion(cli, words, offered):
    env = {
        "_KILLTRACE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"killtrace {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert cli(env=env, prog_name="killtrace").stdout.split() == [offered]
