"""What the flight recorder adds to each model call of a real Hermes: python benchmarks/recorder_cost.py

Runs a long turn against the end-to-end suite's provider, which answers at once, with the recorder on and off by turns.
The time from one request to the next is then all Hermes's own work, and the difference is the recorder's whole cost,
including the payloads that Hermes builds only when a plugin listens.
"""

import argparse
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "e2e"))

from hermes_harness import PROMPT, Sandbox, Scenario, official_hermes

CALLS = 40
PROMPTS = {"short prompt": PROMPT, "120 kB prompt": "lorem ipsum " * 10_000}


def measure(prompt: str, *, recording: bool) -> tuple[float, float]:
    """The median milliseconds per call of one turn, and the bytes recorded per call."""
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(official_hermes(), Scenario("oneshot", [[0]] * CALLS, prompt=prompt), Path(folder))
        sandbox.apply({"plugins": {"enabled": ["killtrace"] if recording else []}}, {})
        sandbox.run()
        times = [request["t"] for request in sandbox.requests()]
        responses = sum(event["event"] == "response" for event in sandbox.events())
        if (len(times), responses) != (CALLS, CALLS if recording else 0):
            sys.exit(f"the turn did not run as scripted:\n{sandbox.terminal.read_text()}")
        size = sum(file.stat().st_size for file in sandbox.recordings.glob("*"))
    return median(later - earlier for earlier, later in pairwise(times)) * 1000, size / CALLS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    for label, prompt in PROMPTS.items():
        pairs = [(measure(prompt, recording=False), measure(prompt, recording=True)) for _ in range(rounds)]
        added = [on_ms - off_ms for (off_ms, _), (on_ms, _) in pairs]
        print(
            f"{label}: {median(off_ms for (off_ms, _), _ in pairs):.1f} ms per call without the recorder; it adds "
            f"{median(added):.1f} ms ({min(added):.1f} to {max(added):.1f} over {rounds} rounds) "
            f"and writes {median(size for _, (_, size) in pairs):.0f} bytes"
        )


if __name__ == "__main__":
    main()
