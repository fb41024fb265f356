"""The values in a home's settings that no report may show."""

from __future__ import annotations

import re

from killtrace.timeouts import Settings, load_behaviour
from killtrace.timeouts.reader import harmless
from killtrace.timeouts.settings import dotted, leaves

_SECRET_NAME = re.compile(r"key(?!_env|word)|token(?!s)|secret|passw|credential|authoriz|cookie|headers", re.IGNORECASE)
_IN_URL = re.compile(r"://([^/@:\s]+)(?::([^/\s]*))?@|[?&][\w-]+=([^&#\s]+)")
# Masking a shorter value, such as `local` or `true`, would blank ordinary words.
_SHORTEST, _SHORTEST_UNDER_SECRET_NAME = 8, 4


def secrets_of(settings: Settings) -> frozenset[str]:
    """The values of .env but for its timeouts, and the config's keys, tokens and URL credentials."""
    behaviour = load_behaviour()
    secrets: set[str] = set()
    public = set(behaviour.data.providers)
    for part in filter(None, (settings, settings.managed)):
        config = [leaf for document in (part.config, part.last_good) if document for leaf in leaves(document.values)]
        public |= {str(value) for path, value in config if path[0] == "model" and path[-1] in ("model", "default")}
        for path, value in (*config, *leaves(part.env.values)):
            if not (value and isinstance(value, str)):
                continue
            name, text = dotted(path), str(value).strip()
            if name in behaviour.data.settings and harmless(text) is not None:
                continue
            secrets |= {
                found for match in _IN_URL.findall(text) for found in match if len(found) >= _SHORTEST_UNDER_SECRET_NAME
            }
            if _SECRET_NAME.search(dotted(path[-2:])):
                secrets |= {text} if len(text) >= _SHORTEST_UNDER_SECRET_NAME and harmless(text) is None else set()
            if name in part.env.values and len(text) >= _SHORTEST:
                secrets.add(text)
    return frozenset(secrets - public)
