"""The list that `/` and `@` open."""

import random

import pytest

from tests.support.pilot import driven
from tests.support.server import answer
from tests.support.waiting import until
from toolchat.core.tools import ToolSpec
from toolchat.engine.workspace import Workspace
from toolchat.ui.chat.completion import find_matched_letters
from toolchat.ui.chat.file_completion import MAX_MATCHES, FileIndex
from toolchat.ui.commands.completion import complete_parameter

SPEC = ToolSpec(
    name="lab.echo",
    parameters={
        "properties": {
            "text": {"type": "string", "description": "What to say."},
            "times": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "tone": {"enum": ["calm", "loud"]},
            "extra": True,
        },
        "required": ["text"],
    },
)


def last_message(world):
    return world.server.last["messages"][-1]["content"]


async def type_until_listed(ui, text, listed):
    await ui.press(*text)
    await until(lambda: ui.composer._is_list_current)
    await ui.see(listed)


# Commands and tools


async def test_a_command_is_listed_with_its_usage_summary_and_key(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/insp", "› /inspect [")

        [row] = [row for row in ui.rows if "/inspect" in row]
        assert row.split()[-3:] == ["the", "bytes", "F2"]


async def test_scattered_letters_find_a_command(world):
    async with driven(world) as ui:
        await ui.press(*"/ssns", "tab")

        assert ui.composer.text == "/sessions "


async def test_an_alias_is_listed(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/exi", "The same as /quit")


async def test_tab_takes_a_tool_and_then_its_parameter(world):
    async with driven(world) as ui:
        await ui.press(*"/lab.ec", "tab")
        await ui.see("integer · optional")

        await ui.press("tab")

        assert ui.composer.text == '/lab.echo {"text": '


async def test_down_and_enter_take_another_choice(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/lab.echo ", "times")

        await ui.press("down", "down", "enter")

        assert ui.composer.text == '/lab.echo {"times": '


async def test_up_from_the_first_choice_goes_to_the_last(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/lab.echo ", "times")

        await ui.press("up", "tab")

        assert ui.composer.text == '/lab.echo {"times": '


async def test_a_click_takes_a_choice(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/lab.echo ", "times")

        await ui.pilot.click("CompletionList", offset=(6, 2))

        await until(lambda: ui.composer.text == '/lab.echo {"times": ')
        assert ui.composer.has_focus


async def test_escape_closes_the_list_and_lets_the_turn_run(world, release):
    async with driven(world) as ui:
        await ui.start_stalled_turn(release)
        await type_until_listed(ui, "/ne", "› /new")

        await ui.press("escape")

        assert not ui.composer.is_list_open
        assert ui.app.chat.turns.is_busy


async def test_enter_takes_a_half_typed_command_without_running_it(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/qui", "› /quit")

        await ui.press("enter")

        assert ui.composer.text == "/quit "


async def test_enter_runs_a_whole_command_although_it_is_listed(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/ask", "  /ask [")

        await ui.press("enter")

        await ui.see("asks for all")


async def test_enters_in_a_burst_run_no_command_but_the_typed_one(world):
    async with driven(world) as ui:
        ui.press_at_once(*"/qui", "enter", "enter")

        await ui.see("There is no command or tool /qui. Did you mean /quit")


async def test_enter_takes_no_choice_that_has_not_been_drawn(world):
    async with driven(world) as ui:
        with ui.app.batch_update():
            ui.press_at_once(*"/qui")
            await until(lambda: ui.composer.text == "/qui" and ui.composer._is_list_current)
            ui.press_at_once("enter")
            await until(lambda: ui.screen.hint.text or ui.composer.text == "/quit ")

        assert ui.composer.text == "/qui"


async def test_a_mistyped_command_names_the_nearest(world):
    async with driven(world) as ui:
        await ui.say("/modle")

        await ui.see("Did you mean /model?")


async def test_a_commands_arguments_are_listed(world):
    async with driven(world) as ui:
        await ui.finish_turn(message="the first words")

        await type_until_listed(ui, "/edit ", "1  the first words")


async def test_enter_takes_the_rest_of_an_argument_from_a_closed_set(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/theme li", "› light")

        await ui.press("enter")

        assert ui.composer.text == "/theme light"


async def test_enter_sends_a_free_argument_although_a_choice_starts_with_it(world):
    async with driven(world) as ui:
        await type_until_listed(ui, "/choice lab.ec", "  lab.echo")

        await ui.press("enter")

        await until(lambda: ui.screen.hint.text)
        assert ui.composer.text == "/choice lab.ec"


async def test_a_recalled_command_opens_no_list(world):
    async with driven(world) as ui:
        ui.composer.add_earlier_messages(["earlier", "/ne"])

        await ui.press("up", "up")

        assert ui.composer.text == "earlier"


@pytest.mark.parametrize(
    ("arguments", "first"),
    [
        ("", '{"text": '),
        ('{"tim', '{"times": '),
        ('{"text": "a",', ' "times": '),
        ('{"text": "a", "ton', ' "tone": '),
        ('{"text": ', None),
        ('{"text": "a, ', None),
        ('{"text": "a\\", ', None),
        ('{"extra": [1, ', None),
    ],
)
def test_parameters_are_offered_only_where_a_name_belongs(arguments, first):
    texts = [item.text for item in complete_parameter(SPEC, arguments).items]

    assert next(iter(texts), None) == first


def test_a_parameter_has_its_type_and_description():
    details = [item.detail for item in complete_parameter(SPEC, "").items]

    assert details == [
        "string · What to say.",
        "integer|null · optional",
        "calm|loud · optional",
        "any · optional",
    ]


def test_what_a_parameter_replaces_always_ends_the_line():
    chance = random.Random(1)
    for _ in range(2000):
        arguments = "".join(chance.choices('{}[]",: t\\', k=chance.randrange(9)))

        assert arguments.endswith(complete_parameter(SPEC, arguments).typed)


# Files


async def test_a_file_is_listed_with_its_kind_and_size(world):
    world.write("shots/login.png", b"x" * 8200)
    async with driven(world) as ui:
        await type_until_listed(ui, "see @shlog", "shots/login.png  image · 8.2 kB")


async def test_a_path_that_is_completed_in_one_burst_of_keys_is_attached(world):
    world.write("docs/my notes.txt", "attached words")
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        ui.press_at_once(*"@d", "tab", "!", "enter")
        await ui.see("Finished")

    assert last_message(world).endswith('@"docs/my notes.txt" !')
    assert "attached words" in world.server.bodies[0]


@pytest.mark.parametrize("message", ["thanks @sam", "thanks @sam.", "see @docs/sam.py"])
async def test_enter_sends_a_name_or_a_whole_path_as_it_is(world, message):
    world.write("docs/sam.py", "")
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        await type_until_listed(ui, message, "  docs/sam.py")

        await ui.press("enter")
        await ui.see("Finished")

    assert last_message(world).endswith(message)


async def test_enter_takes_the_rest_of_a_half_typed_path(world):
    world.write("docs/sam.py", "")
    async with driven(world) as ui:
        await type_until_listed(ui, "@docs/s", "› docs/sam.py")

        await ui.press("enter")

        assert ui.composer.text == "@docs/sam.py "


async def test_nothing_is_highlighted_until_enter_would_take_it(world):
    world.write("picture.txt", "")
    async with driven(world) as ui:
        await type_until_listed(ui, "look @pic", "   picture.txt")

        await ui.press("down")
        await ui.see("› picture.txt")
        await ui.press("enter")

        assert ui.composer.text == "look @picture.txt "


@pytest.mark.parametrize("folder", ["docs/", "docs/old"])
async def test_enter_sends_a_folder_as_it_is_and_says_that_it_is_not_attached(world, folder):
    world.write("docs/old/sam.py", "")
    world.server.play(answer("Finished"))
    async with driven(world) as ui:
        await type_until_listed(ui, f"see @{folder}", "docs/old/sam.py")

        await ui.press("enter")
        await ui.see("Finished")

        assert ui.screen.hint.text == f"Not a file, so not attached: @{folder}"


async def test_only_a_path_that_attaches_nothing_is_warned_of(world):
    world.write("a.txt", "")
    async with driven(world) as ui:
        await ui.finish_turn(message="@sam, see @a.txt, @nope.txt and @app.route('/') too")

        assert ui.screen.hint.text == "Not a file, so not attached: @nope.txt"


async def test_an_address_opens_no_list(world):
    world.write("example.org", "")
    async with driven(world) as ui:
        await ui.press(*"me@ex", "tab")

        assert ui.composer.text == "me@ex"


async def test_a_new_file_is_listed_too(world, monkeypatch):
    monkeypatch.setattr("toolchat.ui.chat.file_completion._LISTING_LIFETIMES", 0)
    monkeypatch.setattr("toolchat.ui.chat.file_completion._RELISTING_PATIENCE_SECONDS", None)
    world.write("old.txt", "")
    async with driven(world) as ui:
        await type_until_listed(ui, "@", "old.txt")
        world.write("new.txt", "")

        await type_until_listed(ui, "n", "new.txt")


async def test_a_slow_listing_holds_up_no_key_and_opens_no_late_list(world, hold_back):
    world.write("late.txt", "")
    may_list = hold_back(Workspace, "list_files")
    async with driven(world) as ui:
        await ui.press("@", "space", "a")
        await ui.see("› @ a")

        may_list.set()
        await until(lambda: not ui.composer._completing.locked())

        assert not ui.composer.is_list_open


async def test_a_files_name_stays_text(world):
    world.write("[b]x[i].txt", "")
    async with driven(world) as ui:
        await type_until_listed(ui, "@", "[b]x[i].txt")


def test_files_are_ranked_by_how_well_their_names_match():
    worst_first = [
        "p/r/i/c/e.txt",
        "a/p_r_i_c_e.txt",
        "a/price/b.txt",
        "a/old_price.txt",
        "price/b.txt",
        "a/Prices.txt",
        "a/price",
    ]

    assert FileIndex(["other", *worst_first]).search("pRice") == worst_first[::-1]


def test_the_best_match_is_found_among_very_many_files():
    paths = [f"src/part{number}/main.py" for number in range(200_000)]

    matches = FileIndex([*paths, "z/y/x/pm.py"]).search("pm")

    assert matches[0] == "z/y/x/pm.py"
    assert len(matches) == MAX_MATCHES


def test_any_query_matches_just_the_paths_in_which_its_letters_can_be_marked():
    chance = random.Random(2)
    signs = "ab/.^]\\-["
    paths = list({"".join(chance.choices(signs, k=6)) for _ in range(MAX_MATCHES)})
    index = FileIndex(paths)
    for _ in range(300):
        query = "".join(chance.choices(signs, k=chance.randint(1, 3)))

        marked = {path for path in paths if find_matched_letters(query, path)}

        assert set(index.search(query)) == marked


@pytest.mark.parametrize(("query", "positions"), [("PY", [8, 9]), ("sa", [0, 4]), ("zz", [])])
def test_matched_letters_are_marked(query, positions):
    assert find_matched_letters(query, "src/app.py") == positions
