"""Signs of life while a request is open, so that a recording's own clock shows how long a call has hung."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from itertools import chain, repeat
from types import FrameType

from .taps import quietly

# The last gap repeats. A test with short limits needs the early ones; a night's hang must not fill the folder.
GAPS_S = (5.0, 5.0, 10.0, 20.0, 30.0)


class Pulse:
    """Calls `beat` on a thread of its own until it is stopped, or `left` if Hermes leaves the turn without a word."""

    def __init__(self, thread: int, beat: Callable[[], None], left: Callable[[], None]) -> None:
        """`thread` runs the turn; a hook may be called on another."""
        self._stopped = threading.Event()
        stack = _stack(sys._current_frames().get(thread))
        turn = next((frame for frame in stack if frame.f_code.co_name == "run_conversation"), None)
        threading.Thread(
            target=quietly(self._run), args=(turn, beat, left), name="killtrace-pulse", daemon=True
        ).start()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self, turn: FrameType | None, beat: Callable[[], None], left: Callable[[], None]) -> None:
        for gap in chain(GAPS_S, repeat(GAPS_S[-1])):
            if self._stopped.wait(gap):
                return
            if turn and not any(turn in _stack(top) for top in sys._current_frames().values()):
                left()
                return
            beat()


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
