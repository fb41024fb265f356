"""`killtrace.export`: the runs, calls and attempts as tables. docs/api.md describes the columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import BinaryIO, Literal

import polars as pl

from killtrace.api.studies import PathLike, Paths, Progress, read_studies
from killtrace.clock import NO_YEAR, Moment
from killtrace.diagnose.results import Skipped
from killtrace.diagnose.study import Options, Study
from killtrace.diagnose.tables import Tables
from killtrace.privacy import MASK, scrubbed, secret_pattern, showable_name
from killtrace.text import inert

TableFormat = Literal["csv", "jsonl", "parquet"]

_OWNER = ("session", "platform", "job", "job_name", "provider", "model", "start", "end", "dated", "seconds", "outcome")
_LOSS = ("killed_attempts", "lost_s", "verdicts")
_ARMED = ("context_tokens", "watchdog", "limit_s")
_ENDING = ("killer", "cause", "status", "waited_s", "logged_threshold_s")
_PLACE = ("home", "file", "line")
COLUMNS = {
    "runs": ("run_id", *_OWNER, "calls", *_LOSS, *_PLACE),
    "calls": ("run_id", "call_id", "call", *_OWNER, "attempts", *_LOSS, *_ARMED, "witness", *_PLACE),
    "attempts": (
        *("run_id", "call_id", "call", "attempt", *_OWNER, "start_inferred", *_ENDING, *_ARMED),
        *("hermes_version", "config_known", "witness", *_PLACE),
    ),
}
# Where a spreadsheet would begin a formula: at the start of a cell or, in a locale that splits on them, after a `;`.
_FORMULA = r"(^|;)([\s\"]*[-=+@＝＋－＠])"


@dataclass(frozen=True)
class Export:
    """Each table is in time order within a home. `run_id` and `call_id` join them."""

    runs: pl.DataFrame
    calls: pl.DataFrame
    attempts: pl.DataFrame
    skipped: list[Skipped]


def export(
    paths: Paths = (),
    *,
    hermes_version: str | None = None,
    run_budget: float | None = None,
    now: Moment | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    session: str | None = None,
    job: str | None = None,
    rules: Iterable[PathLike] = (),
    progress: Progress | None = None,
) -> Export:
    """Every run, call and attempt of the input, healthy or not, as polars frames. Takes and raises as `analyze`."""
    options = Options(hermes_version, run_budget, now, since, until, session, job)
    inputs, studies = read_studies(paths, options, rules, progress)
    homes: list[dict[str, pl.DataFrame]] = []
    for study in studies:
        runs, calls = (sum(home[name].height for home in homes) for name in ("runs", "calls"))
        homes.append(_tables(study, runs + 1, calls + 1))
    secrets = inputs.secrets
    tables = {name: _showable(pl.concat(home[name] for home in homes), secret_pattern(secrets)) for name in COLUMNS}
    return Export(**tables, skipped=[scrubbed(one, secrets) for one in inputs.skipped])


def write_table(table: pl.DataFrame, file: BinaryIO, table_format: TableFormat) -> None:
    """In CSV, a text that a spreadsheet would take for a formula gets a `'` before it."""
    if table_format == "parquet":
        table.write_parquet(file)
    elif table_format == "jsonl":
        table.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.3f")).write_ndjson(file)
    else:
        without_formulas(table).write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S%.3f")


def without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.String).str.replace_all(_FORMULA, "$1'$2"))


def _tables(study: Study, first_run: int, first_call: int) -> dict[str, pl.DataFrame]:
    tables = Tables(study)
    of_run: dict[int, list[str]] = {}
    of_call: dict[int, list[str]] = {}
    for match in study.matches:
        subject = match.subjects[0]
        if subject.run:
            of_run.setdefault(tables.run_ids[subject.run], []).append(match.verdict)
        if subject.call:
            of_call.setdefault(tables.call_ids[subject.call], []).append(match.verdict)
    bases = pl.DataFrame(
        [(str(basis.resolver.release), basis.known) for basis in tables.bases],
        schema={"hermes_version": pl.String, "config_known": pl.Boolean},
        orient="row",
    )
    run_id, call_id = _renumbered(tables.runs["run_id"], first_run), _renumbered(tables.calls["call_id"], first_call)
    frames = {
        "runs": tables.runs.with_columns(run_id, start="run_start", verdicts=_verdicts("run_id", of_run)),
        "calls": tables.calls.with_columns(run_id, call_id, verdicts=_verdicts("call_id", of_call)),
        "attempts": tables.attempts.hstack(bases[tables.attempts["basis"]]).with_columns(run_id, call_id),
    }
    return {name: _readable(frame, study).select(COLUMNS[name]) for name, frame in frames.items()}


def _renumbered(in_order: pl.Series, first: int) -> pl.Expr:
    numbers = pl.int_range(first, first + len(in_order), eager=True)
    return pl.col(in_order.name).replace_strict(in_order, numbers, default=None, return_dtype=pl.Int64)


def _verdicts(key: str, found: Mapping[int, list[str]]) -> pl.Expr:
    return _looked_up(key, {one: " ".join(sorted(set(verdicts))) for one, verdicts in found.items()})


def _looked_up(key: str, texts: Mapping[int, str] | Mapping[str, str | None]) -> pl.Expr:
    return pl.col(key).replace_strict(texts, default=None, return_dtype=pl.String)


def _readable(frame: pl.DataFrame, study: Study) -> pl.DataFrame:
    jobs = [
        *study.every_run.select("job", "job_name").unique().rows(),
        *((run.job, run.job_name) for run in study.runs),
    ]
    return frame.with_columns(
        (pl.col("start", "end") * 1000).round().cast(pl.Int64, strict=False).cast(pl.Datetime("ms")),
        pl.col("seconds", "^.*_s$").round(3),
        home=pl.lit(inert(study.input.name) or None, pl.String),
        file=_looked_up("source", {index: inert(source.name) for index, source in enumerate(study.input.sources)}),
        job_name=_looked_up("job", {job: showable_name(name) for job, name in jobs if job and name}),
    ).with_columns(dated=(pl.coalesce("end", "start").dt.year() > NO_YEAR + 1).fill_null(False))


def _showable(table: pl.DataFrame, secrets: str) -> pl.DataFrame:
    """Secrets masked, and inert even where a user's pattern has captured free text."""
    for column in table.select(pl.col(pl.String)):
        values = column.unique()
        odd = values.filter(values.str.contains(f"{secrets}|[^ -~]"))
        if not odd.is_empty():
            table = table.with_columns(column.replace(odd, [*map(inert, odd.str.replace_all(secrets, MASK))]))
    return table
