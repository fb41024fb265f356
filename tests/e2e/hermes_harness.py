"""Runs a real Hermes against the scripted provider, with no network but loopback.

By hand, leaving the home in FOLDER/home:

    python tests/e2e/hermes_harness.py cron-hang FOLDER
    python tests/e2e/hermes_harness.py cron-hang FOLDER --env HERMES_CRON_TIMEOUT=600
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
import venv
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from itertools import takewhile
from pathlib import Path

import dotenv
import scripted_provider
import yaml

from killtrace.api import recorder

RELEASE = "0.19.0"
PROMPT = "Check the status of our services"
API_KEY = "sk-made-up-key-0000000000"
UNSHARE = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--net"]
# Not UTC, so that confusing the log's clock with epoch time shows.
TZ, LOG_ZONE = "CET-1", timezone(timedelta(hours=1))


@dataclass(frozen=True)
class Scenario:
    surface: str
    script: list
    stale_s: float | None = None
    env: dict = field(default_factory=dict)
    # For a run that would never end: it is killed once the recording holds this event twice.
    abandon_at: str | None = None
    prompt: str = PROMPT


# A slow answer comes midway between one kill and the next, so a busy machine can be 3 s late either way.
STALE_S, SLOW_S = 6, 9
SCENARIOS = {
    "healthy": Scenario("chat", [[0.2], [0.2]], stale_s=30),
    "stale-retry": Scenario("chat", [[SLOW_S, 0.2]], stale_s=STALE_S),
    "breaker": Scenario("chat", [[SLOW_S]], stale_s=STALE_S, env={"HERMES_STREAM_STALE_GIVEUP": "3"}),
    "cron-hang": Scenario("cron", [[0.2], [None, 0.2]], env={"HERMES_CRON_TIMEOUT": "16"}),
    "cron-killed": Scenario("cron", [[0.2], [None]], stale_s=STALE_S, abandon_at="waiting"),
    "oneshot-healthy": Scenario("oneshot", [[0.2], [0.2]], stale_s=30),
    "oneshot-stale-retry": Scenario("oneshot", [[SLOW_S, 0.2]], stale_s=STALE_S),
    "oneshot-breaker": Scenario("oneshot", [[SLOW_S]], stale_s=STALE_S, env={"HERMES_STREAM_STALE_GIVEUP": "3"}),
    "oneshot-hang": Scenario("oneshot", [[0.2], [None, 0.2]], stale_s=STALE_S, abandon_at="kill"),
}


def official_hermes():
    """The `hermes` command of a cached environment of its own."""
    folder = Path.home() / ".cache" / "killtrace" / f"hermes-{RELEASE}-{sys.implementation.cache_tag}"
    ready = folder / "ready"
    if not ready.exists():
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run(
            [folder / "bin" / "python", "-m", "pip", "install", "-q", f"hermes-agent=={RELEASE}"], check=True
        )
        ready.touch()
    return folder / "bin" / "hermes"


def merged(settings, change):
    """As a fix is applied: mappings merge, and null removes a key."""
    result = dict(settings)
    for key, value in change.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key, {}), value) if isinstance(value, dict) else value
    return result


def json_lines(*files):
    """Only whole lines: a file may be read while it is written."""
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


class Sandbox:
    """A scratch home with the recorder enabled, and the runs of one scenario in it."""

    def __init__(self, hermes, scenario, folder):
        self.hermes, self.scenario, self.folder = hermes, scenario, folder
        self.home = folder / "home"
        self.recordings = self.home / "logs" / "killtrace"
        self.terminal, self.journal = folder / "terminal.txt", folder / "provider.jsonl"
        self.home.mkdir(parents=True)
        (self.home / "config.yaml").write_text("{}")
        (self.home / ".env").touch()
        config = {
            "model": {
                "default": "acme-large",
                "provider": "custom",
                "base_url": f"http://127.0.0.1:{scripted_provider.PORT}/v1",
                "api_key": API_KEY,
                "context_length": 128000,
            },
            "platform_toolsets": {"cli": ["session_search"], "cron": ["session_search"]},
            "tools": {"tool_search": {"enabled": "off"}},
            "plugins": {"enabled": ["killtrace"]},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        }
        if scenario.stale_s:
            config["providers"] = {"custom": {"stale_timeout_seconds": scenario.stale_s}}
        self.apply(config, scenario.env)
        recorder.install(self.home)

    def apply(self, config, env):
        config_file, env_file = self.home / "config.yaml", self.home / ".env"
        config_file.write_text(yaml.safe_dump(merged(yaml.safe_load(config_file.read_text()), config)))
        variables = merged(dotenv.dotenv_values(env_file), env)
        env_file.write_text("".join(f"{name}={value}\n" for name, value in variables.items()))

    def run(self, *, abandon=True, limit_s=180):
        """Run one turn. Returns the moment at which it was over, on the log's clock."""
        prompt = self.scenario.prompt
        if self.scenario.surface == "cron":
            self._hermes(["cron", "create", "every 1d", prompt, "--name", "nightly-status"], limit_s)
            arguments = ["cron", "run", re.search(r"Created job: (\w+)", self.terminal.read_text())[1]]
        else:
            arguments = ["-z", prompt] if self.scenario.surface == "oneshot" else ["chat", "-q", prompt]
        self._hermes(arguments, limit_s, lambda: abandon and self._is_stuck())
        return datetime.now(LOG_ZONE).replace(tzinfo=None).isoformat(timespec="milliseconds")

    def events(self):
        return json_lines(*sorted(self.recordings.glob("*.jsonl")))

    def requests(self):
        """What the provider received in the latest run."""
        return json_lines(self.journal)

    def _is_stuck(self):
        if self.scenario.abandon_at:
            since_request = takewhile(lambda event: event["event"] != "request", reversed(self.events()))
            return sum(event["event"] == self.scenario.abandon_at for event in since_request) >= 2
        # The job has failed, but the process waits for the request that it could not abort.
        return any("(FAILED)" in report.read_text() for report in self.home.glob("cron/output/*/*.md"))

    def _hermes(self, arguments, limit_s, should_stop=lambda: False):
        self.journal.write_text("")
        provider = [sys.executable, scripted_provider.__file__, json.dumps(self.scenario.script), self.journal]
        env = {"PATH": os.defpath, "HOME": str(self.folder), "HERMES_HOME": str(self.home), "TZ": TZ, "LANG": "C.UTF-8"}
        deadline = time.monotonic() + limit_s
        with self.terminal.open("w") as terminal:
            process = subprocess.Popen(
                [*UNSHARE, *provider, self.hermes, *arguments],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=terminal,
                stderr=terminal,
                start_new_session=True,
            )
        try:
            while process.poll() is None and not should_stop():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"Hermes was still running after {limit_s} s:\n{self.terminal.read_text()}")
                time.sleep(0.2)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hermes", type=Path, help=f"another hermes command than the official {RELEASE}")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="add to the home's .env")
    options = parser.parse_args()
    hermes = options.hermes.absolute() if options.hermes else official_hermes()
    sandbox = Sandbox(hermes, SCENARIOS[options.scenario], options.folder.absolute())
    sandbox.apply({}, dict(setting.split("=", 1) for setting in options.env))
    print(f"home: {sandbox.home}", flush=True)
    print(f"now:  {sandbox.run(limit_s=float('inf'))}")


if __name__ == "__main__":
    main()
