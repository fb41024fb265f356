"""`killtrace check --format junit`: a test case for each input, so that its name is the same in every run."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from killtrace.diagnose.gate.results import CheckResult
from killtrace.report.gate.text import blocks, failures_as_text, let_pass
from killtrace.text import count, inert

_SUITE = "killtrace"


def as_junit(result: CheckResult) -> str:
    totals = {
        "name": _SUITE,
        "tests": str(len(result.inputs) + len(result.errors)),
        "failures": str(sum(not one.passed for one in result.inputs)),
        "errors": str(len(result.errors)),
    }
    suites = Element("testsuites", totals)
    suite = SubElement(suites, "testsuite", totals, skipped="0", time="0")
    for one in result.inputs:
        case = _case(suite, one.name)
        if not one.passed:
            worst = blocks([one])[0].example
            failure = SubElement(
                case, "failure", type=worst.verdict, message=inert(f"{worst.verdict}: {worst.summary}")
            )
            failure.text = failures_as_text(result, one)
        said = [f"{count(one.calls, 'call')} checked", *(f"let pass: {line}" for line in let_pass([one])), *one.notes]
        SubElement(case, "system-out").text = "\n".join(map(inert, said))
    for error in result.errors:
        SubElement(_case(suite, error.path), "error", type=error.kind, message=inert(error.cause))
    indent(suites)
    # ASCII is valid UTF-8 whatever encoding the shell gives a redirect.
    body: bytes = tostring(suites, "us-ascii", xml_declaration=False)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + body.decode() + "\n"


def _case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=_SUITE, name=inert(name), time="0")
