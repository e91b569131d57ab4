"""Approval requests for a tool that needs a `to`."""

import json
from pathlib import Path

from toolchat.core.approval import ApprovalRequest, Verdict
from toolchat.core.errors import CallError
from toolchat.core.tools import ToolSpec
from toolchat.core.toolset import ValidatedCall
from toolchat.sdk.resources import Resources

WORKSPACE = Path("/shop")


def make_request(arguments=None, *, rules=("lab.send",), preview=None, edited=False, **resources):
    async def revise(text):
        revised = json.loads(text)
        if "to" not in revised:
            raise CallError("to: Field required")
        return make_request(revised, rules=rules, edited=True)

    if arguments is None:
        arguments = {"to": "ada"}
    spec = ToolSpec(name="lab.send", parameters={})
    return ApprovalRequest(
        number=1,
        call=ValidatedCall(spec, arguments, json.dumps(arguments), Resources(**resources)),
        verdict=Verdict("ask", "it changes things", rules),
        preview=preview,
        file_digests={},
        revise=revise,
        edited=edited,
    )
