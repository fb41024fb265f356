"""The present on the clock of a home's logs, which is not ours if Hermes runs in a container or another zone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from killtrace import clock
from killtrace.errors import InputError
from killtrace.ingest.ledgers import STATE_DB, read_sessions
from killtrace.ingest.merge import ZONE_STEP
from killtrace.ingest.reading import Input
from killtrace.ingest.tail import Written
from killtrace.text import duration

# A file is modified as its last line is stamped.
_SAME_MOMENT_S = 10.0
_WIDEST_GAP_S = 26 * clock.HOUR


class LogClock:
    def __init__(self, given: clock.Moment | None) -> None:
        """It runs on from the `given` moment, if there is one."""
        self._given, self._started = given, False
        self._ahead = self._unproven = 0.0

    def at(self, epoch: float) -> float:
        return _local(epoch) + self._ahead

    def set(self, epoch: float, found: Input, written: Written | None) -> None:
        if self._given is None:
            if written:
                self._match(found, written)
        elif not self._started:
            last = found.span[1] if found.span and not found.own else None
            self._ahead, self._started = clock.parse(self._given, "--now", last) - _local(epoch), True

    def notes(self) -> Iterator[str]:
        if self._unproven:
            yield (
                f"The log's last line is stamped {duration(-self._unproven)} before it was written. "
                "If Hermes runs in another time zone, set TZ to that zone."
            )

    def _match(self, found: Input, written: Written) -> None:
        gap = written.stamp - _local(written.epoch)
        ahead = round(gap / ZONE_STEP) * ZONE_STEP
        if abs(gap - ahead) > _SAME_MOMENT_S or abs(ahead) > _WIDEST_GAP_S:
            return
        # Stamps in the past may only have been copied there, and taking them for the present would hide a hang.
        if ahead >= 0 or ahead == self._ahead or written.recorded or _stored_offset(found) == ahead + _zone(written):
            self._ahead, self._unproven = ahead, 0.0
        else:
            self._unproven = ahead


def _local(epoch: float) -> float:
    return clock.to_seconds(datetime.fromtimestamp(epoch))


def _zone(written: Written) -> float:
    return round(_local(written.epoch) - written.epoch)


def _stored_offset(found: Input) -> float | None:
    with suppress(InputError):
        return read_sessions(found.home.path / STATE_DB, found.events.outline)[1]
    return None
