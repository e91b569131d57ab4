"""Routes each fragment of a call to its call, by a few general rules and no branch per provider."""

from toolchat.core.tools import Json
from toolchat.dialects.calls.arguments import is_whole_object
from toolchat.dialects.decoding.drafts import CallDraft, ReplyDraft, arguments_text, is_same_object

_MAX_GROWTH_BY_SPACING = 16


class CallAssembler:
    """Servers omit, repeat and reuse a call's index, id and name, so none of them is trusted."""

    def __init__(self, draft: ReplyDraft) -> None:
        self._draft = draft
        self._calls_by_index: dict[int, CallDraft] = {}
        self._latest: CallDraft | None = None

    def add(self, fragment: Json) -> None:
        """Read one entry of a delta's `tool_calls`."""
        custom = fragment.get("custom")
        body = custom or fragment.get("function") or {}
        index = None if fragment.get("index") is None else int(fragment["index"])
        call_id = "" if fragment.get("id") is None else str(fragment["id"])
        name = body.get("name") or ""
        arguments = body.get("input" if custom else "arguments")

        call = self._find_call(index, call_id, name, arguments)
        if call is None:
            if not (call_id or name or arguments):
                return
            call = self._draft.open_call(name, index=index)
        elif name and name != call.name:
            self._extend_name(call, name)

        self._latest = call
        if index is not None:
            self._calls_by_index[index] = call
        if not call.id:
            call.id = call_id
        if custom:
            call.style = "custom"
        if fragment.get("extra_content"):
            call.opaque["extra_content"] = fragment["extra_content"]
        if not _restates(call, arguments):
            self._draft.add_arguments(call, arguments)

    def _extend_name(self, call: CallDraft, name: str) -> None:
        """A name can come late, or be in fragments itself."""
        if not name.startswith(call.name):
            name = call.name + name
        self._draft.name_call(call, name)

    def _find_call(
        self,
        index: int | None,
        call_id: str,
        name: str,
        arguments: object,
    ) -> CallDraft | None:
        """Return the call that a fragment continues, or None if it opens one."""
        expected = self._latest if index is None else self._calls_by_index.get(index)

        # Under a new index, a name opens a call even if the id has been seen.
        if expected is None:
            return None if name else self._find_by_id(call_id)

        if call_id and call_id != expected.id:
            owner = self._find_by_id(call_id)
            if owner is not None and index in (None, owner.index):
                return owner

        if name and expected.name and _opens_another_call(expected, call_id, name, arguments):
            return None
        return expected

    def _find_by_id(self, call_id: str) -> CallDraft | None:
        if not call_id:
            return None
        for call in reversed(self._draft.calls):
            if call.id == call_id:
                return call
        return None


def _opens_another_call(call: CallDraft, call_id: str, name: str, arguments: object) -> bool:
    """Judge a fragment that has a name, and comes in the place of a call that has one too."""
    if call_id and call.id and call_id != call.id:
        return True
    if not call.fragments:
        return False
    if name != call.name:
        return True

    # With the same name, only a second object after a whole one shows another call.
    if not _may_follow_whole_object(call, arguments):
        return False
    so_far = call.arguments
    is_placeholder = so_far == "{}"
    # A server that gives ids would have given another call a new one.
    is_restatement = bool(call_id or call.id) and _restates(call, arguments)
    return not is_placeholder and not is_restatement and is_whole_object(so_far)


def _restates(call: CallDraft, arguments: object) -> bool:
    """Say whether a fragment only repeats the call's whole arguments, in any spelling."""
    if call.style != "json" or not _may_follow_whole_object(call, arguments):
        return False
    text = arguments_text(arguments)
    # A short fragment must not cost a reading of all that came before it.
    longest = len(text) * _MAX_GROWTH_BY_SPACING
    if len(call.fragments) > longest or sum(map(len, call.fragments)) > longest:
        return False
    return is_whole_object(text) and is_same_object(call.arguments, text)


def _may_follow_whole_object(call: CallDraft, arguments: object) -> bool:
    """This quick test spares most fragments a parse of all that came before."""
    if not call.fragments or not _opens_object(arguments):
        return False
    return "".join(call.fragments[-2:]).rstrip().endswith("}")


def _opens_object(arguments: object) -> bool:
    if isinstance(arguments, str):
        return arguments.lstrip().startswith("{")
    return isinstance(arguments, dict)
