"""Writes a model's GGUF file: its architecture, its tokenizer and its tensors."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf

from toolchat.providers.local.convert.tensors import add_tensors
from toolchat.providers.local.convert.tokenizer import add_tokenizer

Fetch = Callable[[str], Path]
"""Returns one of the publisher's files, given its name."""

Config = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class _Family:
    """What a model's own files do not say about how llama.cpp must run it."""

    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    """This is llama.cpp's name for the pattern that splits text into words."""
    chat_template: Path | None = None
    """This one is used in place of the publisher's."""


_FAMILIES_BY_MODEL_TYPE = {
    # The catalog's Granite has only attention layers and no experts, whatever its type's name.
    "granitemoehybrid": _Family(architecture=gguf.MODEL_ARCH.GRANITE, pre_tokenizer="dbrx"),
    # SmolLM2's own chat template drops the tools.
    "llama": _Family(
        architecture=gguf.MODEL_ARCH.LLAMA,
        pre_tokenizer="smollm",
        chat_template=Path(__file__).with_name("hermes.jinja"),
    ),
}


def convert_model(fetch: Fetch, weights: Path, target: Path) -> None:
    """Write the target all at once or not at all, with its matrices quantized to 8 bits."""
    config = json.loads(fetch("config.json").read_bytes())
    tokenizer = json.loads(fetch("tokenizer.json").read_bytes())
    family = _FAMILIES_BY_MODEL_TYPE[config["model_type"]]
    chat_template = family.chat_template or fetch("chat_template.jinja")

    writer = gguf.GGUFWriter(None, gguf.MODEL_ARCH_NAMES[family.architecture])
    _add_dimensions(writer, config)
    if family.architecture is gguf.MODEL_ARCH.GRANITE:
        _add_granite_scales(writer, config)
    add_tokenizer(writer, tokenizer, config, family.pre_tokenizer)
    writer.add_chat_template(chat_template.read_text(encoding="utf-8"))
    add_tensors(writer, weights, config, family.architecture)
    _save(writer, target)


def _add_dimensions(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_granite_scales(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _save(writer: gguf.GGUFWriter, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(f".{os.getpid()}.part")
    try:
        with closing(writer):
            writer.write_header_to_file(draft)
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
        draft.replace(target)
    finally:
        # On a full disk, a draft would keep what little room there was.
        draft.unlink(missing_ok=True)
