"""Converts SmolLM2's published weights to GGUF."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Tensor = NDArray[np.float32]

# SmolLM2's own chat template drops the tools.
_CHAT_TEMPLATE = Path(__file__).with_name("hermes.jinja")

# A safetensors file starts with the length of its JSON header, in this many bytes.
_LENGTH_BYTES = 8


def convert_smollm(weights: Path, config_file: Path, tokenizer_file: Path, target: Path) -> None:
    """Write the target all at once or not at all, with its matrices quantized to 8 bits."""
    config = json.loads(config_file.read_bytes())
    tokenizer = json.loads(tokenizer_file.read_bytes())

    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(f".{os.getpid()}.part")
    writer = gguf.GGUFWriter(draft, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, tokenizer, config)
    _add_tensors(writer, weights, config)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(target)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(
    writer: gguf.GGUFWriter,
    tokenizer: dict[str, Any],
    config: dict[str, Any],
) -> None:
    ids_by_token = tokenizer["model"]["vocab"]
    tokens = sorted(ids_by_token, key=ids_by_token.get)
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    token_types = [
        gguf.TokenType.CONTROL if token in special_tokens else gguf.TokenType.NORMAL
        for token in tokens
    ]
    merges = [_spell_merge(merge) for merge in tokenizer["model"]["merges"]]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(token_types)
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_CHAT_TEMPLATE.read_text(encoding="utf-8"))


def _spell_merge(merge: str | list[str]) -> str:
    if isinstance(merge, str):
        return merge
    return " ".join(merge)


def _add_tensors(writer: gguf.GGUFWriter, weights: Path, config: dict[str, Any]) -> None:
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in _read_tensors(weights):
        layer = name.split(".")[-2]
        if layer == "q_proj":
            tensor = _interleave_halves(tensor, config["num_attention_heads"])
        elif layer == "k_proj":
            tensor = _interleave_halves(tensor, config["num_key_value_heads"])

        is_matrix = tensor.ndim == 2
        kind = gguf.GGMLQuantizationType.Q8_0 if is_matrix else gguf.GGMLQuantizationType.F32
        gguf_name = gguf_names.get_name(name, try_suffixes=(".weight",)) or name
        writer.add_tensor(gguf_name, gguf.quantize(tensor, kind), raw_dtype=kind)


def _interleave_halves(tensor: Tensor, head_count: int) -> Tensor:
    """Reorder each head's rows, because llama.cpp rotates adjacent pairs and not halves."""
    halves = tensor.reshape(head_count, 2, -1, tensor.shape[1])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def _read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    # The safetensors library cannot hand bfloat16 to numpy, so the file is mapped directly.
    data = np.memmap(path, mode="r")
    header_length = int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")
    header_end = _LENGTH_BYTES + header_length
    header = json.loads(data[_LENGTH_BYTES:header_end].tobytes())
    body = data[header_end:]

    for name, entry in header.items():
        if name == "__metadata__":
            continue
        start, end = entry["data_offsets"]
        # A bfloat16 is the upper half of a float32.
        widened = body[start:end].view(np.uint16).astype(np.uint32) << 16
        yield name, widened.view(np.float32).reshape(entry["shape"])
