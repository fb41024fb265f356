"""A cron job's output file: its error counts, and its prompt does not."""

import pytest
from logbook import Log

import killtrace
from killtrace.errors import NothingRecognised

KILL = "⚠️ No response from provider for 180s (model: acme-1, context: ~9,000 tokens). Reconnecting...\n"
BAD_KEY = "RuntimeError: HTTP 401: bad key"
STALE = "RuntimeError: Non-streaming API call timed out after 90s with no response (threshold: 90s)"


def output(error, prompt=KILL, job="daily", hour=2):
    ending = f"## Error\n\n```\n{error}\n```\n" if error else "## Response\n\nDone.\n"
    head = f"**Job ID:** 3f9c2a71b0de\n**Run Time:** 2027-01-05 {hour:02}:10:05\n**Schedule:** 0 * * * *\n"
    return f"# Cron Job: {job}{' (FAILED)' if error else ''}\n\n{head}\n## Prompt\n\nExplain:\n{prompt}\n{ending}"


def found(folder, *texts):
    for number, text in enumerate(texts):
        (folder / f"{number}.md").write_text(text, encoding="utf-8")
    return [(one.verdict, one.job_name, one.time) for one in killtrace.analyze(folder).findings]


@pytest.mark.parametrize(
    "prompt",
    [
        KILL,
        f"## Response\n{KILL}",
        f"## Error\n{STALE}\n{KILL}",
        f"## Error\n\n```\n{STALE}\n```\n{KILL}",
        output(STALE, job="upstream", hour=1) + KILL,
        output(None, job="upstream", hour=1).partition("## Response")[0] + KILL,
        KILL + "More of the prompt, and more, and still more of it.\n" * 25_000,
    ],
    ids=[
        "kill",
        "own heading",
        "own error",
        "own fenced error",
        "another job's output",
        "the same, cut off",
        "over a megabyte",
    ],
)
def test_only_the_error_counts(tmp_path, prompt):
    assert found(tmp_path, output(BAD_KEY, prompt)) == [("provider-error", "daily", "2027-01-05T02:10:05")]


def traceback(error):
    frames = '  File "scheduler.py", line 9, in run_job\n    raise\n' * 10
    return f"Traceback (most recent call last):\n{frames}{error}\n"


@pytest.mark.parametrize(
    "error",
    [
        traceback(BAD_KEY),
        traceback(f"{BAD_KEY}\nHint: ask for a new one"),
        traceback("httpx.ReadTimeout: timed out")
        + f"\nThe above exception was the direct cause of the following exception:\n\n{traceback(BAD_KEY)}",
    ],
    ids=["plain", "two lines", "chained"],
)
def test_the_error_is_the_end_of_a_traceback(tmp_path, error):
    assert found(tmp_path, output(error)) == [("provider-error", "daily", "2027-01-05T02:10:05")]


@pytest.mark.parametrize(
    "text",
    [output(None), output(None) + f"I found this in the logs:\n\n{KILL}", output(BAD_KEY).partition("## Error")[0]],
    ids=["healthy", "the answer quotes a kill", "cut off"],
)
def test_with_no_error_there_is_no_finding(tmp_path, text):
    with pytest.raises(NothingRecognised):
        found(tmp_path, text)


@pytest.mark.parametrize("joined", [True, False])
def test_each_run_of_a_job_counts(tmp_path, joined):
    texts = [output(BAD_KEY, hour=2), output(STALE, hour=3), output(None, hour=4), output(STALE, hour=5)]
    verdicts = [
        (verdict, time[11:13]) for verdict, _, time in found(tmp_path, *(["".join(texts)] if joined else texts))
    ]
    assert verdicts == [("provider-error", "02"), ("stale-silent-provider", "03"), ("stale-silent-provider", "05")]


@pytest.mark.parametrize("ending", [BAD_KEY, None], ids=["whole", "cut off"])
def test_a_log_after_it_in_an_issue_still_counts(tmp_path, ending):
    quoted = output(BAD_KEY) + "\n" if ending else output(BAD_KEY).partition("## Error")[0]
    issue = f"{quoted}## Logs\n\n{Log().killed_turn(0).text}\n" + ("## Error\n\nSee above.\n" if ending else "")
    assert [verdict for verdict, *_ in found(tmp_path, issue)] == ["provider-error"] * bool(ending) + [
        "stale-during-reasoning"
    ]


@pytest.mark.parametrize(("above", "below"), [("The job wrote this:\n\n", ""), ("", Log().healthy_turn(0).text)])
def test_a_kill_after_it_in_an_issue_still_counts(tmp_path, above, below):
    assert len(found(tmp_path, f"{above}{output(None)}\nThen the chat said:\n\n{KILL}\n{below}")) == 1


@pytest.mark.parametrize(("logged", "jobs"), [("daily", ["daily"]), ("weekly", ["daily", "weekly"])])
def test_beside_a_log_it_counts_unless_the_log_has_that_job(tmp_path, logged, jobs):
    Log(tmp_path).line(0, f"Job '{logged}' failed: {BAD_KEY}", None, "ERROR", "cron.scheduler").write()
    assert sorted(job for _, job, _ in found(tmp_path, output(BAD_KEY))) == jobs
