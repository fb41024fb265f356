import logging
import sys

import pytest
from stand_in_hermes import StandInHermes

from killtrace.recorder import allowed, messages


@pytest.fixture
def hermes(tmp_path, monkeypatch):
    """A stand-in for Hermes that has loaded the plugin."""
    for variable in allowed.VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    # A busy machine must not make a line late for the assertion that follows it.
    monkeypatch.setattr("killtrace.recorder.journal.MAX_WAIT_S", 30)
    # Nor may it slip a `waiting` between the events that a test expects.
    monkeypatch.setattr("killtrace.recorder.pulse.GAPS_S", (3600.0,))
    monkeypatch.setattr("killtrace.recorder.taps.at_exit", lambda callback: None)
    host = StandInHermes(tmp_path)
    for name, module in host.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    host.load_plugin()
    yield host
    for logger, methods in messages.SOURCES.items():
        for method in methods:
            delattr(logging.getLogger(logger), method)
