import compileall
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from killtrace.api import recorder
from killtrace.cli import main

CONFIG = "# mine\nplugins:\n  enabled: [killtrace]\n"


def run(*arguments):
    return CliRunner().invoke(main, ["recorder", *map(str, arguments)])


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_install_says_how_to_enable_and_leaves_the_config_alone(tmp_path):
    result = run("install", tmp_path)
    assert result.exit_code == 0
    assert "hermes plugins enable killtrace" in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["plugins"]


def test_the_installed_copy_needs_only_the_standard_library(tmp_path):
    folder = recorder.install(tmp_path).plugin_folder
    renamed = folder.rename(tmp_path / "copy_of_plugin")
    modules = ", ".join(f"copy_of_plugin.{file.stem}" for file in renamed.glob("*.py"))
    assert subprocess.run([sys.executable, "-S", "-c", f"import {modules}"], cwd=tmp_path).returncode == 0


def test_uninstall_removes_only_what_was_installed(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    for name in ("plugins/other/plugin.yaml", "plugins/killtrace/notes.txt", "logs/killtrace/recording-1.jsonl"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("mine")
    before = tree(tmp_path)
    folder = recorder.install(tmp_path).plugin_folder
    compileall.compile_dir(folder, quiet=1)
    with (folder / recorder.RECEIPT).open("a") as receipt:
        receipt.write("../../config.yaml\n")

    result = run("uninstall", tmp_path)
    assert (result.exit_code, tree(tmp_path)) == (0, before)
    assert "plugins.enabled" in result.stdout


def test_uninstall_leaves_no_folder_and_can_be_repeated(tmp_path):
    folder = recorder.install(tmp_path).plugin_folder
    assert folder / "plugin.yaml" in recorder.uninstall(tmp_path)
    assert not folder.exists()
    assert run("uninstall", tmp_path).stdout == "The recorder is not installed.\n"


def test_another_plugin_of_that_name_is_never_touched(tmp_path):
    (tmp_path / "plugins/killtrace").mkdir(parents=True)
    (tmp_path / "plugins/killtrace/__init__.py").write_text("mine")
    assert (run("install", tmp_path).exit_code, run("uninstall", tmp_path).exit_code) == (2, 0)
    assert tree(tmp_path) == {"plugins/killtrace/__init__.py": b"mine"}


def test_install_replaces_an_older_copy(tmp_path):
    folder = recorder.install(tmp_path).plugin_folder
    (folder / "retired.py").touch()
    with (folder / recorder.RECEIPT).open("a") as receipt:
        receipt.write("retired.py\n")
    assert "Update it" in run("status", tmp_path).stdout
    assert recorder.install(tmp_path).up_to_date
    assert not (folder / "retired.py").exists()


@pytest.mark.parametrize(
    ("config", "enabled"),
    [
        (CONFIG, True),
        (CONFIG + "  disabled: [killtrace]\n", False),
        ("plugins: {enabled: killtrace}", False),
        ("plugins: [killtrace]", False),
        ("plugins: [", False),
        ("", False),
    ],
)
def test_enabled(tmp_path, config, enabled):
    (tmp_path / "config.yaml").write_text(config)
    assert recorder.status(tmp_path).enabled is enabled


def test_status_of_the_users_own_home(hermes, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(hermes.home))
    (hermes.home / "config.yaml").write_text(CONFIG)
    assert "killtrace recorder install" in run("status").stdout
    run("install")
    assert "last event  none" in run("status").stdout

    hermes.start_call()
    status = json.loads(run("status", "--format", "json").stdout)
    assert (status["installed"], status["enabled"], status["recordings"]) == (True, True, 1)
    assert status["recorded_bytes"] == len(hermes.text())
    assert status["last_event_at"][:10] in run("status").stdout


@pytest.mark.parametrize("action", ["install", "uninstall", "status"])
def test_a_missing_home_is_a_usage_error(tmp_path, action):
    result = run(action, tmp_path / "nowhere")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "is not a folder" in result.stderr


def test_a_home_that_cannot_be_written_is_reported(tmp_path):
    (tmp_path / "plugins").touch()
    result = run("install", tmp_path)
    assert result.exit_code == 2
    assert "plugins" in result.stderr
