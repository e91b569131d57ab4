"""Finds out whether the user's own Python can run a host, and what it lacks if it cannot."""

import asyncio
import json
import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from toolchat.core.errors import CallError
from toolchat.sdk import scripts
from toolchat.sdk.installing import write_install_command
from toolchat.util.platform import kill_tree
from toolchat.util.text import one_line

SCRIPTS = Path(scripts.__file__).parent
MIN_PYTHON = (3, 10)
MIN_PYDANTIC = (2, 7)
MAX_ANSWER_SECONDS = 20
MAX_ANSWER_BYTES = 100_000

# The second is a virtual environment on Windows, and the third one of conda's there.
_PROGRAMS_IN_ENVIRONMENT = ("bin/python", "Scripts/python.exe", "python.exe", "bin/python3")


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    program: Path
    """This is what the user named, which may be a script that starts `executable`."""
    executable: str
    prefix: Path
    version: tuple[int, ...]
    pydantic: str
    """This is pydantic's version, and is empty if it is not installed."""


async def examine_interpreter(
    python: Path, workspace: Path, variables: Mapping[str, str]
) -> Interpreter:
    """Run an interpreter, or that of an environment. Raise CallError unless it can run a host."""
    program = await asyncio.to_thread(_find_program, python)
    interpreter = _parse_answer(program, await _ask(program, workspace, variables))
    await asyncio.to_thread(_check, interpreter)
    return interpreter


def _find_program(python: Path) -> Path:
    if not python.is_dir():
        return python
    for name in _PROGRAMS_IN_ENVIRONMENT:
        if (python / name).is_file():
            return python / name
        if (python / name).is_symlink():
            raise CallError(f"{python / name} leads to a Python that is gone. Make {python} again.")
    raise CallError(f"{python} is not a virtual environment: it has no bin/python")


async def _ask(program: Path, workspace: Path, variables: Mapping[str, str]) -> str:
    """Return all that the program prints, up to the limit."""
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            SCRIPTS / "describe.py",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=workspace,  # pyenv's shims choose the version by it.
            env=variables,
            start_new_session=True,
        )
    except OSError as error:
        raise CallError(f"{program} could not start: {error.strerror}") from None

    assert process.stdout is not None
    try:
        async with asyncio.timeout(MAX_ANSWER_SECONDS):
            answer = await process.stdout.readexactly(MAX_ANSWER_BYTES)
    except asyncio.IncompleteReadError as ended:
        answer = ended.partial
    except TimeoutError:
        raise CallError(f"{program} did not answer within {MAX_ANSWER_SECONDS} s") from None
    finally:
        if process.returncode is None:
            await asyncio.to_thread(kill_tree, process.pid)
        await process.communicate()
    return answer.decode(errors="replace")


def _parse_answer(program: Path, answer: str) -> Interpreter:
    """A wrapper or a `sitecustomize` may print lines of its own."""
    for line in answer.splitlines():
        try:
            facts = json.loads(line)
            return Interpreter(
                program=program,
                executable=facts["executable"],
                prefix=Path(facts["prefix"]),
                version=tuple(facts["version"]),
                pydantic=facts["pydantic"],
            )
        except (ValueError, LookupError, TypeError):
            continue
    problem = f"{program} does not work as a Python interpreter"
    if answer.strip():
        problem += f". It said: {one_line(answer, 200)}"
    raise CallError(problem, answer)


def _check(interpreter: Interpreter) -> None:
    if interpreter.version < MIN_PYTHON:
        raise CallError(
            f"{interpreter.program} is Python {_spell(interpreter.version)}, "
            f"and plugins need {_spell(MIN_PYTHON)} or later"
        )
    if tuple(map(int, re.findall(r"\d+", interpreter.pydantic)[:2])) >= MIN_PYDANTIC:
        return

    requirement = shlex.quote(f"pydantic>={_spell(MIN_PYDANTIC)}")
    command = write_install_command(requirement, interpreter.executable, interpreter.prefix)
    found = f"pydantic {interpreter.pydantic}" if interpreter.pydantic else "no pydantic"
    problem = f"{interpreter.program} has {found}, and plugins need {_spell(MIN_PYDANTIC)} or later"
    if interpreter.pydantic.startswith("1."):
        problem += ". That upgrade may break the project, so try it in a second environment"
    raise CallError(f"{problem}. Install it with: {command}")


def _spell(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
