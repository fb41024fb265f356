"""The HTML page's content. test_page_in_browser.py has its looks."""

from html.parser import HTMLParser

import pytest
from written_logs import Log

from killtrace.api.analyze import analyze
from killtrace.api.illustrate import illustrate
from killtrace.diagnose.problems import problems
from killtrace.privacy import rewritten
from killtrace.report import words
from killtrace.report.html import as_html, to_draw

HOSTILE = "\"'><script>alert(1)</script><img src=x onerror=alert(1)>`<b>`\x1b[31m\u202e"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    @property
    def waterfalls(self):
        return self.attributes.count(("class", "waterfall"))

    @property
    def is_inert(self):
        names = {name for name, _ in self.attributes}
        anchors = {f"#{value}" for name, value in self.attributes if name == "id"}
        return (
            not {"script", "img", "link", "iframe", "form", "object"} & set(self.tags)
            and not any(name.startswith("on") or name in ("src", "style") for name in names)
            and {value for name, value in self.attributes if name == "href"} <= anchors
        )


def page_of(illustrated):
    return Parsed(as_html(illustrated))


def test_every_incident_is_worded_as_the_report_words_it(case):
    illustrated = illustrate(case.input, **case.hints, choose=to_draw)
    page, found = page_of(illustrated), problems(illustrated.report.findings)
    assert page.is_inert
    assert len(illustrated.waterfalls) == len(illustrated.report.findings)
    assert all(part in page.text for part in words.headline(illustrated.report, found).split(" · "))
    for finding in illustrated.report.findings:
        assert finding.summary.replace("`", "") in page.text
        assert all(text in page.text for text in (*finding.steps, finding.evidence[0].text))


def test_the_page_has_the_report_that_analyze_gives(samples):
    assert illustrate(samples / "giveup-breaker").report == analyze(samples / "giveup-breaker")


def test_standard_input_is_enough(cli, samples, tmp_path):
    """It can be read only once."""
    log = (samples / "stale-during-reasoning/logs/agent.log").read_bytes()
    result = cli("-", "--format", "html", "-o", tmp_path / "report.html", input=log)
    page = Parsed((tmp_path / "report.html").read_text(encoding="ascii"))
    assert (result.exit_code, result.stdout, page.waterfalls) == (0, "", 1)
    assert all(heading in page.text for heading in ("Call durations against the limit", "Kills over time"))


def test_a_failed_read_leaves_an_earlier_page_alone(cli, tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    assert cli("-", "--format", "html", "-o", tmp_path / "report.html", input="a shopping list\n").exit_code == 3
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_a_healthy_log_shows_its_latest_run(samples):
    page = page_of(illustrate(samples / "healthy"))
    assert "No call was killed" in page.text
    assert page.waterfalls == 1


def test_two_verdicts_on_one_run_share_its_waterfall(samples):
    page = page_of(illustrate(samples / "budget-overrun"))
    assert (page.waterfalls, page.text.count("The run is drawn above")) == (1, 1)


def test_text_stays_text_in_every_field(samples):
    illustrated = illustrate(samples / "cron-second-call-hang")
    # The fields that the page computes with are ours, not the input's.
    ours = {"error", "warning", "note", "high", "medium", "low", "log", "config", "defaults"}
    page = page_of(rewritten(illustrated, lambda text: text if text in ours or text[:5] == "2027-" else text + HOSTILE))
    assert page.is_inert
    assert "<script>alert(1)</script>" in page.text
    assert not {"\x1b", "\u202e"} & set(page.text)


@pytest.mark.parametrize("raw", [False, True])
def test_prompts_show_only_with_raw_and_under_a_warning(cli, tmp_path, raw):
    log = Log().turn("s", prompt="my <i>diagnosis</i>").call(200).end().save(tmp_path)
    text = Parsed(cli(log, "--run-budget", "60", "--format", "html", *["--raw"] * raw).stdout).text
    assert ("my <i>diagnosis</i>" in text, "do not post it" in text) == (raw, raw)


def test_secrets_are_masked(cli, tmp_path):
    secret = "sk-or-v1-0123456789abcdef0123"
    page = cli(Log().turn("s", model=secret).kill().call(2).end().save(tmp_path), "--format", "html").stdout
    assert "[secret]" in page
    assert secret not in page


def test_the_page_is_capped_and_says_what_it_left_out(tmp_path):
    log = Log()
    for number in range(600):
        log.turn(f"s{number}", model=f"model-{number % 15}").work(2).kill().call(2).end()
    illustrated = illustrate(log.save(tmp_path), choose=to_draw)
    html = as_html(illustrated)
    page = Parsed(html)
    assert (len(illustrated.report.findings), page.waterfalls) == (600, 60)
    assert page.text.count("Not drawn: 36 incidents") == 15
    assert "Not drawn: 3 models" in page.text
    assert len(html) < 500_000


def test_an_early_incident_of_a_long_bad_run_stays_in_view(tmp_path):
    log = Log().turn("bad")
    for _ in range(40):
        log.kill().call(2).tool(1)
    illustrated = illustrate(log.end().save(tmp_path))
    for index, finding in enumerate(illustrated.report.findings):
        assert any(bar.call == finding.call and bar.killer for bar in illustrated.waterfalls[index].bars)


def test_the_charts_count_every_call_and_kill(tmp_path):
    log = Log().turn("a").work(30).kill().call(50).end().wait(7200).turn("b").kill().kill().call(2).end()
    illustrated = illustrate(log.save(tmp_path))
    (model,) = illustrated.durations
    assert (model.completed, model.killed, model.median_s, model.longest_s) == (32, 3, 2, 50)
    assert [(one.completed, one.killed) for one in model.bins] == [(31, 0), (1, 0), (0, 3)]
    assert [(limit.layer, limit.seconds, limit.source) for limit in model.limits] == [("stream-stale", 180, "log")]
    kills = {one.start[11:16]: one.killers for one in illustrated.kills.bins if one.killers}
    assert kills == {"02:00": {"stream-stale": 1}, "04:05": {"stream-stale": 1}, "04:10": {"stream-stale": 1}}


def test_kills_without_a_date_are_not_charted(cases):
    illustrated = illustrate(cases["breaker-in-console-output"].input)
    assert illustrated.kills.bins == []
    assert illustrated.kills.undated == len(illustrated.report.kills) > 0
