"""The page in headless Chromium. It allows no script, so a second page frames it and takes the measurements."""

import html
import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.browser

PROBE = Path(__file__).with_name("probe.html")
DESKTOP, PHONE = 1280, 360
INCIDENTS = ("gateway-gives-up-on-stuck-tool", "grep-shows-kill-6-hours-late", "one-shot-outlives-run-budget")


def measure(page, width, dark=False):
    command = [
        *("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars"),
        *("--allow-file-access-from-files", "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"),
        f"--user-data-dir={page.parent / 'profile'}",
        f"--blink-settings=preferredColorScheme={0 if dark else 1}",
        *("--dump-dom", f"{PROBE.as_uri()}?width={width}&page={page.as_uri()}"),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<output>(.*)</output>", dom)[1]))


@pytest.fixture(scope="module")
def page(cli, samples, cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "report.html"
    inputs = [*sorted(samples.iterdir()), *(cases[name].input for name in INCIDENTS)]
    assert cli(*inputs, "--format", "html", "-o", path).exit_code == 0
    return path


@pytest.mark.parametrize(("width", "dark"), [(DESKTOP, False), (DESKTOP, True), (PHONE, False), (PHONE, True)])
def test_the_page_fits_and_is_legible(page, width, dark):
    seen = measure(page, width, dark)
    assert seen["width"] == width
    assert seen["clipped"] == []
    assert seen["dark"] == dark
    assert seen["leastContrast"] >= 4.5
    assert seen["narrowestTrack"] > 250
    assert seen["invisibleBars"] == 0


def test_the_policy_stops_markup_that_got_past_the_escaping(page):
    (page.parent / "picture.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    intruders = '<script>document.title = "ran"</script><img src="picture.svg">'
    text = page.read_text().replace("</body>", intruders + "</body>")
    results = []
    for name, content in (("guarded", text), ("unguarded", text.replace("Content-Security-Policy", "none"))):
        (page.parent / f"{name}.html").write_text(content)
        seen = measure(page.parent / f"{name}.html", DESKTOP)
        results.append((seen["title"] == "ran", seen["imagesLoaded"]))
    assert results == [(False, 0), (True, 1)]
