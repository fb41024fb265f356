"""The figures of docs/speed.md: python benchmarks/speed.py [lnav] [start] [commands] [growth]

Times whole processes of the installed killtrace, and checks their counts first. `lnav` needs lnav on PATH. POSIX only.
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
from statistics import median

import inputs

SAMPLES = Path(__file__).parents[1] / "sample_logs"
LNAV_FORMAT = {
    "$schema": "https://lnav.org/schemas/format-v1.schema.json",
    "agent_log": {
        "regex": {
            "record": {
                "pattern": r"^(?<timestamp>[\d-]{10} [\d:,]{12}) (?<level>[A-Z]+) (?:\[(?<session>\S+)\] )?\S+: "
                r"(?<body>(?:API call #.* latency=(?<latency>[\d.]+)s|Stream stale for (?<silence>\d+)s)?.*)$"
            }
        },
        "timestamp-format": ["%Y-%m-%d %H:%M:%S,%L"],
        "value": {"session": {"kind": "string"}, "latency": {"kind": "float"}, "silence": {"kind": "integer"}},
        "sample": [{"line": "2027-01-02 02:05:00,000 WARNING agent.x: Stream stale for 180s"}],
    },
}
LNAV_QUERY = (
    ";SELECT session, count(latency), sum(latency), count(silence) FROM agent_log"
    " WHERE coalesce(latency, silence) IS NOT NULL GROUP BY session"
)


def timed(command):
    """Wall seconds and peak MiB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if "check" in command else (0,)):
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def row(name, command, rounds, baseline=None):
    pairs = [(timed(command), timed(baseline) if baseline else None) for _ in range(rounds)]
    wall, peak = median(ours[0] for ours, _ in pairs), max(ours[1] for ours, _ in pairs)
    ratio = f"{median(ours[0] / theirs[0] for ours, theirs in pairs):.2f}" if baseline else ""
    print(f"| {name} | {wall:.2f} | {peak:.0f} | {ratio} |", flush=True)


def made(folder, name, spell=inputs.as_log, **shape):
    """A new input, on which killtrace's counts are right."""
    path = Path(tempfile.mkdtemp(dir=folder)) / name
    truth = inputs.write(path, spell, **shape)
    report = json.loads(subprocess.check_output(["killtrace", path, "--format", "json"]))
    counts = report["summary"]["completed_calls"], sum(kill["killer"] == "stream-stale" for kill in report["kills"])
    if counts != (truth["response"], truth["kill"]):
        sys.exit(f"{shape}: counted {counts} calls and kills, but there are {truth['response'], truth['kill']}")
    return path


def against_lnav(folder, rounds):
    (folder / "format.json").write_text(json.dumps(LNAV_FORMAT))
    subprocess.run(["lnav", "-i", folder / "format.json"], check=True, capture_output=True)
    for megabytes in (500, 20):
        log = made(folder, "agent.log", megabytes=megabytes)
        aggregate = ["lnav", "-n", "-c", LNAV_QUERY, "-c", ":write-csv-to -", log]
        row(f"`analyze`, {megabytes} MB, against lnav", ["killtrace", log], rounds, aggregate)


def start(folder, rounds):
    libraries = "import click, dotenv, rich.console, rich.table, yaml; from pydantic import BaseModel"
    explain = ["killtrace", "explain", SAMPLES / "healthy"]
    row("`explain`, against its imports", explain, 3 * rounds, [sys.executable, "-c", libraries])
    for option in ("--help", "--version"):
        row(
            f"`{option}`, against `import click`",
            ["killtrace", option],
            3 * rounds,
            [sys.executable, "-c", "import click"],
        )
    line = folder / "line.txt"
    line.write_text("Stream stale for 180s (threshold 180s) model=deepseek-r1 context=~9,000 tokens.\n")
    for name, path in (("a pasted line", line), ("a sample home", SAMPLES / "giveup-breaker")):
        row(
            f"`analyze`, {name}, against `import polars`",
            ["killtrace", path],
            3 * rounds,
            [sys.executable, "-c", "import polars"],
        )


def commands(folder, rounds):
    log, out = made(folder, "agent.log", calls=100_000), folder / "out"
    views = [
        *(["analyze", "--format", name] for name in ("text", "json", "markdown", "html")),
        *(["check", "--format", name] for name in ("text", "json", "junit", "sarif", "github")),
        ["timeline"],
        ["tune"],
        *(["export", "--format", name] for name in ("parquet", "csv", "jsonl")),
    ]
    for command, *options in views:
        target = ["-o", out] if command == "export" else []
        row(f"`{' '.join([command, *options])}`, 100,000 calls", ["killtrace", command, log, *options, *target], rounds)
    for function in ("analyze", "check", "tune", "export"):
        code = f"import sys, killtrace; killtrace.{function}(sys.argv[1])"
        row(f"`killtrace.{function}()`, 100,000 calls", [sys.executable, "-c", code, log], rounds)


def growth(folder, rounds):
    """Each at full size, against a tenth of it."""
    shapes = {
        "a third of the calls killed, 100 MB": ("agent.log", inputs.as_log, 100, {"kill_share": 1 / 3}),
        "200 sessions at once, 100 MB": ("agent.log", inputs.as_log, 100, {"sessions": 200}),
        "OTLP, 200 MB": ("trace.jsonl", inputs.as_trace, 200, {}),
        "a recording, 200 MB": ("recording.jsonl", inputs.as_recording, 200, {}),
    }
    for name, (file, spell, size, shape) in shapes.items():
        full, tenth = (made(folder, file, spell, megabytes=megabytes, **shape) for megabytes in (size, size / 10))
        row(f"`analyze`, {name}, against a tenth", ["killtrace", full], rounds, ["killtrace", tenth])
    homes = sorted(path for path in SAMPLES.iterdir() if path.is_dir())
    for number in range(500):
        shutil.copytree(homes[number % len(homes)], folder / "fleet" / str(number // 50) / str(number))
    fleet = ["killtrace", "check", folder / "fleet"]
    row("`check`, 500 homes, against a tenth", fleet, rounds, ["killtrace", "check", folder / "fleet" / "0"])


def main():
    parts = {"lnav": against_lnav, "start": start, "commands": commands, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Work | Seconds | Peak MiB | Ratio |\n|---|---|---|---|")
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(HOME=scratch, XDG_CONFIG_HOME=scratch)
            parts[part](Path(scratch), options.rounds)


if __name__ == "__main__":
    main()
