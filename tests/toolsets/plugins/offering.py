"""Loads one plugin, `p`, for the tests of what can be a tool."""

import json
import textwrap

from tests.support.environment import write_file

IMPORTS = """\
import dataclasses, functools, typing
from typing import Annotated, Any, Literal, Optional, TYPE_CHECKING, TypedDict, Union
from typing_extensions import Doc, NotRequired, Required, TypeAliasType, Unpack
from pydantic import BaseModel, Field
from toolchat import *
"""
POSTPONED = "from __future__ import annotations\n"


async def offer(tools, source, head=""):
    write_file(tools.plugin_folder / "p.py", head + IMPORTS + textwrap.dedent(source))
    await tools.load()
    namespace = tools.namespace("p")
    assert namespace.state == "ready", namespace.debug
    return namespace


async def offer_whole(tools, source, head=""):
    namespace = await offer(tools, source, head)
    assert namespace.error == ""
    return namespace


def effects(namespace):
    return {spec.short_name: spec.effect for spec in namespace.tools}


def reasons(namespace):
    return {skipped.name: skipped.reason for skipped in namespace.skipped}


def properties(tools, name="p.f"):
    return tools.spec(name).parameters["properties"]


async def data(tools, name="p.f", /, **arguments):
    return json.loads(await tools.text(name, **arguments))
