"""Copies tensors from a safetensors file into a GGUF file, in llama.cpp's names and layout."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from toolchat.core.errors import ToolchatError

Tensor = NDArray[np.float32]
NamedTensor = tuple[str, Tensor]

# A safetensors file starts with the length of its JSON header, in this many bytes.
_LENGTH_BYTES = 8


def add_tensors(
    writer: gguf.GGUFWriter,
    weights: Path,
    config: dict[str, Any],
    architecture: gguf.MODEL_ARCH,
) -> None:
    gguf_names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, tensor in _split_shared_mlps(_read_tensors(weights)):
        layer = name.split(".")[-2]
        if layer == "q_proj":
            tensor = _interleave_halves(tensor, config["num_attention_heads"])
        elif layer == "k_proj":
            tensor = _interleave_halves(tensor, config["num_key_value_heads"])

        is_matrix = tensor.ndim == 2
        kind = gguf.GGMLQuantizationType.Q8_0 if is_matrix else gguf.GGMLQuantizationType.F32
        gguf_name = gguf_names.get_name(name, try_suffixes=(".weight",)) or name
        writer.add_tensor(gguf_name, gguf.quantize(tensor, kind), raw_dtype=kind)


def _split_shared_mlps(tensors: Iterable[NamedTensor]) -> Iterator[NamedTensor]:
    """Granite keeps the gate and up projections in one matrix. llama.cpp wants Llama's two."""
    for name, tensor in tensors:
        block, _, part = name.partition(".shared_mlp.")
        if part == "input_linear.weight":
            gate, up = np.split(tensor, 2)
            yield f"{block}.mlp.gate_proj.weight", gate
            yield f"{block}.mlp.up_proj.weight", up
        elif part == "output_linear.weight":
            yield f"{block}.mlp.down_proj.weight", tensor
        else:
            yield name, tensor


def _interleave_halves(tensor: Tensor, head_count: int) -> Tensor:
    """Reorder each head's rows, because llama.cpp rotates adjacent pairs and not halves."""
    halves = tensor.reshape(head_count, 2, -1, tensor.shape[1])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def _read_tensors(path: Path) -> Iterator[NamedTensor]:
    # The safetensors library cannot hand bfloat16 to numpy, so the file is mapped directly.
    data = np.memmap(path, mode="r")
    header_length = int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")
    header_end = _LENGTH_BYTES + header_length
    header = json.loads(data[_LENGTH_BYTES:header_end].tobytes())
    body = data[header_end:]

    for name, entry in header.items():
        if name == "__metadata__":
            continue
        # The download is not pinned, and a float16 would pass for a bfloat16 unnoticed.
        if entry["dtype"] != "BF16":
            raise ToolchatError(
                f"{path} has weights in {entry['dtype']}, and toolchat converts only BF16. "
                "Give --model a GGUF file of this model."
            )
        start, end = entry["data_offsets"]
        # A bfloat16 is the upper half of a float32.
        widened = body[start:end].view(np.uint16).astype(np.uint32) << 16
        yield name, widened.view(np.float32).reshape(entry["shape"])
