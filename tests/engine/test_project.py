"""A workspace's `.toolchat/` does nothing until it is trusted as it is."""

import pytest

from tests.engine.support import NO_TOOLS, PING_PLUGIN
from toolchat.core import events as ev
from toolchat.engine.project import Project

PLUGIN = "from toolchat import *\n" + PING_PLUGIN


@pytest.fixture
def project(world, environment):
    world.write(".toolchat/tools/own.py", PLUGIN)
    world.write(".toolchat/config.toml", '[mcp.theirs]\ncommand = "no-such-program"')
    return Project.at(world.folder, environment)


async def load_namespaces(world):
    await world.conversation(**NO_TOOLS)
    await world.workspace.tools.load_all()
    return [namespace.name for namespace in world.workspace.tools.namespaces]


async def test_an_untrusted_projects_plugins_and_servers_are_not_started(world, project):
    assert await load_namespaces(world) == []


async def test_an_untrusted_project_is_pointed_out_once(world, project):
    await load_namespaces(world)
    await world.workspace.tools.load_all()

    assert [notice.offer for notice in world.events_of(ev.Notice)] == ["/trust"]


async def test_a_trusted_projects_plugins_and_servers_are_started(world, project):
    await project.trust(await project.read_files())

    assert await load_namespaces(world) == ["own", "theirs"]


async def test_a_review_shows_what_has_changed_since_it_was_trusted(world, project):
    await project.trust(await project.read_files())
    assert (await project.review()).diff == ""

    world.write(".toolchat/tools/own.py", PLUGIN + "extra = 1\n")

    assert "\n+extra = 1" in (await project.review()).diff


async def test_trust_covers_the_files_as_they_were_reviewed(world, project):
    review = await project.review()
    world.write(".toolchat/tools/own.py", PLUGIN + "extra = 1\n")

    await project.trust(review.files)

    assert not await project.is_trusted()


async def test_trusting_no_files_revokes_trust(project):
    await project.trust(await project.read_files())

    await project.trust({})

    assert not await project.is_trusted()
