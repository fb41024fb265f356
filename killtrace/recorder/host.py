"""What the recorder asks of the Hermes that it runs in."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from . import allowed, pulse


def home() -> Path:
    return Path(import_module("hermes_constants").get_hermes_home())


def settings(agent: object) -> dict[str, Any]:
    """The fields of a `process` event. Hermes's own loader has merged the config and expanded its variables."""
    config = import_module("hermes_cli.config")
    return {
        "release": allowed.name(import_module("hermes_cli").__version__),
        "run_budget_s": allowed.number(getattr(agent, "run_budget_seconds", None)),
        "config": allowed.config(config.load_config_readonly(), config.DEFAULT_CONFIG),
        "env": allowed.variables(os.environ),
        "pulse_s": pulse.GAPS_S[-1],
    }
