"""`killtrace analyze --format html`: one page that needs no other file, no script and no network."""

from __future__ import annotations

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from killtrace import __version__, text
from killtrace.clock import spoken
from killtrace.diagnose.drawing.results import IllustratedReport
from killtrace.diagnose.problems import Problem, grouped, route
from killtrace.report import waterfall, words
from killtrace.report.html import charts
from killtrace.report.html.incidents import sections, to_draw

__all__ = ["as_html", "to_draw"]


def as_html(illustrated: IllustratedReport) -> str:
    """`illustrated` should have the waterfalls that `to_draw` chooses."""
    style = (files(__name__) / "templates" / "page.css").read_text(encoding="utf-8")
    groups = grouped(illustrated.report.findings)
    found = [Problem.of(group) for group in groups]
    page = _template().render(
        page=illustrated,
        report=illustrated.report,
        found=found,
        sections=sections(found, groups, illustrated),
        style=Markup(style),
        style_hash=Markup(b64encode(sha256(style.encode()).digest()).decode()),
        version=__version__,
    )
    # In ASCII, the page survives whatever encoding standard output has.
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        finalize=_inert,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, route=route, rows=waterfall, charts=charts, text=text, spoken=spoken)
    environment.filters["percent"] = lambda share: f"{round(share * 100, 2):g}%"
    return environment.get_template("page.html")


def _inert(value: object) -> object:
    """Escaping leaves control characters and bidirectional overrides as they are."""
    return text.inert(value) if isinstance(value, str) and not isinstance(value, Markup) else value
