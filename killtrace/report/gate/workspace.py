"""Paths as a CI service wants them."""

from __future__ import annotations

import os
from pathlib import Path


def in_workspace(file: str, workspace: Path) -> Path:
    """Relative to the checkout, or absolute if it lies outside."""
    path, root = Path(os.path.realpath(file)), Path(os.path.realpath(workspace))
    return path.relative_to(root) if path.is_relative_to(root) else path
