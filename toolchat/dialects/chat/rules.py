"""The rules by which servers refuse a request to Chat Completions."""

from itertools import pairwise

from toolchat.core.tools import Json
from toolchat.dialects.lenient import as_object, as_text
from toolchat.dialects.paths import JsonPath, list_parts
from toolchat.dialects.request_rules import tools
from toolchat.dialects.request_rules.calls import check_arguments, check_id, check_name
from toolchat.dialects.request_rules.forms import check_form, check_parts
from toolchat.dialects.request_rules.pairing import Call, Pairing
from toolchat.dialects.request_rules.review import Review, locate, quote
from toolchat.dialects.writing.providers import SHORT_NAME

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# With one of these, the assistant's message needs no text.
_REPLY_FIELDS = ("tool_calls", "function_call", "refusal", "audio", "prefix", "partial")
# Gateways carry Gemini's signature in these, in place of `extra_content`.
_GATEWAY_SIGNATURES = ("provider_specific_fields", "reasoning_details", "reasoning_opaque")


def apply_rules(review: Review) -> None:
    _check_choice(review, _check_tools(review))
    messages = review.list_messages()
    _check_history(review, messages)
    if review.provider.proof == "thought_signature":
        _check_signatures(review, messages)
    if review.provider.proof == "reasoning_content" and review.is_thinking:
        _check_reasoning(review, messages)


def _check_tools(review: Review) -> set[str]:
    names = tools.ToolNames(review, SHORT_NAME)
    entries = list(review.list_objects(("tools",), review.body.get("tools"), "a tool"))
    for path, tool in entries:
        match tool:
            case {"type": "function", "function": dict(function)} if "input_schema" not in function:
                names.add((*path, "function"), function)
                tools.check_function(review, (*path, "function"), function)
            case {"type": "custom", "custom": dict(custom)}:
                names.add((*path, "custom"), custom)
            case {"type": str(kind)} if kind not in ("function", "custom"):
                pass  # Several providers have tools of their own.
            case _:
                tools.refuse_tool_form(review, path)
    for path, function in list_parts(("functions",), review.body.get("functions")):
        names.add(path, function)
        tools.check_function(review, path, function)
    tools.check_count(review, len(entries))
    if entries:
        _check_effort(review)
    return names.names


def _check_effort(review: Review) -> None:
    efforts = review.provider.effort_beside_tools
    if efforts is not None and as_text(review.body.get("reasoning_effort")) not in efforts:
        review.add(
            "tools-with-reasoning",
            locate((), review.body, "reasoning_effort"),
            f"On Chat Completions, {review.server} refuses tools while this model reasons.",
            'Use the Responses API, or send "reasoning_effort": "none".',
        )


def _check_choice(review: Review, names: set[str]) -> None:
    body = review.body
    if body.get("tools") == []:
        review.add("empty-list", ("tools",), "`tools` is an empty list.", "Leave the field out.")
        return
    if body.get("tools") is None:
        for key in ("tool_choice", "parallel_tool_calls"):
            if body.get(key) is not None:
                tools.refuse_without_tools(review, key)
        return

    path: JsonPath = ("tool_choice",)
    match body.get("tool_choice"):
        case None | "auto" | "none":
            pass
        case "required":
            tools.check_forcing(review)
        case "any" if review.provider.takes_any_as_choice:
            pass
        case {"type": "allowed_tools", "allowed_tools": {"mode": "auto" | "required"} as allowed}:
            for place, each in list_parts((*path, "allowed_tools", "tools"), allowed.get("tools")):
                _check_chosen(review, place, each, names)
        case choice:
            _check_chosen(review, path, as_object(choice), names)
            tools.check_forcing(review)


def _check_chosen(review: Review, path: JsonPath, choice: Json, names: set[str]) -> None:
    kind = choice.get("type")
    if kind not in ("function", "custom"):
        tools.refuse_choice_form(review)
    else:
        tools.check_chosen(review, (*path, kind), as_object(choice.get(kind)), names)


def _check_history(review: Review, messages: list[tuple[JsonPath, Json]]) -> None:
    pairing = Pairing(review)
    end: tuple[JsonPath, Json] = ((), {})
    for (path, message), (next_path, following) in pairwise([*messages, end]):
        role = message.get("role")
        next_role = following.get("role")
        is_foreign = check_form(review, pairing, path, message)
        if role == "tool":
            pairing.add_result(path, message.get("tool_call_id"))
        elif role == "assistant":
            pairing.add_reply(_check_calls(review, path, message))
        elif not is_foreign:
            pairing.end_results()
        if is_foreign:
            continue

        if role not in _ROLES:
            wanted = "system, user, assistant or tool"
            review.add_unreadable(locate(path, message, "role"), "a message's role", role, wanted)
            continue
        if role == "assistant":
            _check_emptiness(review, path, message, has_results=next_role == "tool")
        _check_content(review, path, message)
        if (role, next_role) == ("tool", "user") and not review.provider.takes_user_after_result:
            review.add(
                "message-order",
                next_path,
                f"A user's message follows a result, which {review.server} refuses.",
                "Put a short message from the assistant between them.",
                cause="user after result",
            )
    pairing.finish()


def _check_calls(review: Review, message_path: JsonPath, message: Json) -> list[Call]:
    list_path = (*message_path, "tool_calls")
    calls = []
    for path, call in review.list_objects(list_path, message.get("tool_calls"), "a call"):
        calls.append(Call(path, as_text(call.get("id") or call.get("call_id"))))
        implied = {"type": "function"} if review.provider.takes_untyped_calls else {}
        match implied | call:
            case {"type": "function", "function": dict(function)}:
                check_name(review, (*path, "function"), function, "call", SHORT_NAME)
                check_arguments(review, (*path, "function"), function)
            case {"type": "custom", "custom": dict(custom)}:
                check_name(review, (*path, "custom"), custom, "call", SHORT_NAME)
            case {"type": "builtin_function"}:
                pass  # Kimi runs such a call itself.
            case _:
                wanted = '{"id", "type": "function", "function": {"name", "arguments"}}'
                review.add_unreadable(path, "a call", call, wanted)
                continue
        check_id(review, path, call, "id", review.provider.call_id)
    return calls


def _check_emptiness(review: Review, path: JsonPath, reply: Json, *, has_results: bool) -> None:
    if has_results and not reply.get("tool_calls"):
        return  # Its calls are lost, which the pairing reports.
    content = reply.get("content")
    is_taken = content == "" and review.provider.takes_empty_replies
    if reply.get("tool_calls") == []:
        problem = "A message's `tool_calls` is an empty list."
        review.add("empty-list", (*path, "tool_calls"), problem, "Leave it out.", cause="calls")
    elif not content and not is_taken and not any(reply.get(key) for key in _REPLY_FIELDS):
        problem = "A message from the assistant has neither text nor calls."
        review.add("empty-content", path, problem, "Leave the message out.")


def _check_content(review: Review, message_path: JsonPath, message: Json) -> None:
    role = message["role"]
    content = message.get("content")
    path = locate(message_path, message, "content")
    if role == "assistant" and not content:
        return
    if role == "tool" and not _is_content(content):
        wanted = "a string, such as the result's JSON,"
        review.add_malformed(path, "a result's content", content, wanted)
    elif role != "function" and not _is_content(content) and "tools" not in message:
        review.add_malformed(path, "a message's content", content, "a string or a list of parts")
    elif role == "tool" and not review.provider.takes_media_in_results:
        _check_text_only(review, path, content)
    check_parts(review, path, content)


def _is_content(content: object) -> bool:
    if isinstance(content, list):
        return bool(content) and all("type" in as_object(part) for part in content)
    return isinstance(content, str)


def _check_text_only(review: Review, path: JsonPath, content: object) -> None:
    for place, part in list_parts(path, content):
        if part["type"] in ("image_url", "file", "input_audio"):
            review.add(
                "media-in-result",
                place,
                f"A result has a part of the type {quote(part['type'])}, "
                f"but {review.server} takes only text there.",
                "Send it in a user's message after the last result.",
                cause="media",
            )


def _check_signatures(review: Review, messages: list[tuple[JsonPath, Json]]) -> None:
    """Only the calls since the user last spoke need one, and only the first of each reply."""
    unsigned: list[JsonPath] = []
    for path, message in messages:
        calls = list_parts((*path, "tool_calls"), message.get("tool_calls"))
        if message.get("role") == "user":
            unsigned = []
        elif calls and not _is_signed(message) and not _is_signed(calls[0][1]):
            unsigned.append(calls[0][0])
    if unsigned:
        review.add(
            "dropped-signature",
            unsigned[0],
            f"A call has lost its thought signature, which {review.server} needs back.",
            "Send each call's `extra_content` back as it came, or for another model's call set "
            '`extra_content.google.thought_signature` to "skip_thought_signature_validator".',
        )


def _is_signed(item: Json) -> bool:
    match item:
        case {"extra_content": {"google": {"thought_signature": str(signature)}}} if signature:
            return True
        case {"id": str(call_id)} if "__thought__" in call_id:  # LiteLLM keeps it there.
            return True
    return any(item.get(key) for key in _GATEWAY_SIGNATURES)


def _check_reasoning(review: Review, messages: list[tuple[JsonPath, Json]]) -> None:
    for path, message in messages:
        reasoning = message.get("reasoning_content")
        is_kept = reasoning or (reasoning == "" and review.provider.takes_empty_reasoning)
        if message.get("tool_calls") and not is_kept:
            review.add(
                "dropped-reasoning",
                path,
                f"A reply with calls has no `reasoning_content`, which {review.server} needs back.",
                "Send it back as it came, or as one space if the reply had none.",
                cause="reasoning_content",
            )
