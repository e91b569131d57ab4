"""A model that follows the advice in its results reads every character exactly once."""

import json
import random
import re

import pytest

from tests.support.environment import KEY
from tests.support.server import answer, asking
from toolchat.config.schema import Limits
from toolchat.core import events as ev
from toolchat.core.approval import Approve
from toolchat.core.history import Round
from toolchat.engine.conversation import GO_ON_NOTE
from toolchat.util.masking import MASK

PAGING = "[profiles.generic]\npaging = true\n"
PAGING_CALL = r"result_read\((?P<arguments>[^)]+)\)"
WITHHELD = re.compile(rf"\[error\] .* withheld: .* {PAGING_CALL}")
CUT = re.compile(rf"\n\[[\d,]+ of [\d,]+ characters cut.* {PAGING_CALL}\]\n?")
RESULT_FOOTER = re.compile(rf"\n\[characters .*; (go on with {PAGING_CALL}|that is all .*)\]\Z")
FILE_FOOTER = re.compile(r"\[lines .*; go on with start_line=(?P<line>\d+)\]\Z")
PAGE_OUTCOME = re.compile(r"lines ([\d,]+)–([\d,]+) of [\d,]+")


def arguments_of(advice):
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", advice["arguments"])}


# Each of these generators yields a call, is sent what the model is shown, and returns a whole text.


def read_file(path):
    text = ""
    start_line = 1
    while True:
        page = yield from call_in_full("fs.read", {"path": path, "start_line": start_line})
        footer = FILE_FOOTER.search(page)
        if footer is None:
            return text + page
        text += page[: footer.start()]
        start_line = int(footer["line"])


def read_rest(advice):
    text = ""
    while advice["arguments"]:
        page = yield from call_in_full("result_read", arguments_of(advice))
        advice = RESULT_FOOTER.search(page)
        text += page[: advice.start()]
    return text


def call_in_full(tool, arguments):
    shown = yield tool, arguments
    while shown.startswith("[error] not run: this turn has reached its limit"):
        shown = yield tool, arguments
    if withheld := WITHHELD.fullmatch(shown):
        return (yield from read_rest(withheld))
    assert not shown.startswith("[error]"), shown

    cut = CUT.search(shown)
    if cut is None:
        return shown
    missing = yield from read_rest(cut)
    return shown[: cut.start()] + missing + shown[cut.end() :]


class Reader:
    """A model that reads some files side by side, and stops when it is told of a limit."""

    def __init__(self, paths):
        self.texts = {}
        self._jobs = {path: read_file(path) for path in paths}
        self._calls = {path: next(job) for path, job in self._jobs.items()}

    def __call__(self, body):
        messages = body["messages"]
        if messages[-1]["role"] == "tool":
            results = [message["content"] for message in messages[-len(self._calls) :]]
            self._take(results)
            if not self._calls or any("reached its limit" in result for result in results):
                return answer("Stopping.")
        return asking(*self._calls.values(), size=1000)

    def _take(self, results):
        for path, result in zip(list(self._calls), results, strict=True):
            try:
                self._calls[path] = self._jobs[path].send(result)
            except StopIteration as ended:
                self.texts[path] = ended.value
                del self._calls[path]


async def read_through(world, conversation, files):
    """Have the model read the files, and let it go on at each limit. Return what it has read."""
    for path, text in files.items():
        world.write(path, text)
    reader = Reader(files)
    world.server.fallback = reader

    ended = await conversation.send("Read them.")
    for _ in range(100):
        if len(reader.texts) == len(files):
            return reader.texts
        assert ended.outcome == "limit", ended.message
        ended = await conversation.retry()
        assert GO_ON_NOTE in world.server.bodies[-1]
    raise AssertionError("the model is getting nowhere")


def numbered_lines(count, name=""):
    return "".join(f"{name}line {number} of a rather long file\n" for number in range(1, count + 1))


def random_text(chance):
    lines = []
    for number in range(chance.randint(1, 30)):
        length = chance.choices([0, 30, 110, 300, 2500], weights=[2, 12, 3, 2, 1])[0]
        line = "".join(chance.choices("ab я京", k=chance.randint(0, length)))
        key = KEY if chance.random() < 0.1 else ""
        lines.append(f"{number}{line}{key}")
    return "\n".join(lines) + chance.choice(["", "\n"])


@pytest.fixture(autouse=True)
def paging(world):
    world.configure(PAGING)


@pytest.fixture
async def conversation(world):
    return await world.conversation(shipped=True)


async def test_a_long_file_is_read_in_whole_pages_across_the_default_limits(world, conversation):
    files = {"long": numbered_lines(3825)}

    assert await read_through(world, conversation, files) == files
    assert all(ended.whole is None for ended in world.events_of(ev.CallEnded))


async def test_files_are_read_side_by_side_across_the_default_limits(world, conversation):
    files = {name: numbered_lines(425, name) for name in "abcdefghi"}

    assert await read_through(world, conversation, files) == files


async def test_an_outcome_names_only_lines_that_the_model_was_shown(world, conversation):
    lines = numbered_lines(3825).splitlines(keepends=True)
    world.write("long", "".join(lines))
    pages = [("fs.read", {"path": "long", "start_line": 1 + 100 * page}) for page in range(9)]

    await world.turn(conversation, *pages)

    for ended in world.events_of(ev.CallEnded):
        page = PAGE_OUTCOME.fullmatch(ended.outcome)
        if page is None:
            assert ended.outcome.endswith((" · cut", " · withheld"))
            assert "start_line" not in ended.shown
        else:
            first, last = (int(number.replace(",", "")) for number in page.groups())
            assert FILE_FOOTER.sub("", ended.shown) == "".join(lines[first - 1 : last])


async def test_any_files_are_read_exactly_under_any_limits(world, conversation):
    for seed in range(6):
        chance = random.Random(seed)
        files = {f"{seed}-{each}": random_text(chance) for each in range(chance.randint(1, 4))}
        limits = Limits(
            result_chars=chance.choice([1, 333, 1000, 4000]),
            turn_chars=chance.choice([150, 900, 2500, 24000]),
            calls=chance.choice([2, 5, 16]),
        )
        world.workspace.set_limits(limits)
        await conversation.open_session(None)

        texts = await read_through(world, conversation, files)

        masked = {path: text.replace(KEY, MASK) for path, text in files.items()}
        assert texts == masked, f"seed {seed}, {limits}"


async def test_a_result_that_was_cut_and_then_shortened_says_what_it_lacks(world):
    conversation = await world.conversation()
    whole = numbered_lines(200)
    await world.turn(conversation, ("lab.echo", {"text": whole}))
    [ended] = world.events_of(ev.CallEnded)
    shown = Round(ev.ReplyEnded(), results={1: ended}).shortened.results[1].shown
    cut = CUT.search(shown)
    world.workspace.set_limits(Limits(result_chars=9000))

    [page] = await world.turn(conversation, ("result_read", arguments_of(cut)))

    assert shown[: cut.start()] + RESULT_FOOTER.sub("", page) + shown[cut.end() :] == whole


async def test_the_note_on_an_edit_shifts_no_offset_and_is_not_read_twice(world):
    whole = numbered_lines(60)

    async def edit_once(request):
        if request.call.spec.name != "lab.echo":
            return Approve(request)
        return Approve(await request.revise(json.dumps({"text": whole})))

    world.configure(f"{PAGING}[limits]\nturn_chars = 1000")
    conversation = await world.conversation(edit_once, ask="all")
    [shown] = await world.turn(conversation, ("lab.echo", {"text": "short"}))
    cut = CUT.search(shown)
    world.workspace.set_limits(Limits())

    [page] = await world.turn(conversation, ("result_read", arguments_of(cut)))

    assert shown[: cut.start()] + RESULT_FOOTER.sub("", page) == whole
    assert shown[cut.end() :].startswith("[The user edited")


async def test_a_page_can_be_read_twice_in_a_turn(world):
    page = ("result_read", {"call": 1})
    world.server.play(asking(("lab.echo", {"text": "a"})), asking(page), asking(page), answer("ok"))

    await (await world.conversation()).send("go")

    assert world.server.results[1] == world.server.results[2]
