import pytest


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """Each test runs at the root of an empty repository, so that it finds no policy or baseline but its own."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
