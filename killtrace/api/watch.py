"""`killtrace.watch` and `killtrace.watch_once`."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from killtrace.api.studies import PathLike, as_rule_dirs
from killtrace.api.watching.home import WatchedHome
from killtrace.api.watching.results import Status, Tick, Update
from killtrace.clock import Moment, stamp
from killtrace.diagnose.study import Options
from killtrace.errors import InputError, NothingRecognised, cause_of
from killtrace.home import is_own, own_home, profiles
from killtrace.ingest.discovery import Group

POLL_S = 0.5
# Among many files or fast logs, the watch rests this many times as long as it worked, up to a point.
_REST_FACTOR, _LONGEST_REST_S = 100, 1.5


def watch(
    home: PathLike | None = None,
    *,
    hermes_version: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    rules: Iterable[PathLike] = (),
) -> Iterator[Tick]:
    """Follows a home and its profiles, by default your own, for ever; yields about once a second.

    The options are those of `killtrace watch`. Raises `InputError` if the home is not a folder.
    """
    watcher = Watcher(home, Options(hermes_version, run_budget, now), rules)
    yield watcher.poll(time.time())
    worked = 0.0
    while True:
        time.sleep(min(max(POLL_S, _REST_FACTOR * worked), _LONGEST_REST_S))
        began = time.process_time()
        tick = watcher.poll(time.time())
        worked = time.process_time() - began
        yield tick


def watch_once(
    home: PathLike | None = None,
    *,
    hermes_version: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    rules: Iterable[PathLike] = (),
) -> Status:
    """The calls in flight now.

    Raises `InputError` if a log or recording cannot be read, and `NothingRecognised` if nothing there is Hermes's: to
    a monitor, neither may look like a quiet home.
    """
    watcher = Watcher(home, Options(hermes_version, run_budget, now), rules)
    status = watcher.poll(time.time(), to_the_end=True).status
    if unreadable := [line for one in watcher.homes.values() for line in one.unreadable if not status.overdue]:
        raise InputError("\n".join(unreadable))
    if not any(one.recognised for one in watcher.homes.values()):
        raise NothingRecognised(f"nothing of Hermes's in {status.home}, so this is no all-clear. Give a Hermes home.")
    return status


class Watcher:
    """A watch whose caller keeps the time."""

    def __init__(self, home: PathLike | None, options: Options, rules: Iterable[PathLike] = ()) -> None:
        self._root = own_home() if home is None else Path(home).expanduser()
        try:
            os.scandir(self._root).close()
        except (OSError, ValueError) as error:
            raise InputError(f"{self._root}: {cause_of(error)}; give a Hermes home, or set HERMES_HOME") from error
        self._own = is_own(self._root)
        self._options, self._rules = options, as_rule_dirs(rules)
        self.homes: dict[Path, WatchedHome] = {}

    def poll(self, epoch: float, *, to_the_end: bool = False) -> Tick:
        """At this moment in epoch time. The first poll has no updates."""
        started, paths = bool(self.homes), [self._root, *profiles(self._root)]
        self.homes = {path: self.homes.get(path) or self._follow(path, started) for path in paths}
        homes = self.homes.values()
        updates: list[Update] = [update for one in homes for update in one.poll(epoch, to_the_end=to_the_end)]
        calls = [call for one in homes for call in one.calls(epoch)]
        notes = [note for one in homes for note in one.notes]
        if not any(one.has_logs for one in homes):
            notes.append("There is no log of Hermes's calls here yet.")
        status = Status(
            time=stamp(self.homes[self._root].clock.at(epoch)),
            home=str(self._root),
            overdue=any(call.overdue for call in calls),
            in_flight=sorted(calls, key=lambda call: (not call.overdue, -(call.silent_s or 0))),
            findings=[finding for one in homes for finding in one.findings],
            notes=notes,
        )
        return Tick(status, updates)

    def _follow(self, path: Path, is_news: bool) -> WatchedHome:
        prefix = "" if path == self._root else f"profiles/{path.name}/"
        return WatchedHome(Group(path, prefix, self._own), self._options, self._rules, is_news=is_news)
