"""How a function is described, and how its arguments are checked."""

from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BaseModel, ConfigDict, Field

from toolchat import Context, ShellCommand, ToolError, WebUrl, WorkspacePath, tool
from toolchat.sdk.host.tool import Tool
from toolchat.sdk.resources import Resources


class Job(BaseModel):
    files: list[WorkspacePath]
    command: ShellCommand
    url: WebUrl


class OpenBox(BaseModel):
    model_config = ConfigDict(extra="allow")
    size: int = 1


@tool
def find(
    name: str,
    limit: Annotated[int, Field(description="From the field.")] = 5,
    context: Context | None = None,
):
    """Find someone.

    Args:
        name: Their
            name.
        limit: From the docstring.
        missing: This is no parameter.

    Returns:
        One of: a match, or nothing.
    """


@tool
def read(path: WorkspacePath = Path()): ...


@tool
def submit(job: Job): ...


@tool
def pack(box: OpenBox): ...


def describe(function):
    return Tool("ns", function.__name__, function).description


def validate(function, workspace, **arguments):
    return Tool("ns", function.__name__, function).parameters.validate(arguments, workspace)


def test_the_docstring_describes_the_tool():
    assert describe(find).description == "Find someone."


def test_a_colon_in_the_returns_section_survives():
    assert describe(find).returns == "One of: a match, or nothing."


def test_a_field_describes_a_parameter_before_the_docstring_does():
    properties = describe(find).parameters["properties"]
    descriptions = {name: schema["description"] for name, schema in properties.items()}
    assert descriptions == {"name": "Their name.", "limit": "From the field."}


def test_a_path_is_a_plain_string_to_the_model():
    assert "format" not in describe(read).parameters["properties"]["path"]


@pytest.mark.parametrize(
    ("name", "function", "told"),
    [
        ("найти", tool(lambda: None), "must start with a letter, and be ASCII"),
        ("f", tool(lambda *args, **kwargs: None), "use functools.wraps"),
        ("f", tool(freeform=True)(lambda a, b: None), "exactly one text parameter"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused(name, function, told):
    with pytest.raises(TypeError, match=told):
        Tool("ns", name, function)


def test_an_error_lists_the_problems_and_the_parameters(tmp_path):
    with pytest.raises(ToolError) as raised:
        validate(find, tmp_path, nmae="a")
    assert str(raised.value) == (
        "name: Field required; nmae: no such parameter. ns.find takes: name, limit"
    )


def test_the_canonical_arguments_have_their_defaults(tmp_path):
    assert validate(find, tmp_path, name="a").to_canonical_json() == '{"limit": 5, "name": "a"}'


def test_a_model_that_asks_for_extra_keys_gets_them(tmp_path):
    assert validate(pack, tmp_path, box={"colour": "red"}).values["box"].colour == "red"


def test_resources_are_found_at_any_depth(tmp_path):
    job = {"files": ["a"], "command": "ls", "url": "https://a.example"}
    resources = validate(submit, tmp_path, job=job).resources
    assert resources == Resources([str(tmp_path / "a")], ["ls"], ["https://a.example"])


def test_a_default_path_is_a_resource_too(tmp_path):
    assert validate(read, tmp_path).resources.paths == [str(tmp_path)]


def test_the_written_name_of_a_link_is_kept(tmp_path):
    (tmp_path / "link").symlink_to("real")
    aliases = validate(read, tmp_path, path="link").resources.aliases
    assert aliases == {str(tmp_path / "real"): "link"}


@pytest.mark.parametrize("path", ["..", "/", "link/a"])
def test_a_path_outside_the_workspace_is_refused(tmp_path, path):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    with pytest.raises(ToolError, match="outside the workspace"):
        validate(read, tmp_path, path=path)


def test_a_path_that_cannot_be_resolved_is_refused(tmp_path):
    with pytest.raises(ToolError, match="cannot be resolved"):
        validate(read, tmp_path, path="~no-such-user/a")
