"""Which Hermes release wrote each stretch of a log, since one log can span an upgrade."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import polars as pl

from killtrace.errors import InputError
from killtrace.events import Kind
from killtrace.ingest.reading import Input
from killtrace.timeouts import Release

# The lines of one incident may show a wording just after the moment asked about.
_SAME_INCIDENT_S = 60.0


class Releases:
    """Takes it that a home is only ever upgraded."""

    def __init__(self, found: Input, overridden: bool) -> None:
        home, outline = found.home, found.events.outline
        self._known, self.overridden = home.behaviour.releases, overridden
        self._bounds = [
            (b.first, b.last, b.since and Release.parse(b.since), b.until and Release.parse(b.until))
            for b in found.bounds
        ]
        marks = outline.select("kind", "order", "reason").filter(
            pl.col("kind").is_in([Kind.GATEWAY_START, Kind.VERSION])
        )
        self._restarts = marks.filter(pl.col("kind") == Kind.GATEWAY_START)["order"].to_list()
        self.named, self.source = (home.release, home.release_source) if home.release_exact else (None, "")
        self._least = None if home.release_exact else home.release
        if recorded := next((snapshot.release for snapshot in reversed(found.snapshots) if snapshot.release), None):
            self.named, self.source = (self.named, self.source) if overridden else (recorded, "the recording")
        for version in (
            marks.filter(pl.col("kind") == Kind.VERSION)["reason"].drop_nulls().tail(1) if self.named is None else ()
        ):
            with suppress(InputError):
                self.named, self.source = Release.parse(version), "a version line in the input"
        self.source = self.source or (
            f"{home.release_source} and the log's wording"
            if self._least
            else "the log's wording"
            if found.bounds
            else "no sign in the input"
        )
        # The moments at which `at` can change its answer.
        self.changes = sorted(
            {
                moment
                for first, last, _, _ in self._bounds
                for moment in (first - _SAME_INCIDENT_S, last + _SAME_INCIDENT_S)
            }
            | {*self._restarts}
        )
        self._of_stretch = cache(self._likeliest)
        self._preferred: frozenset[Release] = frozenset()

    def prefer(self, releases: Iterable[Release]) -> None:
        """Those that give the limits that fired, wherever the wording allows one of them."""
        self._preferred = frozenset(releases)
        self._of_stretch.cache_clear()

    def fitting(self, order: float) -> tuple[Release, ...]:
        """Never empty."""
        return self._of_stretch(bisect_right(self.changes, order))

    def at(self, order: float) -> Release:
        """The named release where the wording allows it, else the newest that it allows."""
        return self.fitting(order)[-1]

    def _likeliest(self, stretch: int) -> tuple[Release, ...]:
        fitting = self._fitting(stretch)
        return tuple(filter(self._preferred.__contains__, fitting)) or fitting

    def _fitting(self, stretch: int) -> tuple[Release, ...]:
        if self.overridden and self.named:
            return (self.named,)
        order = self.changes[stretch - 1] if stretch else float("-inf")
        restarts = bisect_right(self._restarts, order)
        since = [since for first, _, since, _ in self._bounds if since and first - _SAME_INCIDENT_S <= order]
        # A gateway keeps the code it started with, unless newer wording shows that another process was upgraded.
        starts = [self._restarts[restarts - 1] if restarts else order, order]
        # With nothing to show an upgrade, there was none.
        newest = min((until for *_, until in self._bounds if until), default=None)
        signs = [self.named, self._least, *(since for _, _, since, _ in self._bounds)]
        upgraded = newest and any(sign and sign > newest for sign in signs)
        for begun in starts if upgraded else [float("-inf")]:
            until = [
                until
                for _, last, _, until in self._bounds
                if until and (last + _SAME_INCIDENT_S > order or last >= begun)
            ]
            if fitting := self._between(max(since, default=None), min(until, default=None)):
                return fitting
        return self._between(max(since, default=None), None) or self._known[-1:]

    def _between(self, since: Release | None, until: Release | None) -> tuple[Release, ...]:
        later = [release for release in self._known if until and release > until]
        earlier = [release for release in self._known if since and release < since]
        # A wording belongs to an examined release, and may reach the unexamined ones next to it.
        if self.named and (not earlier or self.named > earlier[-1]) and (not later or self.named < later[0]):
            return (self.named,)
        fitting = [release for release in self._known if release not in later and release not in earlier]
        return tuple([release for release in fitting if self._least and release >= self._least] or fitting)
