import pytest

from tests.support.environment import make_environment, write_file
from toolchat.config.options import Options
from toolchat.config.settings import Settings
from toolchat.core.approval import Rule, RuleSource
from toolchat.core.controls import ToolChoice, ToolControls
from toolchat.core.errors import ConfigError

PROJECT = """
allow = ["shell.run"]
deny = ["net.fetch"]

[mcp.team]
command = "team-server"

[settings.sql]
database = "team.db"
"""


@pytest.fixture
def load(environment, tmp_path):
    def load(user="", project="", **options):
        write_file(environment.folders.config_file, user)
        write_file(tmp_path / "work" / ".toolchat" / "config.toml", project)
        return Settings.load(Options(workspace=tmp_path / "work", **options), environment)

    return load


def test_the_config_applies_where_no_option_does(load):
    settings = load('ask = "all"')

    assert settings.ask_level == "all"


def test_options_win_over_the_config(load):
    settings = load('ask = "all"', ask="irreversible")

    assert settings.ask_level == "irreversible"


def test_continue_and_resume_exclude_each_other(load):
    with pytest.raises(ConfigError, match="Give one of them"):
        load(resume="abc", continue_latest=True)


def test_a_profiles_own_key_variable_is_masked(tmp_path):
    environment = make_environment(tmp_path, WORK_TOKEN="work-token-0123456789")
    write_file(environment.folders.config_file, '[profiles.work]\nkey_env = "WORK_TOKEN"')

    Settings.load(Options(profile="groq"), environment)

    assert environment.masker.mask("work-token-0123456789") == "[masked key]"


def test_each_rule_knows_where_it_was_written(load):
    settings = load('deny = ["fs.delete"]', PROJECT, deny=("crm",))

    assert settings.read_live(project_trusted=True).parse_rules().deny == [
        Rule("crm", None, RuleSource.DENY_OPTION),
        Rule("fs.delete", None, RuleSource.USER_CONFIG),
        Rule("net.fetch", None, RuleSource.PROJECT_CONFIG),
    ]


def test_a_rule_saved_after_the_launch_applies(load, environment):
    settings = load()

    write_file(environment.folders.config_file, 'deny = ["fs"]')

    assert settings.read_live(project_trusted=True).deny[RuleSource.USER_CONFIG] == ["fs"]


def test_a_trusted_project_adds_allow_rules_and_servers(load):
    live = load(project=PROJECT).read_live(project_trusted=True)

    assert live.allow[RuleSource.PROJECT_CONFIG] == ["shell.run"]
    assert list(live.mcp_servers) == ["team"]


def test_a_projects_plugin_settings_are_laid_over_the_users(load):
    settings = load('[settings.sql]\ndatabase = "mine.db"\nother = 1', PROJECT)

    live = settings.read_live(project_trusted=True)

    assert live.plugin_settings == {"sql": {"database": "team.db", "other": 1}}


def test_an_untrusted_project_can_deny(load):
    live = load(project=PROJECT).read_live(project_trusted=False)

    assert live.deny[RuleSource.PROJECT_CONFIG] == ["net.fetch"]


def test_an_untrusted_project_can_do_nothing_else(load):
    live = load(project=PROJECT).read_live(project_trusted=False)

    assert live.parse_rules().allow == []
    assert live.mcp_servers == {}
    assert live.plugin_settings == {}


@pytest.mark.parametrize(
    ("project", "denied", "named"),
    [
        ("oops", [], "not valid TOML"),
        ("# deny nothing\noops", [], "not valid TOML"),
        ('deny = ["fs.write("]', [], "'fs.write('"),
        ('deny = ["fs.delete"]\ntheme = "dark"', ["fs.delete"], "line 2: theme"),
        ('deny = ["fs.delete"]\nallow = ["("]', ["fs.delete"], "line 2: allow"),
        ('deny = ["fs.delete"]\n[mcp.a]', ["fs.delete"], "command or url"),
        ('deny = [\n"fs.delete",\n"a b",\n"net"]', ["fs.delete", "net"], "line 3: deny: 'a b'"),
        ('deny = ["a b", "c d", "net"]', ["net"], "'c d'"),
        ('deny = "fs.delete"', ["fs.delete"], "line 1: deny"),
        ('denny = ["fs.delete"]', [], "denny: unknown key"),
        ('[settings.sql]\ndeny = ["fs.delete"]', [], "move them above the first table"),
    ],
)
def test_an_untrusted_projects_mistake_costs_only_itself(load, project, denied, named):
    live = load(project=project).read_live(project_trusted=False)

    assert [str(rule) for rule in live.parse_rules().deny] == denied
    assert named in " ".join(live.warnings)


@pytest.mark.parametrize(
    "project",
    ['deny = ["fs.delete"', b'# caf\xe9\ndeny = ["fs"]', 'Deny = ["fs"]', '[mcp.a]\ndeny = ["fs"]'],
)
def test_deny_rules_that_cannot_be_read_deny_everything(load, project):
    live = load(project=project).read_live(project_trusted=False)

    assert [str(rule) for rule in live.parse_rules().deny] == ["*", "fs.read(**)"]
    assert "every call is denied" in live.warnings[0]


def test_rules_below_a_plugins_table_get_a_warning(load):
    live = load('[settings.sql]\nallow = ["fs"]').read_live(project_trusted=True)

    assert "under [settings.sql]" in live.warnings[0]


@pytest.mark.parametrize(
    ("user", "told"),
    [
        ("[limits]\nturn_chars = 5\ncalls = 0", "line 3: limits.calls: it must be at least 1"),
        ('allow = [\n"fs.read",\n"fs.write(",\n]', "line 3: allow: 'fs.write\\('"),
    ],
)
def test_a_wrong_limit_or_rule_is_told_with_its_line(load, user, told):
    with pytest.raises(ConfigError, match=told):
        load(user)


@pytest.mark.parametrize("mistake", ["oops", 'deny = ["fs.write("]'])
def test_a_trusted_projects_mistake_is_reported(load, mistake):
    with pytest.raises(ConfigError):
        load(project=mistake).read_live(project_trusted=True)


def test_a_folder_for_the_sandbox_may_start_at_home(load, environment):
    live = load('sandbox_read = ["~/.cargo"]').read_live(project_trusted=True)

    assert live.sandbox_read == [environment.folders.home / ".cargo"]


def test_no_options_mean_the_default_controls():
    assert Options().tool_controls == ToolControls()


def test_options_become_the_controls_of_a_turn():
    options = Options(tool_choice="fs.read", allowed_tools="fs.read,crm", no_parallel=True)

    assert options.tool_controls == ToolControls(
        choice=ToolChoice.forcing("fs.read"),
        allowed=("fs.read", "crm"),
        parallel=False,
    )
