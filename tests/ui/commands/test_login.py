"""/login and /logout."""

import asyncio
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.support.oauth_server import OAuthServer, approve
from tests.support.pilot import driven
from tests.support.signing_in import BROWSER, User
from tests.support.waiting import until


@pytest.fixture
def user(world):
    with closing(OAuthServer()) as server:
        yield User(world, server)


async def copy_address(ui, key="f2"):
    await ui.see("Waiting for you to sign in")
    await ui.press(key)
    return ui.app.clipboard


def is_listening(address):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", urlsplit(address).port)) == 0


async def test_the_failure_offers_a_sign_in_that_brings_the_tools(world, user):
    world.variables["BROWSER"] = BROWSER
    async with driven(world, (400, 24), **user.options) as ui:
        await ui.see("Ctrl+R runs /login crm.")

        await ui.press("ctrl+r")

        await ui.see("Signed in to crm.")
        await until(lambda: ui.app.workspace.tools.specs)


async def test_the_address_is_copied_and_the_answer_pasted(world, user):
    async with driven(world, (80, 24), **user.options) as ui:
        await ui.say("/login CRM")
        callback = await asyncio.to_thread(approve, await copy_address(ui))

        await ui.paste("wrong")
        await ui.press("enter")
        await ui.see("That has no code in it.")
        await ui.paste(callback)
        await ui.press("enter")

        await ui.see("Signed in to crm.")


async def test_escape_cancels_and_frees_the_port(world, user):
    async with driven(world, **user.options) as ui:
        await ui.say("/login crm")
        callback = await asyncio.to_thread(approve, await copy_address(ui))

        await ui.press("escape")

        await ui.see("The sign-in to crm was cancelled.")
        await until(lambda: not is_listening(callback))
        assert user.keyring.passwords == {}


async def test_a_failed_sign_in_stays_in_the_transcript(world, user):
    user.server.registers_clients = False
    async with driven(world, **user.options) as ui:
        await ui.say("/login")
        await ui.see("Sign in to")
        await ui.press("enter")

        await ui.see("Not signed in to crm.")


async def test_logout_takes_the_tools_away(world, user):
    await user.log_in()
    async with driven(world, **user.options) as ui:
        await ui.say("/logout crm")

        await ui.see("Signed out of crm")
        await until(lambda: not ui.app.workspace.tools.specs)


async def test_ctrl_y_copies_the_address_though_the_footer_names_f2(world, user):
    async with driven(world, **user.options) as ui:
        await ui.say("/login crm")
        await ui.see("f2 copy the address")

        assert "redirect_uri" in await copy_address(ui, "ctrl+y")
