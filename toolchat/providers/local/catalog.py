"""The models that the `local` profile knows by name."""

from dataclasses import dataclass

from toolchat.config.profiles import DEMO_LOCAL_MODEL, RECOMMENDED_LOCAL_MODEL


@dataclass(frozen=True)
class LocalModel:
    repository: str
    file: str
    label: str = ""


MODELS = {
    RECOMMENDED_LOCAL_MODEL: LocalModel(
        "Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf", "recommended, trained for tools; 2.5 GB download"
    ),
    DEMO_LOCAL_MODEL: LocalModel(
        "HuggingFaceTB/SmolLM2-360M-Instruct", "model.safetensors", "a weak demo for two cores; 724 MB download"
    ),
}
