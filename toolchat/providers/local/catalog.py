"""The models that the `local` profile knows by name."""

from dataclasses import dataclass

from toolchat.config.local_profile import DEMO_LOCAL_MODEL, RECOMMENDED_LOCAL_MODEL


@dataclass(frozen=True)
class LocalModel:
    """A file of weights on Hugging Face."""

    repository: str
    file: str
    label: str = ""
    """The label stands beside the model's name when the user picks one."""


LOCAL_MODELS = {
    RECOMMENDED_LOCAL_MODEL: LocalModel(
        repository="Qwen/Qwen3-4B-GGUF",
        file="Qwen3-4B-Q4_K_M.gguf",
        label="recommended, trained for tools; 2.5 GB download",
    ),
    DEMO_LOCAL_MODEL: LocalModel(
        repository="HuggingFaceTB/SmolLM2-360M-Instruct",
        file="model.safetensors",
        label="a weak demo for two cores; 724 MB download",
    ),
}
