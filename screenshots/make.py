"""Pictures of the real app, on a scripted server and the example shop. It needs rsvg-convert.

python -m screenshots.make
"""

import asyncio
import io
import json
import re
import subprocess
import threading
import time
from pathlib import Path

from PIL import Image

from tests.benchmarks import fresh_world
from tests.support.pilot import driven
from tests.support.server import answer, asking, delta, usage
from toolchat import paths

HERE = Path(__file__).parent
SIZE = (112, 30)
MAIL = "Hello Ada,\n\nWe are sorry that your teapot arrived damaged.\nWe have paid back the whole $34.00.\n\nThe shop"
ANSWER = """\
Order **1042** is refunded, and Ada has been told.

| Order | Item | Refund |
|---|---|---|
| 1042 | Teapot | $34.00 |

To see it in the books:

```sql
SELECT status FROM orders WHERE id = 1042;
```"""


def slowly(events, seconds=0.05):
    return [step for event in events for step in (event, lambda: time.sleep(seconds))]


def picture(svg):
    svg = re.sub(r"font-family: [^;]*;", "font-family: 'DejaVu Sans Mono', 'Noto Sans Mono CJK SC';", svg)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace("font-size: 20px", "font-size: 20.26px")
    png = subprocess.run(
        ["rsvg-convert", "--zoom=0.8", "-b", "#0b0d10"], input=svg.encode(), capture_output=True, check=True
    )
    return Image.open(io.BytesIO(png.stdout)).convert("RGB")


async def shoot(ui, name):
    await ui.pilot.pause(0.4)
    picture(ui.app.export_screenshot()).save(HERE / f"{name}.png", optimize=True)


async def film(ui, frames):
    while True:
        frames.append(ui.app.export_screenshot())
        await asyncio.sleep(0.15)


async def refund(world, ui):
    """The main scene, which is also filmed."""
    paused = threading.Event()
    find = asking(("crm.find", {"email": "ada@example.com"}), size=4)
    mail = {"customer": 1, "subject": "Your refund", "body": MAIL}
    act = asking(("billing.refund", {"order": 1042, "reason": "arrived damaged"}), ("crm.email", mail), size=4)
    world.server.play(
        [*slowly([delta(reasoning_content="I need her orders first."), *find]), usage(1480, 31)],
        [
            *slowly([*answer("Her last order is the teapot. Refunding it now.", 4)[:-1], *act[:-9]]),
            paused.wait,
            *slowly(act[-9:]),
            usage(1590, 96, 1408),
        ],
        [*slowly(answer(ANSWER, 6)), usage(1730, 64, 1536)],
    )
    frames = []
    camera = asyncio.create_task(film(ui, frames))
    for word in "Refund Ada's last order, and tell her.".split():  # noqa: SIM905
        ui.composer.insert(f"{word} ")
        await asyncio.sleep(0.2)
    await ui.press("enter")
    await ui.see("We have paid")
    await shoot(ui, "streaming")
    paused.set()
    for name in ("billing.refund", "crm.email"):
        await ui.see(f"Approve {name}?")
        await asyncio.sleep(2)
        await ui.press("ctrl+y")
    await ui.idle()
    await asyncio.sleep(0.5)
    camera.cancel()
    await shoot(ui, "chat")
    palette = (images := [picture(frame) for frame in frames])[len(images) * 2 // 3].quantize(
        255, Image.Quantize.FASTOCTREE
    )
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    first.save(HERE / "demo.gif", save_all=True, append_images=rest, duration=[*[170] * len(rest), 3500], loop=0)


async def edit(world, ui):
    world.write("prices.py", "TAX = 0.2\n\n\ndef total(cents):\n    return cents + cents * TAX\n")
    change = {"path": "prices.py", "old": "cents + cents * TAX", "new": "round(cents * (1 + TAX))"}
    world.server.play(
        [*slowly(asking(("fs.read", {"path": "price.py"})), 0.03), usage(1400, 20)],
        [
            *slowly(asking(("fs.edit", change), ("shell.run", {"command": "git commit -am 'Round totals'"})), 0.02),
            usage(1460, 60),
        ],
        [*slowly(answer("Totals are rounded now. I did not commit.")), usage(1560, 12)],
    )
    await ui.say("Round the totals to whole cents.")
    await ui.dialog()
    await shoot(ui, "approval")
    await ui.press("ctrl+y")
    await ui.see("Approve shell.run?")
    await ui.press("escape")
    await ui.idle()


async def main():
    with fresh_world() as world:
        world.configure(f'[profiles.demo]\nbase_url = {json.dumps(world.server.url)}\nprices = "openai"')
        (shop := world.home / "tools").symlink_to(paths.shipped_tools() / "examples")
        options = {"shipped": True, "tools": (shop,), "profile": "demo", "model": "scripted"}
        async with driven(world, SIZE, **options) as ui:
            await refund(world, ui)
            await ui.say("/new")
            await edit(world, ui)
            for name, keys in {
                "inspector": ["f2", *["down"] * 3],
                "sessions": ["ctrl+o", "down"],
                "tools": ["ctrl+t", "down", "down"],
            }.items():
                await ui.press(*keys)
                await shoot(ui, name)
                await ui.press("escape")
        async with driven(world, (80, 24), continue_latest=True, **options) as ui:
            await ui.say("/theme")
            await shoot(ui, "narrow-light")


if __name__ == "__main__":
    asyncio.run(main())
