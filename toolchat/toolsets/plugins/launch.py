"""The command and the variables with which a host starts."""

import asyncio
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.plugins.interpreter import SCRIPTS, Interpreter, examine_interpreter
from toolchat.util.platform import python_module_command


@dataclass(frozen=True)
class Launch:
    command: list[str]
    variables: dict[str, str]


async def prepare_launch(environment: ToolEnvironment) -> Launch:
    """Raise CallError if the interpreter cannot run a host."""
    variables = {**environment.masker.child_environment(), **environment.file_variables}
    if environment.python is None:
        return Launch(python_module_command("toolchat.sdk.host"), variables)

    interpreter = await examine_interpreter(environment.python, environment.workspace, variables)
    return await asyncio.to_thread(_launch_in, interpreter, variables)


def _launch_in(interpreter: Interpreter, variables: dict[str, str]) -> Launch:
    parser = find_spec("docstring_parser")
    assert parser is not None and parser.origin is not None
    command = [str(interpreter.program), str(SCRIPTS / "start_host.py"), parser.origin]
    return Launch(command, _activate(interpreter, variables))


def _activate(interpreter: Interpreter, variables: dict[str, str]) -> dict[str, str]:
    """Let a plugin run the project's own programs, such as `alembic`, and not toolchat's."""
    activated = dict(variables)
    activated.pop("VIRTUAL_ENV", None)
    if (interpreter.prefix / "pyvenv.cfg").is_file():
        activated["VIRTUAL_ENV"] = str(interpreter.prefix)
    programs = Path(interpreter.executable).parent
    activated["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path(variables)])
    return activated
