"""The rules by which servers refuse a request to Messages."""

from itertools import groupby

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_object, as_text
from toolchat.dialects.messages.blocks import is_call, is_thinking
from toolchat.dialects.messages.tool_rules import check_choice, check_tools
from toolchat.dialects.paths import JsonPath, list_parts
from toolchat.dialects.request_rules.calls import check_id, check_name
from toolchat.dialects.request_rules.forms import check_form, check_parts
from toolchat.dialects.request_rules.pairing import Call, Pairing
from toolchat.dialects.request_rules.review import Review, locate, quote
from toolchat.dialects.writing.providers import LONG_NAME, Spelling

_CALL_ID = Spelling(pattern=r"[A-Za-z0-9_-]+", words="only letters, digits, `_` and `-`")
_MAX_CACHE_MARKS = 4
# Each of Chat Completions' fields has this in its place.
_FOREIGN_FIELDS = {
    "parallel_tool_calls": "`tool_choice.disable_parallel_tool_use`",
    "max_completion_tokens": "`max_tokens`",
    "response_format": "`output_config.format`",
    "reasoning_effort": "`output_config.effort`",
    "stop": "`stop_sequences`",
    "functions": "`tools`",
    "stream_options": "nothing, since usage always comes",
}

_Blocks = list[tuple[JsonPath, Json]]


def apply_rules(review: Review) -> None:
    _check_fields(review)
    names = check_tools(review)
    check_choice(review, names)
    messages = review.list_messages()
    _History(review, names).check(messages)
    _check_cache_marks(review, messages)


def _check_fields(review: Review) -> None:
    body = review.body
    limit = body.get("max_tokens")
    if not isinstance(limit, int):
        review.add_malformed(locate((), body, "max_tokens"), "`max_tokens`", limit, "a number")
    if review.provider.takes_unknown_fields:
        return
    for key, own in _FOREIGN_FIELDS.items():
        if key in body and (key != "max_completion_tokens" or isinstance(limit, int)):
            problem = f"`{key}` is a field of Chat Completions, which {review.server} refuses here."
            review.add("wrong-form", (key,), problem, f"In its place, send {own}.")


class _History:
    def __init__(self, review: Review, tool_names: set[str]) -> None:
        self._review = review
        self._tool_names = tool_names
        self._is_held = as_object(review.body.get("thread")).get("type") == "continue"
        self._pairing = Pairing(review, server_holds_calls=self._is_held)
        self._turn: list[_Blocks] = []
        """These are the replies since the user last wrote anything but results."""

    def check(self, messages: _Blocks) -> None:
        own = [each for each in messages if not check_form(self._review, self._pairing, *each)]
        last_path = messages[-1][0] if messages else ()
        # The server joins neighbours of one role.
        for role, run in groupby(own, lambda each: each[1].get("role")):
            blocks = []
            for path, message in run:
                blocks += self._read_message(path, message, is_last=path == last_path)
            if role == "assistant":
                self._check_reply(blocks)
            else:
                self._check_answer(blocks)
        self._pairing.finish()
        if self._review.provider.proof == "signature" and not self._is_held:
            self._check_turn_begins_with_thinking()

    def _read_message(self, message_path: JsonPath, message: Json, *, is_last: bool) -> _Blocks:
        review = self._review
        role = message.get("role")
        content = message.get("content")
        path = locate(message_path, message, "content")
        if role == "system" and message_path[-1] == 0:
            problem = "The first message has the role `system`."
            fix = "Send the prompt in the request's own `system` field."
            review.add("wrong-form", message_path, problem, fix)
        elif role not in ("user", "assistant", "system"):
            place = locate(message_path, message, "role")
            review.add_unreadable(place, "a message's role", role, "user or assistant")
            return []

        if content in ("", []):
            if not (is_last and role == "assistant") and message.keys() <= {"role", "content"}:
                review.add("empty-content", path, "A message is empty.", "Leave the message out.")
            return []
        if isinstance(content, str):
            blocks: _Blocks = [(path, {"type": "text", "text": content})]
        elif isinstance(content, list):
            blocks = list(review.list_objects(path, content, "a block"))
        else:
            review.add_unreadable(
                path, "a message's content", content, "a string or a list of blocks"
            )
            return []
        check_parts(review, path, content)
        self._check_blocks(blocks)
        return blocks

    def _check_blocks(self, blocks: _Blocks) -> None:
        for path, block in blocks:
            if not isinstance(block.get("type"), str):
                self._review.add_unreadable(path, "a block's type", block.get("type"), "a string")
            elif block["type"] == "text" and not as_text(block.get("text")).strip():
                problem = "A block of text is blank."
                self._review.add("empty-content", path, problem, "Leave it out.", cause="blank")

    def _check_reply(self, blocks: _Blocks) -> None:
        calls = []
        for path, block in blocks:
            if is_call(block):
                calls.append(self._check_call(path, block))
            elif block.get("type") == "tool_result":
                self._refuse_role(path, block, "user", block.get("tool_use_id"))
            elif is_thinking(block) and self._review.provider.proof == "signature":
                self._check_signature(path, block)
        self._pairing.add_reply(calls)
        self._turn.append(blocks)

    def _check_call(self, path: JsonPath, call: Json) -> Call:
        check_id(self._review, path, call, "id", _CALL_ID)
        check_name(self._review, path, call, "call", LONG_NAME)
        if not isinstance(call.get("input"), dict):
            place = locate(path, call, "input")
            wanted = "the arguments as an object, not as text,"
            self._review.add_malformed(place, "a call's `input`", call.get("input"), wanted)
        return Call(path, as_text(call.get("id")))

    def _refuse_role(self, path: JsonPath, block: Json, role: str, call_id: object) -> None:
        self._pairing.excuse(call_id)
        problem = f"A `{block['type']}` block is in a message of the wrong role."
        fix = f"Put it in a message with the role `{role}`."
        self._review.add("wrong-form", path, problem, fix, cause=role)

    def _check_answer(self, blocks: _Blocks) -> None:
        has_results = False
        for path, block in blocks:
            if block.get("type") == "tool_result":
                has_results = True
                self._pairing.add_result(path, block.get("tool_use_id"))
                self._check_result(path, block)
            elif is_call(block):
                self._refuse_role(path, block, "assistant", block.get("id"))
            elif block.get("type") in ("text", "image", "document"):
                self._pairing.end_results()
        if not has_results:
            self._turn = []

    def _check_result(self, result_path: JsonPath, result: Json) -> None:
        review = self._review
        content = result.get("content")
        path = locate(result_path, result, "content")
        is_list = isinstance(content, list) and all("type" in as_object(each) for each in content)
        if not is_list and not isinstance(content, str | None):
            wanted = "a string, such as the result's JSON,"
            review.add_malformed(path, "a result's content", content, wanted)
            return
        if result.get("is_error") and not content:
            problem = "A result is marked as an error, but is empty."
            review.add("empty-content", path, problem, "Say in it what went wrong.")
        check_parts(review, path, content)
        blocks = list_parts(path, content)
        self._check_blocks(blocks)
        for place, block in blocks:
            name = as_text(block.get("tool_name"))
            is_known = name in self._tool_names or "tools" in review.unreadable
            if block["type"] == "tool_reference" and not is_known:
                problem = f"A result loads the tool {quote(name)}, which is not in `tools`."
                fix = "Keep a tool in the list for as long as the history refers to it."
                review.add("deferred-tool", place, problem, fix, cause=("reference", name))

    def _check_signature(self, path: JsonPath, block: Json) -> None:
        key = "signature" if block["type"] == "thinking" else "data"
        if not block.get(key):
            self._review.add(
                "dropped-signature",
                path,
                f"A `{block['type']}` block has no `{key}`, which {self._review.server} needs.",
                "Send thinking blocks back exactly as they came, and leave out another model's.",
                cause="signature",
            )

    def _check_turn_begins_with_thinking(self) -> None:
        """With adaptive thinking a model may skip it, so only a budget proves that it is lost."""
        if as_object(self._review.body.get("thinking")).get("type") != "enabled" or not self._turn:
            return
        first = self._turn[0]
        if any(is_call(block) for _, block in first) and not is_thinking(first[0][1]):
            self._review.add(
                "dropped-reasoning",
                first[0][0][:2],
                "A reply with calls does not begin with its thinking block, "
                f"which {self._review.server} needs back.",
                "Send the reply's content back whole and in order, thinking included.",
            )


def _check_cache_marks(review: Review, messages: _Blocks) -> None:
    body = review.body
    holders = [*list_parts(("tools",), body.get("tools"))]
    holders += list_parts(("system",), body.get("system"))
    for path, message in messages:
        holders += list_parts((*path, "content"), message.get("content"))
    marks = [(*path, "cache_control") for path, each in holders if each.get("cache_control")]
    if len(marks) > _MAX_CACHE_MARKS:
        review.add(
            "cache-marks",
            marks[_MAX_CACHE_MARKS],
            f"The request has {len(marks)} cache marks, and Anthropic takes {_MAX_CACHE_MARKS}.",
            "Take the marks off earlier messages as you add new ones.",
        )
