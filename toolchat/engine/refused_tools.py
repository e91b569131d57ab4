"""Gives a tool the form in which it is sent to a server that has refused it before."""

from dataclasses import replace

from toolchat.core.findings import Findings
from toolchat.core.tools import ToolSpec
from toolchat.dialects.schemas.loosening import loosen


def loosen_tool(spec: ToolSpec) -> ToolSpec:
    return replace(spec, parameters=loosen(spec.parameters))


def adapt_tool(spec: ToolSpec, findings: Findings) -> ToolSpec:
    """Return the form that was tried last. `findings.refused_tools` has it if that failed too."""
    if spec in findings.loosened_tools:
        spec = loosen_tool(spec)
    if spec.name in findings.lax_tools:
        spec = replace(spec, is_strict_refused=True)
    return spec
