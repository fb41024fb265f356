"""Finds and reads a Hermes home, changing nothing in it. Databases are read through `killtrace.home.database`."""

from killtrace.home.config import read_settings, settings_from_text
from killtrace.home.jobs import Job
from killtrace.home.locate import is_home, is_own, own_home, profiles
from killtrace.home.opening import Home, open_home
from killtrace.home.secrets import secrets_of

__all__ = [
    "Home",
    "Job",
    "is_home",
    "is_own",
    "open_home",
    "own_home",
    "profiles",
    "read_settings",
    "secrets_of",
    "settings_from_text",
]
