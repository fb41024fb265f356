import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from killtrace.cli import main

# Seeded and untimed, so that a run is the same on any machine.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Case:
    """A labelled incident of tests/data/cases."""

    input: Path
    expected: dict

    @property
    def hints(self):
        """As keyword arguments of the Python API."""
        names = {"hermes_version": "hermes_version", "run_budget": "run_budget_s", "now": "now"}
        return {name: self.expected[key] for name, key in names.items() if self.expected.get(key) is not None}

    @property
    def flags(self):
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.hints.items()]


CASES = {
    label.parent.name: Case(label.parent / "input", json.loads(label.read_text(encoding="utf-8")))
    for label in sorted((ROOT / "tests/data/cases").glob("*/*/expected.json"))
}


@pytest.fixture(params=CASES)
def case(request):
    """Each labelled incident in turn."""
    return CASES[request.param]


@pytest.fixture(scope="session")
def cases():
    return CASES


@pytest.fixture(scope="session")
def samples():
    return ROOT / "sample_logs"


@pytest.fixture(scope="session")
def cli():
    """Runs the command line in this process. An unexpected exception fails the test."""
    return lambda *args, **options: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)


@pytest.fixture(autouse=True, scope="session")
def no_home_of_our_own(tmp_path_factory):
    """No test may see the Hermes home or the variables of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("HERMES_", "GITHUB_"))]:
            patch.delenv(name)
        patch.setenv("HERMES_HOME", str(tmp_path_factory.mktemp("no-home") / ".hermes"))
        yield
