"""Converting to GGUF, on a model of one layer that is laid out like Granite."""

import json

import pytest

from tests.support.environment import write_file
from toolchat.core.errors import ToolchatError

gguf = pytest.importorskip("gguf", reason="needs the local extra")
np = pytest.importorskip("numpy")
model = pytest.importorskip("toolchat.providers.local.convert.model")

WIDTH = 32  # This is one block of Q8_0.
CONFIG = {
    "model_type": "granitemoehybrid",
    "max_position_embeddings": 64,
    "hidden_size": WIDTH,
    "intermediate_size": 2,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000,
    "attention_multiplier": 0.5,
    "embedding_multiplier": 12,
    "residual_multiplier": 0.25,
    "logits_scaling": 4,
    "bos_token_id": 2,
    "eos_token_id": 2,
}
TOKENIZER = {
    "model": {"vocab": {"<tool_call>": 1, "a": 0, "<|end|>": 2}, "merges": [["a", "a"]]},
    "added_tokens": [
        {"content": "<tool_call>", "special": False},
        {"content": "<|end|>", "special": True},
    ],
}
ROW_COUNTS = {
    "self_attn.q_proj": 8,
    "self_attn.k_proj": 8,
    "shared_mlp.input_linear": 4,
    "shared_mlp.output_linear": 2,
}


def write_weights(path, dtype):
    """Each row of each matrix is filled with its own number."""
    header = {}
    body = b""
    for name, row_count in ROW_COUNTS.items():
        matrix = np.arange(row_count, dtype=np.float32).repeat(WIDTH)
        bfloat16 = (matrix.view(np.uint32) >> 16).astype(np.uint16).tobytes()
        header[f"model.layers.0.{name}.weight"] = {
            "dtype": dtype,
            "shape": [row_count, WIDTH],
            "data_offsets": [len(body), len(body) + len(bfloat16)],
        }
        body += bfloat16
    encoded = json.dumps(header).encode()
    return write_file(path, len(encoded).to_bytes(8, "little") + encoded + body)


def convert(folder, dtype="BF16", **config):
    write_file(folder / "config.json", json.dumps(CONFIG | config))
    write_file(folder / "tokenizer.json", json.dumps(TOKENIZER))
    write_file(folder / "chat_template.jinja", "the publisher's")
    target = folder / "cache" / "model.gguf"
    weights = write_weights(folder / "model.safetensors", dtype)
    model.convert_model(folder.joinpath, weights, target)
    return gguf.GGUFReader(target)


def field(file, key):
    return file.fields[key].contents()


def row_numbers(file, name):
    [tensor] = [each for each in file.tensors if each.name == f"blk.0.{name}.weight"]
    return [round(row[0]) for row in gguf.dequantize(tensor.data, tensor.tensor_type)]


def test_granites_scales_are_kept(tmp_path):
    file = convert(tmp_path)

    assert field(file, "granite.attention.scale") == 0.5
    assert field(file, "granite.embedding_scale") == 12
    assert field(file, "granite.residual_scale") == 0.25
    assert field(file, "granite.logit_scale") == 4


def test_a_shared_mlp_becomes_gate_up_and_down(tmp_path):
    file = convert(tmp_path)

    assert row_numbers(file, "ffn_gate") == [0, 1]
    assert row_numbers(file, "ffn_up") == [2, 3]
    assert row_numbers(file, "ffn_down") == [0, 1]


def test_the_halves_of_each_head_are_interleaved(tmp_path):
    file = convert(tmp_path)

    assert row_numbers(file, "attn_q") == [0, 2, 1, 3, 4, 6, 5, 7]
    assert row_numbers(file, "attn_k") == [0, 4, 1, 5, 2, 6, 3, 7]


def test_only_a_special_token_becomes_a_control_token(tmp_path):
    file = convert(tmp_path)

    assert field(file, "tokenizer.ggml.tokens") == ["a", "<tool_call>", "<|end|>"]
    assert field(file, "tokenizer.ggml.token_type") == [
        gguf.TokenType.NORMAL,
        gguf.TokenType.USER_DEFINED,
        gguf.TokenType.CONTROL,
    ]


def test_granite_keeps_its_chat_template(tmp_path):
    assert field(convert(tmp_path), "tokenizer.chat_template") == "the publisher's"


def test_smollm_gets_a_chat_template_with_tools(tmp_path):
    file = convert(tmp_path, model_type="llama")

    assert "<tool_call>" in field(file, "tokenizer.chat_template")


def test_weights_of_another_type_are_not_misread(tmp_path):
    with pytest.raises(ToolchatError, match="F16"):
        convert(tmp_path, dtype="F16")


def test_a_full_disk_leaves_no_file_behind_or_open(tmp_path, monkeypatch):
    drafts = []

    def fail(writer):
        drafts.extend(writer.fout)
        raise OSError("No space left on device")

    monkeypatch.setattr(gguf.GGUFWriter, "write_tensors_to_file", fail)

    with pytest.raises(OSError, match="No space"):
        convert(tmp_path)

    assert list((tmp_path / "cache").iterdir()) == []
    assert drafts[0].closed
