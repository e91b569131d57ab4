"""The command and the variables with which a host starts."""

from dataclasses import dataclass

from toolchat.toolsets.environment import ToolEnvironment
from toolchat.util.platform import python_module_command


@dataclass(frozen=True)
class Launch:
    command: list[str]
    variables: dict[str, str]


async def prepare_launch(environment: ToolEnvironment) -> Launch:
    """Raise CallError if the interpreter cannot run a host."""
    variables = {**environment.masker.child_environment(), **environment.file_variables}
    return Launch(python_module_command("toolchat.sdk.host"), variables)
