"""llama.cpp splits text by the converted file as Granite's own tokenizer does."""

import httpx2
import pytest

pytestmark = pytest.mark.real

# These are the ids that `tokenizers` 1.0.1 gives, with the publisher's tokenizer.json.
SAMPLES = {
    "I'LL we've DON'T it's": [40, 6, 4178, 584, 3077, 45373, 17773, 433, 596],
    "1234567890 3.14159": [4513, 10961, 16474, 15, 220, 18, 13, 9335, 2946],
    "a\r\n\r\n\t  b   \n\n\n  ": [64, 881, 3762, 293, 262, 1432, 256],
    "Привет, мир! Ёжик": [54745, 28089, 8341, 11, 11562, 78746, 0, 1301, 223, 17394, 38822],
    "你好，世界。こんにちは": [57668, 53901, 3922, 3574, 244, 98220, 1811, 90115],
    '<tool_call>\n{"name": "a__b"}\n': [100270, 198, 5018, 609, 794, 330, 64, 565, 65, 17122],
    "</tool_call><|end_of_text|>\n<|start_of_role|>user": [100271, 100257, 198, 100264, 882],
}


@pytest.mark.parametrize(("text", "ids"), SAMPLES.items())
def test_a_text_gets_the_publishers_token_ids(llama_server, text, ids):
    body = {"content": text, "add_special": True}

    response = httpx2.post(f"{llama_server.address}/tokenize", json=body, trust_env=False)

    assert response.json()["tokens"] == ids
