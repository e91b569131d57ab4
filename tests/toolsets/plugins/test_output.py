"""What a plugin prints and logs, on its way to the user."""

import asyncio
import random

import pytest

from tests.support.waiting import until
from tests.toolsets.plugins.life import KEY
from toolchat.sdk.printed import MAX_PRINTED_CHARS
from toolchat.toolsets.plugins.output import MAX_BURST_CHARS, Output
from toolchat.util.masking import MASK, Masker

LIBRARY = """
import logging
def work():
    logging.getLogger("library").info("chatter")
    logging.getLogger("library").warning("library warning")
"""
LOGGING = """
    sys.path.append("site-packages")
    import library
    log = logging.getLogger(__name__)

    @tool(effect="read")
    def work():
        log.debug("detail")
        log.info("news")
        library.work()
"""


async def test_output_arrives_in_order_while_the_call_runs(life):
    await life.start("""
    import warnings

    @tool(effect="read")
    def work():
        print("one")
        subprocess.run(["echo", "two"], stdout=sys.stdout)
        sys.stderr.buffer.write("thrée\\n".encode())
        warnings.warn("four")
        subprocess.Popen([sys.executable, "-c", "import time; print('five'); time.sleep(600)"])
        _note("printed")
        _wait_for("go")
    """)
    shown = []
    call = await life.begin("own.work", show_output=shown.append)
    await until(lambda: "".join(shown).endswith("five\n"))
    life.touch("go")
    result = await call
    assert result.debug == "".join(shown).strip()
    assert result.debug.startswith("one\ntwo\nthrée\n")
    assert "UserWarning: four" in result.debug
    assert result.text == "success"


async def test_calls_side_by_side_keep_their_own_output(life):
    await life.start("""
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(1)
    both = threading.Barrier(2)

    def _say(word):
        both.wait()
        print(word)
        pool.submit(print, word).result()
        thread = threading.Thread(target=print, args=[word])
        thread.start()
        thread.join()
        both.wait()

    @tool(effect="read")
    def plain():
        _say("a")

    @tool(effect="read")
    async def awaited():
        print("b")
        await asyncio.to_thread(_say, "b")
    """)
    plain, awaited = await asyncio.gather(life.result("own.plain"), life.result("own.awaited"))
    assert plain.debug.split() == ["a"] * 3
    assert awaited.debug.split() == ["b"] * 4


@pytest.mark.parametrize(
    ("setup", "shown"),
    [
        ("", ["INFO own: news", "WARNING library: library warning"]),
        ("logging.basicConfig(format='%(message)s')", ["news", "library warning"]),
        ("logging.basicConfig(format='%(message)s', level='WARNING')", ["library warning"]),
        (
            "logging.basicConfig(format='%(message)s', level='DEBUG')",
            ["detail", "news", "chatter", "library warning"],
        ),
        ("logging.disable(logging.INFO)", ["WARNING library: library warning"]),
        (
            "logging.getLogger('library').setLevel('INFO'); log.setLevel('DEBUG')",
            ["DEBUG own: detail", "INFO own: news", "WARNING library: library warning"],
        ),
    ],
)
async def test_logging_shows_the_plugins_own_news_until_it_chooses(life, setup, shown):
    (life.workspace / "site-packages").mkdir()
    (life.workspace / "site-packages/library.py").write_text(LIBRARY)
    await life.start(f"{LOGGING}\n    {setup}\n")
    assert (await life.result("own.work")).debug.splitlines() == shown


async def test_a_plugin_can_wrap_its_stdout_anew(life):
    await life.start("""
    import io
    io.TextIOWrapper(sys.stdout.buffer)

    @tool(effect="read")
    def work():
        print("still open \\ud800")
    """)
    assert (await life.result("own.work")).debug == "still open \\ud800"


async def test_a_traceback_follows_the_output_and_is_masked(life):
    await life.start(f"""
    @tool(effect="read")
    async def work():
        print("half a line", end="")
        raise KeyError("{KEY}")
    """)
    shown = []
    call = asyncio.create_task(life.run(await life.validate("own.work"), show_output=shown.append))
    await asyncio.wait([call])
    assert "".join(shown).strip() == call.exception().debug
    assert call.exception().debug.startswith("half a line\n")
    assert call.exception().debug.endswith(f"KeyError: '{MASK}'")


@pytest.mark.parametrize("seed", range(20))
async def test_keys_are_masked_wherever_the_output_is_split(seed):
    chance = random.Random(seed)
    keys = [KEY, f"{KEY}-and-longer", "ends-like-a-start-sk", "two\nlines-of-a-kéy"]
    masker = Masker({})
    for key in keys:
        masker.add(key)
    text = " ".join(chance.choices([*keys, "sk-01", "é", "\n"], k=30))
    data = text.encode()
    cuts = sorted(chance.choices(range(len(data)), k=150))

    shown = []
    output = Output(masker, shown.append)
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        output.feed(data[start:end])
        output.flush()
    output.finish()

    assert "".join(shown) == masker.mask(text)


async def test_a_flood_is_bounded_in_size_and_rate():
    shown = []
    output = Output(Masker({}), shown.append)
    for _ in range(1000):
        output.feed(b"x" * 999 + b"\n")
    assert len(shown) == 1
    kept = output.finish()
    assert shown[1].startswith("\n[899,000 characters came too fast to show]\n")
    assert len(shown[1]) < MAX_BURST_CHARS + 100
    assert len(kept) <= MAX_PRINTED_CHARS


async def test_a_log_line_names_its_logger(life):
    await life.start("""
    @tool(effect="read")
    def charge():
        logging.getLogger("shop.billing").warning("declined")
    """)
    assert (await life.result("own.charge")).debug == "WARNING shop.billing: declined"
