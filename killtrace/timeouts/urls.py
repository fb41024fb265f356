"""What a base URL says about an endpoint."""

from __future__ import annotations

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from killtrace.timeouts.schema import Rules

# Hermes reads only the first two of four labels, so `10.1.example.com` passes too.
_PRIVATE_LABELS = re.compile(
    r"(10\.\d+|172\.(1[6-9]|2\d|3[01])|192\.168|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.[^.]*){2}"
)


class Url(NamedTuple):
    """A base URL in lower case, without its credentials and query. Empty when it does not parse."""

    host: str = ""
    port: int | None = None
    path: str = ""

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(base_url: str | None) -> Url:
        text = (base_url or "").strip().lower()
        try:
            parts = urlsplit(text if "://" in text else f"http://{text}")
            return Url(parts.hostname or "", parts.port, parts.path.rstrip("/"))
        except ValueError:
            return Url()

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def is_codex(self) -> bool:
        return self.host == "chatgpt.com" and "/backend-api/codex" in self.path

    @property
    def is_native_gemini(self) -> bool:
        return self.host == "generativelanguage.googleapis.com" and not self.path.endswith("/openai")

    def is_local(self, rules: Rules) -> bool:
        host = self.host
        return bool(
            host.endswith(tuple(rules.local_suffixes)) or re.fullmatch(rules.local_hosts, host) or _is_private(host)
        )


@lru_cache(maxsize=1024)
def _is_private(host: str) -> bool:
    if _PRIVATE_LABELS.fullmatch(host):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return address.is_private or address.is_loopback or address.is_link_local
