"""Writes results as JUnit XML, which CI servers show as tests."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from toolchat.sdk.text import head_and_tail
from toolchat.util.text import visible

MAX_DETAILS_CHARS = 20_000

Result = Literal["passed", "failure", "error", "skipped"]

# XML forbids these two, besides all that `visible` spells out.
_NONCHARACTER = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True, kw_only=True)
class JunitCase:
    name: str
    """The name must be unique in its suite, or GitLab shows only one of the tests."""
    result: Result
    seconds: float = 0
    message: str = ""
    details: str = ""


def render_junit(name: str, suites: Mapping[str, Sequence[JunitCase]]) -> bytes:
    """Write a document with no attribute that Jenkins's schema, junit-10.xsd, lacks."""
    every_case = [case for cases in suites.values() for case in cases]
    root = ElementTree.Element("testsuites", _count(every_case), name=name)
    for suite_name, cases in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", _count(cases), name=_clean(suite_name))
        suite.set("skipped", str(sum(case.result == "skipped" for case in cases)))
        suite.extend([_write_case(case, suite_name) for case in cases])
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _count(cases: Sequence[JunitCase]) -> dict[str, str]:
    return {
        "tests": str(len(cases)),
        "failures": str(sum(case.result == "failure" for case in cases)),
        "errors": str(sum(case.result == "error" for case in cases)),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }


def _write_case(case: JunitCase, suite_name: str) -> ElementTree.Element:
    # GitLab names a suite by `classname`, and shows a failure's text but not its `message`.
    element = ElementTree.Element(
        "testcase", classname=_clean(suite_name), name=_clean(case.name), time=f"{case.seconds:.3f}"
    )
    text = _clean(head_and_tail(f"{case.message}\n{case.details}".strip(), MAX_DETAILS_CHARS))
    if case.result != "passed":
        ElementTree.SubElement(element, case.result, message=_clean(case.message)).text = text
    elif text:
        ElementTree.SubElement(element, "system-out").text = text
    return element


def _clean(text: str) -> str:
    return _NONCHARACTER.sub("\ufffd", visible(text))
