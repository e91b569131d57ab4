"""A link must not be the way round a protected place or a deny rule."""

import pytest

from tests.gate.harness import judge, make_call


@pytest.fixture
def deleting(world):
    world.write("store/real/a.py", "")
    world.write("other/a.py", "")
    for link, target in {"link": "middle", "middle": "store/real", "harmless": "other"}.items():
        (world.folder / link).symlink_to(target)

    def verdict_on(name, **options):
        call = make_call("fs.delete", "write", paths=[str(world.folder / name)])
        return judge(world, call, allow=("fs.*",), **options)

    return verdict_on


@pytest.mark.parametrize(("name", "action"), [("link", "ask"), ("harmless", "run")])
def test_deleting_a_link_to_a_plugin_folder_asks(world, deleting, name, action):
    assert deleting(name, tools=(world.folder / "link",)).action == action


@pytest.mark.parametrize(
    ("name", "action"),
    [("link", "ask"), ("middle", "ask"), ("harmless", "run"), ("store/real/a.py", "run")],
)
def test_deleting_a_link_that_a_deny_rule_leads_through_asks(deleting, name, action):
    assert deleting(name, deny=("net.fetch", "fs.read(link/*.csv)")).action == action
