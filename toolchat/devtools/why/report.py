"""Writes an examination as text or as JSON."""

import textwrap

from toolchat.core.tools import Json
from toolchat.devtools.why.findings import Examination, Excerpt, Finding
from toolchat.util.formatting import pluralize


def write_text(examination: Examination, width: int) -> str:
    blocks = [_write_finding(finding, width) for finding in examination.findings]
    verdict = _write_verdict(examination)
    return "\n\n".join([*blocks, *examination.unexplained, f"{examination.scope} {verdict}"])


def _write_verdict(examination: Examination) -> str:
    if examination.findings:
        return f"Found {pluralize(len(examination.findings), 'fault')}."
    return "Found no other fault." if examination.unexplained else "Found no fault."


def _write_finding(finding: Finding, width: int) -> str:
    diagnosis = finding.diagnosis
    heading = " · ".join(filter(None, [diagnosis.culprit, diagnosis.rule, finding.place]))
    lines = [" ".join(heading.split()), *_wrap(diagnosis.problem, width)]
    if finding.excerpt is not None:
        lines += _write_excerpt(finding.excerpt)
    return "\n".join([*lines, *_wrap(f"Fix: {diagnosis.fix}", width)])


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent="  ",
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _write_excerpt(excerpt: Excerpt) -> list[str]:
    return [
        f"  {'>' if index in excerpt.marked else ' '} │ {line}".rstrip()
        for index, line in enumerate(excerpt.lines)
    ]


def list_json_findings(examination: Examination) -> list[Json]:
    return [
        {
            "culprit": finding.diagnosis.culprit,
            "where": finding.where,
            "message": f"{finding.diagnosis.problem} {finding.diagnosis.fix}",
            "rule": finding.diagnosis.rule,
            "request": finding.diagnosis.request or None,
            "call": finding.diagnosis.call,
        }
        for finding in examination.findings
    ]
