from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def stored():
    """A rule of each kind as a user saved it. Later releases must keep opening these files: never edit them."""
    return Path(__file__).parent / "fixtures/format-1"


@pytest.fixture
def rules(tmp_path):
    """Writes one rule file, and returns the folder to give to --rules."""

    def write(name, text):
        path = tmp_path / "rules" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "rules"

    return write
