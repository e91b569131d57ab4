"""Copies a byte-level BPE tokenizer from Hugging Face's `tokenizer.json` into a GGUF file."""

from typing import Any

import gguf


def add_tokenizer(
    writer: gguf.GGUFWriter,
    tokenizer: dict[str, Any],
    config: dict[str, Any],
    pre_tokenizer: str,
) -> None:
    ids_by_token = tokenizer["model"]["vocab"]
    tokens = sorted(ids_by_token, key=ids_by_token.get)
    added_types = {token["content"]: _type_of_added(token) for token in tokenizer["added_tokens"]}
    token_types = [added_types.get(token, gguf.TokenType.NORMAL) for token in tokens]
    merges = [_spell_merge(merge) for merge in tokenizer["model"]["merges"]]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(token_types)
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _type_of_added(token: dict[str, Any]) -> gguf.TokenType:
    """A server hides control tokens from a reply, so `<tool_call>` must not become one."""
    if token["special"]:
        return gguf.TokenType.CONTROL
    return gguf.TokenType.USER_DEFINED


def _spell_merge(merge: str | list[str]) -> str:
    if isinstance(merge, str):
        return merge
    return " ".join(merge)
