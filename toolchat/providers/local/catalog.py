"""The models that the `local` profile knows by name."""

from dataclasses import dataclass

from toolchat.config.local_profile import (
    DEMO_LOCAL_MODEL,
    RECOMMENDED_LOCAL_MODEL,
    SMALL_LOCAL_MODEL,
)


@dataclass(frozen=True)
class LocalModel:
    """A file of weights on Hugging Face."""

    repository: str
    file: str
    label: str = ""
    """The label stands beside the model's name when the user picks one."""
    suits_a_first_start: bool = True


LOCAL_MODELS = {
    RECOMMENDED_LOCAL_MODEL: LocalModel(
        repository="Qwen/Qwen3-4B-GGUF",
        file="Qwen3-4B-Q4_K_M.gguf",
        label="recommended, trained for tools; 2.5 GB download",
    ),
    SMALL_LOCAL_MODEL: LocalModel(
        repository="ibm-granite/granite-4.0-350m",
        file="model.safetensors",
        label="for two cores, calls tools; 705 MB download",
    ),
    DEMO_LOCAL_MODEL: LocalModel(
        repository="HuggingFaceTB/SmolLM2-360M-Instruct",
        file="model.safetensors",
        label="a weak demo; 724 MB download",
        suits_a_first_start=False,
    ),
}
