"""The values in a home's settings that no report may show."""

from __future__ import annotations

import re
from collections.abc import Iterator

from killtrace.timeouts import Settings, load_behaviour
from killtrace.timeouts.documents import KeyPath
from killtrace.timeouts.reader import harmless
from killtrace.timeouts.settings import dotted, leaves

_SECRET_NAME = re.compile(r"key(?!_env|word)|token(?!s)|secret|passw|credential|authoriz|cookie|headers", re.IGNORECASE)
_IN_URL = re.compile(r"://([^/@:\s]+)(?::([^/\s]*))?@|[?&](?!api-version=)[\w-]+=([^&#\s]+)")
_ROUTE_NAMES = ("model", "default", "provider")
# Masking a shorter value, such as `local` or `user`, would blank ordinary words.
_SHORTEST, _SHORTEST_CREDENTIAL = 8, 4


def secrets_of(settings: Settings) -> frozenset[str]:
    """The values of .env but for its timeouts, and the config's keys, tokens and URL credentials."""
    behaviour = load_behaviour()
    secrets: set[str] = set()
    # Hermes logs these names, and a local server's placeholder key is often one of them.
    public = {*behaviour.data.providers, *behaviour.aliases}
    for part in filter(None, (settings, settings.managed)):
        config = [leaf for document in (part.config, part.last_good) if document for leaf in leaves(document.values)]
        public |= {str(value) for path, value in config if path[-1] in _ROUTE_NAMES}
        public |= {value for name, value in part.env.values.items() if name.endswith(("MODEL", "PROVIDER"))}
        for path, value in (*config, *leaves(part.env.values)):
            secrets.update(filter(_is_maskable, _credentials(path, value)))
        for name, value in part.env.values.items():
            is_timeout = name in behaviour.data.settings and harmless(value.strip()) is not None
            if len(value.strip()) >= _SHORTEST and not is_timeout:
                secrets.add(value.strip())
    return frozenset(secrets - public)


def _credentials(path: KeyPath, value: object) -> Iterator[str]:
    # A URL may stand as a key too, where someone took it for a provider's id.
    for text in (*path, value):
        if isinstance(text, str) and "://" in text:
            yield from (found for match in _IN_URL.findall(text) for found in match)
    if value and isinstance(value, str) and _SECRET_NAME.search(dotted(path[-2:])) and harmless(value.strip()) is None:
        yield value.strip()


def _is_maskable(text: str) -> bool:
    return len(text) >= (_SHORTEST if text.isalpha() else _SHORTEST_CREDENTIAL)
