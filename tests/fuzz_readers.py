"""Fuzzes every reader with atheris, which is installed apart: python tests/fuzz_readers.py -max_total_time=600

The first byte of an input chooses the file of a sample home that the rest replaces.
"""

import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["killtrace"]):
    import killtrace
    from killtrace.api.analyze import analyze, digest
    from killtrace.report.markdown import as_markdown

SAMPLES = Path(__file__).parents[1] / "sample_logs"
CASES = Path(__file__).parent / "data/cases"
HOME = SAMPLES / "cron-second-call-hang"
SEEDS = {
    "logs/agent.log": sorted(CASES.glob("reports/*/input/logs/*.log")),
    "paste.txt": sorted([*CASES.glob("reports/*/input/*.txt"), *CASES.glob("reports/*/input/*.md")]),
    "trace.jsonl": [SAMPLES / "trace.jsonl"],
    "recording.jsonl": sorted((Path(__file__).parent / "data/recordings").glob("*.jsonl")),
    "config.yaml": sorted(CASES.glob("reports/*/input/config.yaml")),
    ".env": sorted(SAMPLES.glob("*/.env")),
    "cron/jobs.json": [HOME / "cron/jobs.json"],
    "state.db": [SAMPLES / "giveup-breaker/state.db"],
}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home, corpus = Path(scratch, "home"), Path(scratch, "corpus")
        corpus.mkdir()
        for choice, seeds in enumerate(SEEDS.values()):
            for number, seed in enumerate(seeds):
                (corpus / f"{choice}-{number}").write_bytes(bytes([choice]) + seed.read_bytes())

        def diagnose(data):
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(HOME, home)
            (home / list(SEEDS)[sum(data[:1]) % len(SEEDS)]).write_bytes(data[1:])
            with suppress(killtrace.KilltraceError):
                as_markdown(digest(home)).encode()
                analyze(home).model_dump_json()

        atheris.Setup([*sys.argv, str(corpus)], diagnose)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
