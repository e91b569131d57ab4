"""A known key reaches neither the store, nor a server, nor an export."""

import pytest

from tests.sessions.scripts import send_request, store_events, store_turn, stored_text
from tests.support.environment import KEY
from toolchat.core import events as ev
from toolchat.util.masking import MASK

LATER_KEY = "sk-later-0d4b8e2a6c1f"


@pytest.mark.parametrize("table", ["events", "words", "sessions"])
async def test_a_key_is_masked_in_the_store(library, table):
    await store_turn(library, f"use {KEY}", f"got {KEY}", reply=f"saw {KEY}")

    assert KEY not in stored_text(library, table)
    assert MASK in stored_text(library, table)


async def test_a_key_is_masked_in_a_stored_stream(library):
    await store_events(library, ev.StreamReceived([(0.1, f"data: {KEY}\n")]))

    assert f"data: {MASK}" in stored_text(library, "events")


async def test_a_title_is_masked_before_it_is_cut(library):
    info = await store_turn(library, "x" * 65 + KEY)

    assert KEY[:10] not in info.title


async def test_a_key_is_masked_in_a_new_title(library):
    info = await store_turn(library)
    await library.rename(info.id, KEY)

    assert (await library.refresh(info)).title == MASK


async def test_a_key_is_masked_in_the_title_of_a_fork(environment, library):
    source = await store_turn(library, LATER_KEY)
    environment.masker.add(LATER_KEY)
    fork = await library.fork(source)

    assert (await library.refresh(fork)).title == f"{MASK} (fork)"


async def test_a_key_is_masked_in_the_request_body(log):
    sent = send_request(log, {"tools": [{"description": KEY}], "system": KEY})

    assert sent == f'{{"tools":[{{"description":"{MASK}"}}],"system":"{MASK}"}}'
    assert log.last_request_body == sent


@pytest.mark.parametrize("export_format", ["text", "markdown", "html", "json"])
async def test_a_key_that_became_known_later_is_masked_in_an_export(
    environment,
    library,
    export_format,
):
    info = await store_turn(library, f"use {LATER_KEY}")
    environment.masker.add(LATER_KEY)

    assert LATER_KEY not in await library.export(info, export_format)


@pytest.mark.parametrize("export_format", ["markdown", "html"])
async def test_a_later_key_that_reads_as_markup_is_masked_too(environment, library, export_format):
    key = "sk-later-_0d4b8e2a_-6c1f"
    info = await store_turn(library, f"use {key}", reply=f"saw {key}")
    environment.masker.add(key)

    assert "0d4b8e2a" not in await library.export(info, export_format)
