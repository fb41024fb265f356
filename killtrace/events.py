"""The one table that every source is read into, and that the timeline is built from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import repeat, starmap
from typing import NamedTuple, get_args, get_type_hints

import polars as pl


class Kind(StrEnum):
    """What an event means. docs/rules.md describes each."""

    TURN_START = "turn_start"
    TURN_END = "turn_end"
    CALL_OK = "call_ok"
    CALL_UNSEEN = "call_unseen"
    REQUEST = "request"
    REQUEST_DONE = "request_done"
    OUTPUT = "output"
    TOOL_START = "tool_start"
    TOOL_END = "tool_end"
    CONTEXT = "context"
    KILL = "kill"
    ABORT = "abort"
    DROP = "drop"
    STREAM_ERROR = "stream_error"
    ERROR = "error"
    ERROR_DETAIL = "error_detail"
    ECHO = "echo"
    PROBE = "probe"
    RETRY = "retry"
    GIVE_UP = "give_up"
    FALLBACK = "fallback"
    INTERRUPT = "interrupt"
    STOP_REQUEST = "stop_request"
    SUPERVISOR = "supervisor"
    JOB_START = "job_start"
    JOB_END = "job_end"
    BUDGET_NOTICE = "budget_notice"
    SIDE_START = "side_start"
    SIDE_END = "side_end"
    SIDE_ERROR = "side_error"
    GATEWAY_START = "gateway_start"
    GATEWAY_STOP = "gateway_stop"
    PROCESS_EXIT = "process_exit"
    LEASES_PRUNED = "leases_pruned"
    VERSION = "version"
    GAP = "gap"
    NOISE = "noise"


class Channel(StrEnum):
    """Who wrote an event down, which decides what its absence can prove."""

    LOG = "log"
    EXCERPT = "excerpt"  # a log line that something filtered, such as grep
    STATUS = "status"  # console or chat text
    TRACE = "trace"
    RECORDING = "recording"


# In these a missing line means something.
SHOWING_SUCCESSES = frozenset({Channel.LOG, Channel.RECORDING})
# Most lines of a log are of these kinds, and they matter only around trouble. They are parsed on demand.
ROUTINE = frozenset({Kind.REQUEST, Kind.REQUEST_DONE, Kind.TOOL_START, Kind.TOOL_END, Kind.OUTPUT})


# Slots, since fields are read several times quicker from them than from a named tuple. Hashed, so never changed.
@dataclass(slots=True, unsafe_hash=True)
class Event:
    """One row of the table. Only `text` and `job_name` hold free text; every other string is a checked field."""

    source: int
    line: int | None
    t: float | None  # seconds since 1970 on the log's own wall clock
    order: float  # sorts events; differs from `t` where there is none, and in the hour that DST repeats
    kind: str
    channel: str
    rule: str
    session: str | None
    model: str | None
    provider: str | None
    base_url: str | None
    platform: str | None
    api_mode: str | None
    streaming: bool | None
    effort: str | None
    thread: str | None
    job: str | None
    job_name: str | None
    tool: str | None
    killer: str | None
    cause: str | None
    reason: str | None
    error_type: str | None
    seconds: float | None
    threshold: float | None
    tokens: int | None
    number: int | None
    status: int | None
    chunks: int | None
    closed: int | None
    text: str | None
    skipped: int | None  # how many events like it, just before it, the timeline left out


_TYPES: dict[type, pl.DataType] = {int: pl.Int64(), float: pl.Float64(), str: pl.String(), bool: pl.Boolean()}
SCHEMA = pl.Schema({name: _TYPES[(get_args(hint) or (hint,))[0]] for name, hint in get_type_hints(Event).items()})
# Every step tests these two, which is several times quicker on codes than on strings.
SCHEMA["kind"], SCHEMA["channel"] = pl.Enum(Kind), pl.Enum(Channel)
_NAMES: dict[str, list[str]] = {"kind": list(Kind), "channel": list(Channel)}
_NO_EVENTS = pl.DataFrame(schema=SCHEMA)
_MANY_ROWS = 50_000
POSITION = ["order", "source", "line"]
OUTLINED = [*POSITION, "t", "kind", "channel", "session", "model", "seconds", "reason", "killer", "cause"]


def table(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Frames that each hold some of the columns, as one table of events."""
    return pl.concat([_NO_EVENTS, *parts], how="diagonal", rechunk=False)


def rows(events: pl.DataFrame) -> list[Event]:
    return list(starmap(Event, zip(*(_values(events[name]) for name in SCHEMA), strict=True)))


def _values(column: pl.Series) -> Iterable[object]:
    """Most columns are empty or repeat a few names, and then need no object for each row."""
    if not column.count():
        return repeat(None, len(column))
    if names := _NAMES.get(column.name):
        return map(names.__getitem__, column.to_physical().to_list())
    return column.to_list()


Routine = Callable[[pl.DataFrame], pl.DataFrame]


class Events(NamedTuple):
    """The events of one home: an outline of all but the routine ones, and ways to get the rest."""

    outline: pl.DataFrame
    """Sorted by POSITION. It has the OUTLINED columns, and as `detail` each event's row in `details`."""
    details: Mapping[str, pl.Series]
    """The other columns, which few events need and which would be slow to sort."""
    routine: Routine
    """Given windows (`session`, and `start` and `end` in `order`), at least the routine events inside them.

    An optional `busy` says when a call went out, after which a log has no more of them until `end`.
    """

    def detailed(self, lines: pl.DataFrame, *names: str) -> pl.DataFrame:
        """These lines of the outline with the columns named, or with all of them."""
        return lines.hstack(gathered([self.details[name] for name in names or self.details], lines["detail"]))


def gathered(columns: list[pl.Series], indexes: pl.Series) -> pl.DataFrame:
    """These rows of columns that are in many chunks, or empty. Joining the chunks pays only if many rows are taken."""
    if len(indexes) < _MANY_ROWS:
        return pl.DataFrame(columns)[indexes]
    taken = (
        one.rechunk().to_frame()[indexes].to_series() if one.count() else one.clear(len(indexes)) for one in columns
    )
    return pl.DataFrame(list(taken))


def within(windows: pl.DataFrame, start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """Whether the span from `start` to `end` touches any of the windows."""
    if windows.is_empty():
        return pl.lit(False)
    windows = windows.sort("start")
    begun = pl.lit(windows["start"]).search_sorted(end, side="right")
    reach = pl.concat([pl.Series([float("-inf")]), windows["end"].cum_max()])
    return pl.lit(reach).gather(begun) >= start


def of_own_windows(events: pl.DataFrame, windows: pl.DataFrame) -> pl.DataFrame:
    """The untagged events, and those inside a window of their own session."""
    own = windows.select("session", "start", "end").drop_nulls().sort("start")
    own = own.with_columns(pl.col("end").cum_max().over("session"))
    placed = events.select("session", "order").with_row_index().sort("order")
    placed = placed.join_asof(own, left_on="order", right_on="start", by="session", check_sortedness=False)
    return events[placed.filter(pl.col("session").is_null() | (pl.col("order") <= pl.col("end")))["index"].sort()]
