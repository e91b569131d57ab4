"""Says whether the calls of a reply are what a case expects."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolchat.core.approval import MadeUpResult
from toolchat.core.tools import Json, ToolSpec, find_tool
from toolchat.core.toolset import ValidatedCall
from toolchat.devtools.cases.case import Case, StubbedCall
from toolchat.engine.rehearsal import Proposal
from toolchat.engine.tool_scope import match_tools
from toolchat.gate.stubs.matching import explain_misfit, has_arguments
from toolchat.gate.stubs.reading import to_json_data
from toolchat.util.text import one_line, to_json

_MAX_NAME_CHARS = 64


@dataclass(frozen=True)
class Miss:
    instead: str
    """These few words say what the model did, such as another tool's name."""
    proposal: Proposal | None = None
    """This call is to blame."""
    reason: str = ""


def list_misfits(case: Case, tools: Sequence[ToolSpec]) -> list[str]:
    """Tell of each expected argument that no call is likely to have."""
    misfits = []
    for call in case.calls or [StubbedCall(case.tool, case.arguments)]:
        spec = find_tool(tools, call.tool)
        for name, value in call.arguments.items():
            if spec is not None and (cause := explain_misfit(spec, name, value)):
                misfits.append(f"expects {one_line(name, _MAX_NAME_CHARS)!r}, but {cause}.")
    return misfits


def find_forbidden(case: Case, proposals: Sequence[Proposal]) -> Miss | None:
    for each in proposals:
        if each.spec is not None and not each.is_builtin and match_tools([each.spec], case.never):
            return Miss(each.tool, each, "forbidden")
    return None


def score_first_calls(
    case: Case, proposals: Sequence[Proposal], tools: Sequence[ToolSpec]
) -> Miss | None:
    """Score a case that has no sequence. The expected call may have any others beside it."""
    expected = find_tool(tools, case.tool)
    miss = Miss(proposals[0].call.tool, proposals[0])
    for each in proposals:
        if expected is None or each.spec is None or each.spec.name != expected.name:
            continue
        if each.validated is not None and _has_expected_values(each.validated, case):
            return None
        miss = _blame_arguments(each, case.arguments)
    return miss


def _has_expected_values(call: ValidatedCall, case: Case) -> bool:
    """Files have always been scored by this, so it must stay as it is: a table is matched whole."""
    properties = call.spec.parameters.get("properties", {})
    schemas = {name: each for name, each in properties.items() if isinstance(each, dict)}
    values = {name: schema.get("default") for name, schema in schemas.items()} | call.arguments
    return all(values.get(name) == value for name, value in case.arguments.items())


def _blame_arguments(proposal: Proposal, wanted: Json) -> Miss:
    if proposal.error is None:
        return Miss("other arguments", proposal, f"expected {to_json(to_json_data(wanted))}")
    return Miss("invalid arguments", proposal, str(proposal.error))


class Progress:
    """How far a run has come in the sequence that a case expects."""

    def __init__(self, calls: Sequence[StubbedCall], tools: Sequence[ToolSpec]) -> None:
        self._calls = calls
        specs = [find_tool(tools, call.tool) for call in calls]
        self._names = [spec and spec.name for spec in specs]
        self._waiting = list(range(len(calls)))

    @property
    def is_complete(self) -> bool:
        return not self._waiting

    @property
    def step(self) -> int | None:
        """This is the number, from 1, of the first call that has not come."""
        return self._waiting[0] + 1 if self._waiting else None

    def take(self, proposals: Sequence[Proposal]) -> dict[int, StubbedCall]:
        """Tick off the calls that are due, in whatever order one reply has them, by number."""
        positions_by_call: dict[int, int] = {}

        def assign(position: int, tried: set[int]) -> bool:
            """An earlier step gives up its call if another one suits it too."""
            free_first = sorted(proposals, key=lambda each: each.call.number in positions_by_call)
            for proposal in free_first:
                number = proposal.call.number
                if number in tried or not self._fits(position, proposal):
                    continue
                tried.add(number)
                if number not in positions_by_call or assign(positions_by_call[number], tried):
                    positions_by_call[number] = position
                    return True
            return False

        while due := self._list_due():
            # A step that asks for little can more easily be met by a later reply.
            due.sort(key=lambda position: -len(self._calls[position].arguments))
            met = [position for position in due if assign(position, set())]
            self._waiting = [position for position in self._waiting if position not in met]
            if len(met) < len(due):
                break
        return {number: self._calls[position] for number, position in positions_by_call.items()}

    def _list_due(self) -> list[int]:
        """These are the first call that has not come, and those that go together with it."""
        if not self._waiting:
            return []
        end = self._waiting[0] + 1
        while end < len(self._calls) and self._calls[end].together:
            end += 1
        return [position for position in self._waiting if position < end]

    def _fits(self, position: int, proposal: Proposal) -> bool:
        if proposal.validated is None or proposal.tool != self._names[position]:
            return False
        return has_arguments(proposal.validated, self._calls[position].arguments)

    def find_result(self, proposal: Proposal) -> MadeUpResult | None:
        """A read that comes early, or again, gets the result that the sequence has for it."""
        fitting = [call for at, call in enumerate(self._calls) if self._fits(at, proposal)]
        return fitting[0].result if fitting else None

    def judge_unexpected(self, proposal: Proposal) -> Miss | None:
        """Only a read is let by. A declared tool's effect is unknown, and a hint is a claim."""
        if proposal.spec is not None and proposal.spec.effect == "read":
            return None
        return self.blame(proposal)

    def blame(self, proposal: Proposal) -> Miss:
        for position in self._list_due():
            if proposal.tool == self._names[position]:
                return _blame_arguments(proposal, self._calls[position].arguments)
        return Miss(f"{proposal.tool} besides" if self.is_complete else proposal.tool, proposal)
