"""Wall-clock time as Hermes logs it: local, with no zone, and sometimes with no date."""

from __future__ import annotations

import re
from datetime import datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from killtrace.errors import InputError

HOUR, DAY = 3600.0, 86400.0
# Stamps without a date are placed in the first year, and those without a year in the second (a leap year).
NO_DATE_YEAR, NO_YEAR = 1970, 1972
# Clocks change within this long of 23:00.
SMALL_HOURS = 5 * HOUR
_AHEAD_S = 300.0
_EPOCH = datetime(1970, 1, 1)
# Well inside what a datetime can hold, so that an absurd number in the input overflows nothing.
_EARLIEST, _LATEST = -6e10, 2.5e11
_UNITS = {"s": 1, "m": 60, "h": HOUR, "d": DAY}
# Between them these zones cover the days and hours on which most of the world's clocks go forward.
_DST_ZONES = (
    "America/New_York",
    "America/Santiago",
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "Asia/Jerusalem",
    "Africa/Cairo",
    "Australia/Sydney",
    "Pacific/Auckland",
)

Moment = datetime | str
"""A datetime, an ISO time, a time of day, or an age such as `90s`, `15m`, `2h` or `7d`."""


def to_seconds(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()


def to_datetime(t: float) -> datetime:
    return _EPOCH + timedelta(seconds=min(max(t, _EARLIEST), _LATEST))


def stamp(t: float | None) -> str | None:
    """ISO 8601, leaving out what the input did not say: `02:05:11`, `--05-30T02:05:11`."""
    if t is None:
        return None
    moment = to_datetime(t)
    text = moment.isoformat(timespec="seconds")
    if moment.year < NO_YEAR:
        return text[11:]
    return "-" + text[4:] if moment.year <= NO_YEAR + 1 else text


def spoken(iso: str | None) -> str:
    """A result of `stamp` as people write it: `May 30 02:05`."""
    if iso is None or "T" not in iso:
        return (iso or "")[:5]
    moment = datetime.fromisoformat(iso.replace("--", f"{NO_YEAR}-"))
    return f"{moment:%b} {moment.day} {moment:%H:%M}"


def between(start: float, end: float) -> float:
    """Seconds between two stamps, taking an hour that a clock change may explain as that change."""
    gap = end - start
    # A start a little ahead is the end of a back-off, or a line out of order.
    if -HOUR < gap < -_AHEAD_S and (end + HOUR) % DAY < SMALL_HOURS:
        return gap + HOUR
    if gap >= HOUR and any(_springs_forward(zone, start, end) for zone in _changing(start // DAY, end // DAY)):
        return gap - HOUR
    return max(gap, 0.0)


@lru_cache(maxsize=1024)
def _changing(first_day: float, last_day: float) -> list[ZoneInfo]:
    zones = map(ZoneInfo, _DST_ZONES)
    return [zone for zone in zones if _springs_forward(zone, (first_day - 0.5) * DAY, (last_day + 1.5) * DAY)]


def _springs_forward(zone: ZoneInfo, start: float, end: float) -> bool:
    # A stamp inside the skipped hour rules the zone out: the folds give it the offset that fails this test.
    before = to_datetime(start).replace(tzinfo=zone, fold=1).utcoffset()
    after = to_datetime(end).replace(tzinfo=zone, fold=0).utcoffset()
    return before is not None and after is not None and after > before


def parse(moment: Moment, option: str, reference: float | None) -> float:
    """A moment on the log's clock. An age counts back from `reference`; a time of day is the one nearest to it."""
    if isinstance(moment, datetime):
        return to_seconds(moment)
    text = moment.strip()
    reference = to_seconds(datetime.now()) if reference is None else reference
    if age := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text):
        return reference - float(age[1]) * _UNITS[age[2]]
    try:
        if re.match(r"\d\d:", text):
            same_day = to_seconds(datetime.combine(to_datetime(reference), time.fromisoformat(text)))
            return same_day + round((reference - same_day) / DAY) * DAY
        return to_seconds(datetime.fromisoformat(text))
    except ValueError:
        raise InputError(
            f"{option}: {text!r} is not a time; write 2027-01-02T02:40, 02:40, or 90s, 15m, 2h, 7d"
        ) from None
