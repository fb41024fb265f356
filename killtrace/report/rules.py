"""Rules as text: a list of them, one explained, and the results of their examples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.text import Text

from killtrace.api.rules import Fact, Floor, Rule, RuleResults
from killtrace.diagnose.conditions import facts_named
from killtrace.diagnose.facts import ABOUT
from killtrace.diagnose.verdicts import Case, ConfidenceCase, Example, Phrase, Sentence, SeverityCase, Verdict
from killtrace.ingest.catalogue import Cause, Envelope, Message
from killtrace.report.page import Page
from killtrace.text import count, inert

_FIXES = {
    "wait-longer": "A setting that waits longer.",
    "give-up-sooner": "A setting that gives up sooner.",
}


def print_list(terminal: Console, rules: Sequence[Rule], *, with_pointers: bool) -> None:
    page = Page(terminal.width)
    for kind, of_kind in groupby(rules, key=lambda rule: rule.kind):
        group = list(of_kind)
        page.name_width = max(len(rule.id) for rule in group) + 2
        if page.lines:
            page.gap()
        page.add(_plural(kind), "bold")
        for rule in group:
            mark = "" if rule.origin == "built-in" else f" ({rule.origin})"
            page.row(rule.id, rule.about + mark, value=_label(rule))
    if with_pointers:
        page.gap()
        page.add("`killtrace rules show ID` explains one. `killtrace rules list --help` has the other kinds.", "dim")
    page.print(terminal)


def _label(rule: Rule) -> str | None:
    if isinstance(rule.definition, Verdict):
        return rule.definition.severity[-1].level if rule.definition.enabled else "off"
    return rule.definition.type if isinstance(rule.definition, Fact) else None


def print_rules(terminal: Console, rules: Sequence[Rule]) -> None:
    page = Page(terminal.width, name_width=12)
    for rule in rules:
        if page.lines:
            page.gap()
        page.add(f"{_label(rule) if rule.kind == 'verdict' else rule.kind}[{rule.id}]", "bold")
        if isinstance(rule.definition, Verdict):
            _add_verdict(page, rule.definition)
        else:
            for name, text in _rows(rule):
                if text:
                    page.row(name, text)
        if rule.file:
            page.row("defined in", f"{rule.file}:{rule.line} ({rule.origin})", "dim")
    page.print(terminal)


def _add_verdict(page: Page, verdict: Verdict) -> None:
    page.add(verdict.meaning, head="  ")
    facts = [f"{name}: {ABOUT[name]}" for name in facts_named(verdict.when)]
    sections = {
        "cause": [verdict.cause],
        "condition": [f"For each {verdict.subject}: {' '.join(verdict.when.split())}"],
        "facts": facts,
        "severity": [levels(verdict.severity)],
        "confidence": [levels(verdict.confidence)],
        "advice": list(sentences(verdict.advice)),
        "fix": list(fixes(verdict)),
    }
    for name, texts in sections.items():
        if any(texts) and name != "confidence":
            page.gap()
        for index, text in enumerate(filter(None, texts)):
            head = f"  {'' if index else name:<{page.name_width}}"
            page.add(text, head=head, hang=len(head) + (2 if len(texts) > 1 else 0))
    for name, example in (("fires on", verdict.fires), ("but not on", verdict.near_miss)):
        if example:
            page.gap()
            page.row(name, circumstances(example))
            # Never wrapped, so that it can be copied and run.
            lines = (*(example.config or "").splitlines(), *example.log.splitlines())
            page.lines += [Text("    " + inert(line), "dim") for line in lines]
    page.gap()


def levels(cases: Iterable[SeverityCase | ConfidenceCase], quote: str = "") -> str:
    """Here and below, `quote` goes round code."""
    return "; else ".join(case.level + _if(case, quote) for case in cases)


def sentences(parts: Iterable[Sentence], quote: str = "") -> Iterator[str]:
    for part in parts:
        lead = f"If{_if(part, quote)[3:]}: " if part.when else ""
        choices = [(phrase, phrase.text) for phrase in part.first or [Phrase(text=part.text or "")]]
        yield from (lead + text for text in _alternatives(choices, quote))


def fixes(verdict: Verdict, quote: str = "") -> Iterator[str]:
    yield from _alternatives([(case, _FIXES[case.do]) for case in verdict.fix], quote)
    if not verdict.fix:
        yield "No setting is proposed."


def circumstances(example: Example, quote: str = "") -> str:
    budget = example.run_budget and f"{example.run_budget:.10g}"
    given = {"hermes-version": example.hermes_version, "run-budget": budget, "now": example.now}
    flags = " ".join(f"--{name} {str(value).replace(' ', 'T')}" for name, value in given.items() if value)
    return ("this config and log" if example.config else "this log") + (flags and f", with {quote}{flags}{quote}")


def _alternatives(choices: Sequence[tuple[Case, str]], quote: str) -> Iterator[str]:
    for index, (case, text) in enumerate(choices):
        test = (("else" if index else "") + _if(case, quote)).strip()
        yield f"{test[0].upper()}{test[1:]}: {text}" if test else text


def _if(case: Case, quote: str) -> str:
    return f" if {quote}{' '.join(case.when.split())}{quote}" if case.when else ""


def _rows(rule: Rule) -> Iterator[tuple[str, str]]:
    match definition := rule.definition:
        case Message():
            source = "A line of the console or a chat" if definition.status else "A log line"
            yield "meaning", f"{source} that is read as the event {definition.event}."
            yield "pattern", definition.pattern
            yield "marker", definition.marker
            yield "fields", ", ".join(definition.fields)
            yield "sets", ", ".join(f"{name} = {str(value).lower()}" for name, value in definition.set.items())
            yield "shown as", definition.shows
            yield "example", definition.example
        case Cause():
            yield "meaning", f"An error that means: {definition.says}."
            yield "killer", definition.killer or ""
            yield "pattern", definition.pattern or "None: a message sets it."
            yield "example", definition.example or ""
        case Envelope():
            writer = "Hermes" if rule.kind == "header" else "another tool"
            yield "meaning", f"What {writer} puts before a message. It is taken off first."
            yield "pattern", definition.pattern
            yield "example", definition.example
        case Floor():
            yield "meaning", f"The least silence allowed a model whose name begins so: {rule.about}."
        case Fact():
            yield "meaning", rule.about
            yield "type", definition.type


def print_results(terminal: Console, results: RuleResults) -> None:
    page = Page(terminal.width)
    for failure in results.failures:
        page.add(f"failed[{failure.rule}] {failure.file}:{failure.line}", "bold red")
        page.add(failure.problem[:1].upper() + failure.problem[1:] + ".", head="  ")
        page.gap()
    tested = ", ".join(count(number, kind, _plural(kind)) for kind, number in results.tested.items())
    outcome = count(len(results.failures), "failure") if results.failures else "ok"
    yours = f" ({results.yours} yours)" if results.yours else ""
    page.add(f"{outcome}: {tested}{yours}", "bold red" if results.failures else "green")
    page.print(terminal)


def _plural(kind: str) -> str:
    return kind + ("es" if kind.endswith("x") else "s")
