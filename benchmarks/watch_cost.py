"""What `killtrace watch` costs, on Linux: python benchmarks/watch_cost.py

Measures the processor time of a real watch while the home is quiet and while a call hangs, then its memory while
turns are written to a rotating log as fast as it can follow. Every tenth turn has a kill, to be reported once.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "watch"))

from live_home import LiveHome, answer, drop, end, kill, stamped, tool, turn  # noqa: E402

TURNS_PER_BURST, ROTATE_BYTES = 1000, 5 << 20


def processor_s(pid: int) -> float:
    """With that of its children, which read the databases."""
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:17])) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def share_of_a_core(pid: int, seconds: float) -> str:
    time.sleep(5)
    before = processor_s(pid)
    time.sleep(seconds)
    return f"{(processor_s(pid) - before) / seconds:.2%} of a core"


def burst(first: int, began: float) -> str:
    """A turn every 100 s."""
    text = []
    for number in range(first, first + TURNS_PER_BURST):
        session, start = f"s{number:08}", began + number * 100
        trouble = [kill(session), drop()] * (number % 10 == 9)
        text.append(stamped(start, turn(session)))
        text.append(stamped(start + 60, *trouble, answer(session, 60), tool(session), answer(session), end(session)))
    return "".join(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idle", type=float, default=60, help="seconds")
    parser.add_argument("--bursts", type=int, default=100)
    options = parser.parse_args()
    began = time.time() - options.bursts * TURNS_PER_BURST * 100 - 1000
    with tempfile.TemporaryDirectory() as folder:
        home = LiveHome(Path(folder))
        shutil.copy(ROOT / "sample_logs/giveup-breaker/state.db", folder)
        home.append(burst(0, began))
        command = [sys.executable, "-m", "killtrace", "watch", folder, "--format=json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
            try:
                events = map(json.loads, watch.stdout)
                next(events)
                print(f"quiet: {share_of_a_core(watch.pid, options.idle)}", flush=True)
                home.append(stamped(time.time() - 600, turn("hung")))
                print(f"a call hangs: {share_of_a_core(watch.pid, options.idle)}", flush=True)
                found = (one["finding"]["session"] for one in events if one["event"] == "finding")
                assert next(found) == "hung"
                for index in range(1, options.bursts):
                    if home.log.stat().st_size > ROTATE_BYTES:
                        home.log.replace(home.log.with_name("agent.log.1"))
                    first = index * TURNS_PER_BURST
                    home.append(burst(first, began))
                    for number in range(first + 9, first + TURNS_PER_BURST, 10):
                        assert next(found) == f"s{number:08}"
                    if (index + 1) % 10 == 0:
                        print(f"{first + TURNS_PER_BURST:,} turns: {resident_mb(watch.pid):.0f} MB", flush=True)
            finally:
                watch.kill()


if __name__ == "__main__":
    main()
