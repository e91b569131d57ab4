"""Makes pictures of the real app, on a scripted server and the example shop.

It needs rsvg-convert. Run it as `python -m screenshots.make`.
"""

import asyncio
import io
import json
import re
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

from PIL import Image

from screenshots.tap_scene import holding_a_call
from screenshots.why_scene import ask_why, script_refusal
from tests.benchmarks import fresh_world
from tests.support.pilot import driven
from tests.support.server import answer, asking, delta, usage
from toolchat.util.folders import shipped_tools_folder

HERE = Path(__file__).parent
SIZE = (112, 30)
NARROW_SIZE = (80, 24)
TAP_SIZE = (112, 26)
FRAME_MILLISECONDS = 170
LAST_FRAME_MILLISECONDS = 3500
FONTS = "font-family: 'DejaVu Sans Mono', 'Noto Sans Mono CJK SC';"

REQUEST = "Refund Ada's last order, and tell her."
MAIL = """\
Hello Ada,

We are sorry that your teapot arrived damaged.
We have paid back the whole $34.00.

The shop"""
ANSWER = """\
Order **1042** is refunded, and Ada has been told.

| Order | Item | Refund |
|---|---|---|
| 1042 | Teapot | $34.00 |

To see it in the books:

```sql
SELECT status FROM orders WHERE id = 1042;
```"""

PRICES = "TAX = 0.2\n\n\ndef total(cents):\n    return cents + cents * TAX\n"
CHECK = "from prices import total\n\nassert total(999) == 1198.8, total(999)\n"

ORDERS = '''\
import logging

LINES = {1042: [("Teapot", 3400), ("Postage", 450)]}


def total(order: int) -> int:
    """Add an order up, in cents."""
    logging.info("adding up order %s", order)
    cents = sum(price for _, price in LINES[order])
    breakpoint()
    return round(cents * 1.2)
'''

DESK = '''\
import sys

from mcp.server import MCPServer

server = MCPServer("desk")
ROOMS = {"Birch": 4, "Alder": 10}


@server.tool()
def find_room(seats: int) -> list[str]:
    """List the rooms that seat at least so many."""
    print(f"looking through {len(ROOMS)} rooms", file=sys.stderr)
    return [name for name, size in ROOMS.items() if size >= seats]


server.run()
'''
DESK_BOOKING = '''\
@server.tool()
def book(room: str) -> str:
    """Book a room."""
    print(f"writing {room} into the ledger", file=sys.stderr)
    return f"{room} is booked."


server.run()
'''

# These keys lead from the chat to each screen's picture.
SCREEN_KEYS = {
    "calls": ["tab", "up", "up"],
    "inspector": ["tab", "up", "up", "i"],
    "sessions": ["ctrl+o", "down"],
    "tools": ["ctrl+t", "down", "down"],
}


def slow_down(events, seconds=0.05):
    steps = []
    for event in events:
        steps += [event, partial(time.sleep, seconds)]
    return steps


def rasterize(svg):
    svg = re.sub(r"font-family: [^;]*;", FONTS, svg)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")
    converted = subprocess.run(
        ["rsvg-convert", "--zoom=0.8", "-b", "#0b0d10"],
        input=svg.encode(),
        capture_output=True,
        check=True,
    )
    return Image.open(io.BytesIO(converted.stdout)).convert("RGB")


async def take_picture(ui, name):
    await ui.pilot.pause(0.4)
    rasterize(ui.app.export_screenshot()).save(HERE / f"{name}.png", optimize=True)


async def film(ui, frames):
    while True:
        frames.append(ui.app.export_screenshot())
        await asyncio.sleep(0.15)


def save_film(frames):
    images = [rasterize(frame) for frame in frames]
    # A frame late in the scene has all of its colours.
    palette = images[len(images) * 2 // 3].quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
    first.save(
        HERE / "demo.gif",
        save_all=True,
        append_images=rest,
        duration=[FRAME_MILLISECONDS] * len(rest) + [LAST_FRAME_MILLISECONDS],
        loop=0,
    )


def script_refund(server, pause):
    """The second reply calls `pause` in the middle of the mail."""
    thought = delta(reasoning_content="I need her orders first.")
    find = asking(("crm.find", {"email": "ada@example.com"}), size=4)
    remark = answer("Her last order is the teapot. Refunding it now.", size=4)[:-1]
    calls = asking(
        ("billing.refund", {"order": 1042, "reason": "arrived damaged"}),
        ("crm.email", {"customer": 1, "subject": "Your refund", "body": MAIL}),
        size=4,
    )
    server.play(
        [*slow_down([thought, *find]), usage(1480, 31)],
        [*slow_down([*remark, *calls[:-9]]), pause, *slow_down(calls[-9:]), usage(1590, 96, 1408)],
        [*slow_down(answer(ANSWER, size=6)), usage(1730, 64, 1536)],
    )


async def play_refund(world, ui):
    """Play the main scene, which is also filmed."""
    may_go_on = threading.Event()
    script_refund(world.server, may_go_on.wait)
    frames = []
    camera = asyncio.create_task(film(ui, frames))

    for word in REQUEST.split():
        ui.composer.insert(f"{word} ")
        await asyncio.sleep(0.2)
    await ui.press("enter")
    await ui.see("We have paid")
    await take_picture(ui, "streaming")

    may_go_on.set()
    for name in ("billing.refund", "crm.email"):
        await ui.see(f"Approve {name}?")
        await asyncio.sleep(2)
        await ui.confirm()
    await ui.wait_until_idle()
    await asyncio.sleep(0.5)

    camera.cancel()
    await take_picture(ui, "chat")
    save_film(frames)


async def play_edit(world, ui):
    world.write("prices.py", PRICES)
    world.write("check.py", CHECK)
    reads = asking(("fs.search", {"pattern": "def total"}), ("fs.read", {"path": "prices.py"}))
    remark = answer("The tax leaves fractions. I will round, check, and commit.")[:-1]
    change = {"path": "prices.py", "old": "cents + cents * TAX", "new": "round(cents * (1 + TAX))"}
    changes = asking(
        ("fs.edit", change),
        ("shell.run", {"command": "python3 - < check.py"}),
        ("shell.run", {"command": "git commit -am 'Round totals'"}),
    )
    conclusion = answer("Totals are rounded now, but `check.py` still expects a fraction.")
    world.server.play(
        [*slow_down(reads, 0.03), usage(1400, 20)],
        [*slow_down([*remark, *changes], 0.02), usage(1460, 60)],
        [*slow_down(conclusion), usage(1560, 12)],
    )

    await ui.say("Round the totals to whole cents.")
    await ui.wait_for_approval()
    await take_picture(ui, "approval")
    await ui.confirm()
    await ui.see("2 of 3")
    await ui.confirm()
    await ui.see("3 of 3")
    await ui.press("escape")
    await ui.wait_until_idle()


async def play_breakpoint(world, ui):
    world.server.play(asking(("orders.total", {"order": 1042})))
    await ui.say("What does order 1042 come to?")
    await ui.see("pdb · orders.total")
    await asyncio.sleep(1)
    ui.press_at_once(*"p cents", "enter")
    await ui.see("3850")
    await take_picture(ui, "breakpoint")


async def play_mcp(world, ui):
    world.server.play(
        asking(("desk.find_room", {"seats": 8})),
        answer("Alder seats eight. I have no way to book it."),
        asking(("desk.book", {"room": "Alder"})),
        answer("Alder is yours."),
    )
    await ui.say("Book a room for eight.")
    await ui.see("no way to book")
    await ui.wait_until_idle()
    world.write("server.py", DESK.replace("server.run()\n", DESK_BOOKING))
    await ui.see("+ book")
    await ui.say("Try again.")
    await ui.see("Alder is yours")
    await ui.wait_until_idle()
    await ui.press("tab")
    await take_picture(ui, "mcp")


async def main():
    with fresh_world() as world:
        url = json.dumps(world.server.url)
        world.configure(f'[profiles.demo]\nbase_url = {url}\nprices = "openai"')
        shop = world.folders.home / "tools"
        shop.symlink_to(shipped_tools_folder() / "examples")
        options = {"shipped": True, "tools": (shop,), "profile": "demo", "model": "scripted"}

        async with driven(world, SIZE, **options) as ui:
            await play_refund(world, ui)
            await ui.say("/new")
            await play_edit(world, ui)
            for name, keys in SCREEN_KEYS.items():
                await ui.press(*keys)
                await take_picture(ui, name)
                await ui.press("escape")
                ui.screen.panes.action_leave()

        async with driven(world, NARROW_SIZE, continue_latest=True, **options) as ui:
            await ui.say("/theme")
            await take_picture(ui, "narrow-light")

    with fresh_world() as world:
        orders = world.write("orders.py", ORDERS).with_name("orders.py:total")
        async with driven(world, SIZE, tools=(orders,), allow=("orders.total",)) as ui:
            await play_breakpoint(world, ui)

    with fresh_world() as world:
        world.write("server.py", DESK)
        python = json.dumps(sys.executable)
        world.configure(f'[mcp.desk]\ncommand = {python}\nargs = ["server.py"]')
        async with driven(world, SIZE, allow=("desk.*",)) as ui:
            await play_mcp(world, ui)

    with fresh_world() as world:
        async with holding_a_call(world, TAP_SIZE) as ui:
            await take_picture(ui, "tap")

    with fresh_world() as world:
        async with driven(world, TAP_SIZE, request=script_refusal(world), model=None) as ui:
            await ask_why(ui)
            await take_picture(ui, "why")


if __name__ == "__main__":
    asyncio.run(main())
