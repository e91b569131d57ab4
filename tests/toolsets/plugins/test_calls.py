"""Paths, previews and the context of a call."""

import asyncio
import datetime

import pytest

from tests.support.environment import KEY, write_file
from tests.support.waiting import until
from toolchat import Preview
from toolchat.core.errors import CallError
from toolchat.sdk.paths import PathFilter
from toolchat.util.masking import MASK

SECRET = "a-secret-of-20-chars"
PREVIEWS = """
    def _some(text):
        return text.upper()

    async def _all(**values):
        return Preview(" ".join(values), "diff", "a note")

    def _foresee():
        raise ToolError("it would fail")

    def _faulty():
        raise KeyError("oops")

    @tool(preview=_some)
    def some(text: str, other: int = 1): ...

    @tool(preview=_all)
    def every(text: str, context: Context): ...

    @tool(preview=_foresee)
    def foreseen(): ...

    @tool(preview=_faulty)
    def faulty(): ...
"""


@pytest.fixture
async def previews(tools):
    tools.plugin("show.py", PREVIEWS)
    await tools.load()
    return tools


async def run_known(lab):
    return await lab.run(await lab.validate("lab.known"), settings={"region": "north"})


async def test_a_call_does_not_follow_a_link_that_moved_after_it_was_validated(lab):
    approved = write_file(lab.workspace / "approved.txt", "untouched")
    other = write_file(lab.workspace / "other.txt", "untouched")
    link = lab.workspace / "link"
    link.symlink_to(approved)
    call = await lab.validate("lab.stamp", paths=["link"])
    link.unlink()
    link.symlink_to(other)

    with pytest.raises(CallError, match="leads elsewhere"):
        await lab.run(call)

    assert other.read_text() == "untouched"
    assert approved.read_text() == "untouched"


async def test_a_call_follows_a_link_that_has_stayed(lab):
    target = write_file(lab.workspace / "target.txt", "untouched")
    (lab.workspace / "link").symlink_to(target)
    await lab.result("lab.stamp", paths=["link"])
    assert target.read_text() == "stamped"


async def test_validating_runs_nothing(lab):
    await lab.validate("lab.send", to="ada")
    assert not (lab.workspace / "runs.log").exists()


async def test_a_tool_without_a_preview_has_none(lab):
    assert await lab.preview(await lab.validate("lab.send", to="ada")) is None


async def test_a_preview_gets_only_the_parameters_that_it_names(previews):
    assert await previews.preview(await previews.validate("show.some", text="a")) == Preview("A")


async def test_a_preview_with_keywords_gets_every_parameter(previews):
    call = await previews.validate("show.every", text="a")
    assert await previews.preview(call) == Preview("text context", "diff", "a note")


@pytest.mark.parametrize(("name", "has_debug"), [("show.foreseen", False), ("show.faulty", True)])
async def test_only_a_faulty_preview_fails_with_a_traceback(previews, name, has_debug):
    with pytest.raises(CallError) as raised:
        await previews.preview(await previews.validate(name))
    assert bool(raised.value.debug) == has_debug


async def test_the_context_is_hidden_from_the_model(lab):
    assert not lab.spec("lab.known").parameters.get("properties")


async def test_the_context_gives_settings_and_secrets(lab):
    lab.secrets["lab.token"] = SECRET
    assert (await run_known(lab)).text == f"north {SECRET} 20"


async def test_a_secret_is_masked_once_a_tool_has_had_it(lab):
    lab.secrets["lab.token"] = SECRET
    await run_known(lab)
    assert lab.environment.masker.mask(SECRET) == MASK


async def test_a_missing_secret_names_the_command_that_sets_it(lab):
    with pytest.raises(CallError, match=r"auth set --secret lab\.token"):
        await run_known(lab)


async def test_a_lookup_that_raises_fails_the_call(lab):
    lab.secrets["lab.token"] = RuntimeError("no keyring")
    with pytest.raises(CallError, match="internal error"):
        await run_known(lab)


async def test_progress_reaches_the_caller(lab):
    lab.secrets["lab.token"] = SECRET
    await run_known(lab)
    assert lab.progress == ["halfway"]


async def test_a_flood_of_progress_is_thinned_to_the_latest(tools):
    source = """
        @tool
        def flood(context: Context):
            for number in range(10_000):
                context.progress(number)
            while not os.path.exists("go"):
                time.sleep(0.01)
    """
    tools.plugin("a.py", source)
    await tools.load()
    flood = asyncio.create_task(tools.result("a.flood"))
    await until(lambda: "9999" in tools.progress)
    (tools.workspace / "go").touch()
    await flood
    assert len(tools.progress) < 1000


async def test_denied_paths_reach_the_context(tools):
    tools.plugin("a.py", "@tool\ndef f(c: Context):\n    return c.hidden(c.workspace / 'x')\n")
    await tools.load()
    call = await tools.validate("a.f")
    assert (await tools.run(call, denied_paths=[PathFilter("x", absolute=False)])).text == "true"


async def test_a_date_in_the_settings_arrives_as_text(tools):
    tools.plugin("a.py", "@tool\ndef f(c: Context):\n    return c.settings['since']\n")
    await tools.load()
    result = await tools.run(
        await tools.validate("a.f"), settings={"since": datetime.date(2024, 5, 1)}
    )
    assert result.text == "2024-05-01"


async def test_keys_are_kept_out_of_the_hosts_environment(tools):
    tools.plugin("a.py", "@tool\ndef f():\n    return dict(os.environ)\n")
    await tools.load()
    assert KEY not in await tools.text("a.f")


async def test_a_tool_cannot_reach_the_hosts_pipes(tools):
    tools.plugin(
        "a.py", "@tool\ndef f():\n    os.write(1, b'noise\\n')\n    return os.read(0, 9)\n"
    )
    await tools.load()
    assert await tools.text("a.f") == '""'


async def test_half_a_surrogate_pair_in_a_result_is_replaced(tools):
    tools.plugin("a.py", "@tool\ndef f():\n    return 'a' + chr(0xD800)\n")
    await tools.load()
    assert await tools.text("a.f") == "a\ufffd"


async def test_a_result_larger_than_a_pipe_arrives_whole(lab):
    assert len(await lab.text("lab.echo", text="ab", times=500_000)) == 1_000_000


async def test_async_tools_share_one_loop(tools):
    source = "import asyncio\n@tool\nasync def f():\n    return id(asyncio.get_running_loop())\n"
    tools.plugin("a.py", source)
    await tools.load()
    assert await tools.text("a.f") == await tools.text("a.f")
