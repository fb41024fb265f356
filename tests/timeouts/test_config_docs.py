"""The pages on timeouts show real output: each is run on the files that it gives."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
FILE = re.compile(r"```\w+\n# (\S+/\S+)\n(.*?)```", re.DOTALL)
SESSION = re.compile(r"```console\n\$ killtrace ([^\n]*)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize("name", ["config.md", "adding-a-release.md"])
def test_the_output_on_a_page_is_what_explain_prints(name, cli, samples, tmp_path, monkeypatch):
    page = (DOCS / name).read_text(encoding="utf-8")
    shutil.copytree(samples, tmp_path / samples.name)
    for file, text in FILE.findall(page):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text(text)
    monkeypatch.chdir(tmp_path)
    sessions = SESSION.findall(page)
    assert sessions
    for arguments, output in sessions:
        assert cli(*shlex.split(arguments), env={"COLUMNS": "80"}).stdout == output
