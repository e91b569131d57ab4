"""Finds the diff that goes on record with a change, for its card."""

import asyncio

from toolchat.core.errors import CallError
from toolchat.core.toolset import CallContext, ValidatedCall, Validator
from toolchat.gate.judge import Permission
from toolchat.gate.parts import Gate
from toolchat.gate.rules.matching import is_path_denied
from toolchat.sdk.api import Preview

# A call that runs unasked waits no longer for its preview.
MAX_PREVIEW_SECONDS = 3
MAX_DIFF_CHARS = 1_000_000


async def find_diff(
    permission: Permission,
    context: CallContext,
    validator: Validator,
    gate: Gate,
) -> str:
    """Return the masked diff of a call that is about to run, or nothing if none may be kept."""
    call = permission.call
    roots = gate.policy.roots
    is_unreadable = any(
        is_path_denied(path, call, context.denied_paths, roots) for path in call.resources.paths
    )
    if permission.sensitive or is_unreadable:
        return ""

    preview = permission.preview
    if not permission.was_asked:
        preview = await _try_preview(call, context, validator)
    if preview is None or preview.language != "diff" or len(preview.text) > MAX_DIFF_CHARS:
        return ""
    return gate.masker.mask(preview.text)


async def _try_preview(
    call: ValidatedCall,
    context: CallContext,
    validator: Validator,
) -> Preview | None:
    if call.spec.effect == "read" or not call.resources.paths or not call.spec.has_preview:
        return None
    try:
        async with asyncio.timeout(MAX_PREVIEW_SECONDS):
            return await validator.preview(call, context)
    except (CallError, TimeoutError):  # If the call is at fault too, it will say so itself.
        return None
