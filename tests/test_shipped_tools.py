"""fs, net, sql, weather and the example shop."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.server import Http, Server
from toolchat import paths


@pytest.fixture
def call(world):
    chat = world.chat("approve", shipped=True, tools=(paths.shipped_tools() / "examples",), deny=("fs.read(vault/**)",))

    async def call(name, **arguments):
        return (await chat.call(name, json.dumps(arguments))).shown

    return call


async def test_pages_join_into_the_file_however_it_was_saved(world, call):
    text = "".join(f"строка {n}\n" for n in range(900))
    world.write("a", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    pages, footer = [], "start_line=1]"
    while footer:
        page, _, footer = (await call("fs.read", path="a", start_line=int(footer.split("=")[1][:-1]))).partition(
            "[lines"
        )
        pages.append(page)
    assert len(pages) > 2 and "".join(pages) == text


@pytest.mark.parametrize(
    ("data", "told"),
    [(b"a\ncaf\xe9", "not UTF-8 text (line 2)"), (b"a\0", "binary"), (b"x" * 600_000, "500 KB")],
    ids=range(3),
)
async def test_what_cannot_be_read_says_why(world, call, data, told):
    world.write("a", data)
    assert told in await call("fs.read", path="a")


async def test_changes_keep_what_they_do_not_mean_to_change(world, call):
    file = world.write("a", b"\xef\xbb\xbfone\r\ntwo\nthree\r\naaa")
    file.chmod(0o751)
    await call("fs.edit", path="a", old="one\ntwo", new="1\n\\2")
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n\\2\nthree\r\naaa"
    assert "more than once" in await call("fs.edit", path="a", old="aa", new="b")
    await call("fs.write", path="a", content="x\ny\n")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"\xef\xbb\xbfx\r\ny\r\n", 0o751)
    assert list(world.workspace.iterdir()) == [file]


async def test_search_skips_ignored_secret_denied_and_outside_files(world, call):
    for name in ("a.py", "build/b", "sub/c.log", "sub/keep.log", ".env", "id_rsa", "vault/d", ".git/e", "../outside"):
        world.write(name, "needle")
    world.write(".gitignore", b"\xef\xbb\xbfbuild/\r\n*.log\r\n")
    world.write("sub/.gitignore", "!keep.log")
    for name, target in (("alias", ".env"), ("out", "../outside")):
        (world.workspace / name).symlink_to(target)
    assert await call("fs.search", pattern="need+le") == "a.py:1:needle\nsub/keep.log:1:needle"
    assert await call("fs.list", path="sub") == "sub/.gitignore\nsub/keep.log"


async def test_fetch_makes_markdown_and_hands_another_host_back_to_the_gate(world, call):
    with closing(Server()) as other:
        world.server.pages |= {
            "/old": Http(302, headers={"Location": "/page"}),
            "/page": Http(
                200, "<h1>Привет</h1><script>x()</script><b>hi</b>", {"Content-Type": "text/html; charset=utf-8"}
            ),
            "/away": Http(302, headers={"Location": f"{other.address}/page"}),
            "/big": Http(200, "x" * 5_100_000),
        }
        assert await call("net.fetch", url=f"{world.server.address}/old") == "# Привет\n\n**hi**"
        assert f"fetch {other.address}/page" in await call("net.fetch", url=f"{world.server.address}/away")
        assert "5 MB" in await call("net.fetch", url=f"{world.server.address}/big")
        assert "http://" in await call("net.fetch", url="file:///nowhere") and other.fetched == []


async def test_weather(world, call):
    address = world.server.address
    world.configure(f'[settings.weather]\ngeocoding_url = "{address}/find"\nforecast_url = "{address}/now"')
    now = {"temperature_2m": -3.5, "weather_code": 73, "wind_speed_10m": 12}
    world.server.pages |= {
        "/find": Http(200, {"results": [{"name": "Oslo", "country": "Norway", "latitude": 59.9, "longitude": 10.7}]}),
        "/now": Http(200, {"current": now, "current_units": {"temperature_2m": "°C", "wind_speed_10m": "km/h"}}),
    }
    report = json.loads(await call("weather.current", city="Oslo&count=9"))
    assert report == {"place": "Oslo, Norway", "sky": "snow", "temperature": "-3.5 °C", "wind": "12 km/h"}
    assert "Oslo%26count" in world.server.fetched[0] and "latitude=59.9" in world.server.fetched[1]
    world.server.pages["/find"] = Http(200, {})
    assert "no place is called" in await call("weather.current", city="Atlantis")


async def test_the_shop_and_read_only_sql(world, call):
    assert "no database" in await call("sql.query", input="SELECT 1")
    assert json.loads(await call("crm.find", email="Ada@example.com"))[0]["order"] == 1042
    assert "3400" in await call("billing.refund", order=1042, reason="broken")
    assert world.questions[-1].preview.text == "Pays back $34.00 for: Teapot"
    assert "not being packed" in await call("shipping.redirect", parcel=1, address="x")
    assert "refunded" in await call("sql.query", input="select status, ';' from orders where id = 1042;")
    for statement in ("DELETE FROM orders", "SELECT 1; DELETE FROM orders", "WITH a AS (SELECT 1) DELETE FROM orders"):
        assert (await call("sql.query", input=statement)).startswith("[error]")
    with closing(sqlite3.connect(world.workspace / "shop.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM orders").fetchone() == (3,)
