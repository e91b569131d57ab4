import runpy

import pytest

from tests.support.environment import write_file
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.devtools.scaffold import write_plugin


def test_a_new_plugin_runs(tmp_path):
    plugin = runpy.run_path(write_plugin("hello", tmp_path))

    assert plugin["greet"]("Ada") == "Hello, Ada!"


@pytest.mark.parametrize("name", ["hello", "hello.py"])
def test_the_file_is_named_for_its_namespace(tmp_path, name):
    assert write_plugin(name, tmp_path / "tools") == tmp_path / "tools" / "hello.py"


@pytest.mark.parametrize("name", ["", "_a", "1a", "a__b", "a.b", "../a", "я", "a" * 41, "web"])
def test_a_name_that_cannot_be_a_namespace_is_refused(tmp_path, name):
    with pytest.raises(ConfigError, match="cannot be a namespace"):
        write_plugin(name, tmp_path / "tools")


@pytest.mark.parametrize("existing", ["hello.py", "hello/__init__.py"])
def test_a_plugin_is_never_overwritten_or_shadowed(tmp_path, existing):
    file = write_file(tmp_path / existing, "mine")

    with pytest.raises(ToolchatError, match="already has a plugin hello"):
        write_plugin("hello", tmp_path)

    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "advice"), [("web", "such as my_web"), ("a" * 41, "Shorten"), ("a b", "Use ASCII")]
)
def test_a_refused_name_is_told_its_own_fault(tmp_path, name, advice):
    with pytest.raises(ConfigError, match=advice):
        write_plugin(name, tmp_path)
