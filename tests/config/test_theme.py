import pytest

from tests.support.environment import write_file
from toolchat.config.theme import remember_theme
from toolchat.core.errors import ToolchatError


def test_a_remembered_theme_wins_over_the_config_that_it_was_chosen_beside(world):
    world.configure('theme = "light"')

    remember_theme(world.folders, "dark", world.settings().config.theme)

    assert world.settings().theme == "dark"


def test_a_theme_that_is_written_into_the_config_later_wins(world):
    remember_theme(world.folders, "light", world.settings().config.theme)

    world.configure('theme = "dark"')

    assert world.settings().theme == "dark"


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"theme": "pink", "configured": null}'])
def test_a_damaged_file_is_passed_over(world, text):
    write_file(world.folders.data / "theme.json", text)

    assert world.settings().theme == "dark"


def test_a_theme_that_cannot_be_remembered_is_explained(world):
    (world.folders.data / "theme.json").mkdir(parents=True)

    with pytest.raises(ToolchatError, match="holds until you quit"):
        remember_theme(world.folders, "light", None)
