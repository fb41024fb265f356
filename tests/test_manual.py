"""The manual shows real output, and start-up stays light."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from killtrace.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.mark.parametrize("page", ["README.md", "docs/incident.md"])
def test_the_output_shown_is_real(cli, monkeypatch, page):
    command, shown = re.search(r"\$ killtrace (.*)\n((?s:.*?))\n…\n", (ROOT / page).read_text("utf-8")).groups()
    monkeypatch.chdir(ROOT)
    assert cli(*shlex.split(command), env={"COLUMNS": "110"}).stdout.startswith(shown)


def test_ci_runs_the_readmes_test_command():
    command = re.search(r"# Test\n(.*)", (ROOT / "README.md").read_text("utf-8"))[1]
    assert command in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_loads_no_heavy_library(command):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "killtrace", command, "--help"], capture_output=True
    )
    assert b"Examples:" in run.stdout
    assert not re.search(rb"\| +(polars|pydantic|rich)\r?\n", run.stderr)
