"""Options count on either side of a command's name."""

import click
import pytest
from click.testing import CliRunner

from toolchat.cli.options import chat_options, load_settings

UNSET = dict.fromkeys(["TOOLCHAT_PROFILE", "TOOLCHAT_BASE_URL", "TOOLCHAT_MODEL"])


@click.group()
@chat_options
def outer(**options):
    pass


@outer.command()
@chat_options
def inner(**options):
    return load_settings(options).options


@pytest.fixture
def parse(environment):
    def parse_line(line, **variables):
        result = CliRunner().invoke(
            outer,
            line,
            obj=environment,
            env=UNSET | variables,
            standalone_mode=False,
            catch_exceptions=False,
        )
        return result.return_value

    return parse_line


@pytest.mark.parametrize(
    ("line", "model"),
    [
        ("inner", "from-variable"),
        ("--model before inner", "before"),
        ("inner --model after", "after"),
        ("--model before inner --model after", "after"),
    ],
)
def test_the_last_typed_value_wins_over_a_variable(parse, line, model):
    assert parse(line, TOOLCHAT_MODEL="from-variable").model == model


def test_a_repeatable_option_adds_up_without_repeats(parse):
    options = parse("--deny a --deny b inner --deny a --deny c")

    assert options.deny == ("a", "b", "c")


def test_a_flag_before_the_command_is_not_undone_by_its_default(parse):
    assert parse("--no-builtin inner").no_builtin


def test_a_choice_may_be_in_capitals(parse):
    assert parse("inner --api TEXT").api == "text"


def test_the_last_of_a_repeated_field_wins(parse):
    options = parse("--set seed=1 inner --set seed=2 --set seed=1")

    assert list(map(str, options.server_choice.set_fields)) == ["seed=1"]


def test_a_field_that_cannot_be_set_is_wrong_usage(parse):
    with pytest.raises(click.UsageError, match="Use --no-stream"):
        parse("inner --set stream=false")
