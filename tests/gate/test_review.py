"""A rule means what its writer would expect, or gets a warning that names it."""

import asyncio

import pytest

from tests.engine.support import cancel, notices, say
from tests.support.waiting import until
from toolchat.core.approval import Approve, Grant, Rule, RuleSource
from toolchat.core.tools import ToolSpec
from toolchat.dialects.foreign.declarations import read_declaration
from toolchat.gate.review import review_rule
from toolchat.gate.rules.path import Roots


def spec(name, kinds=(), required=(), **properties):
    parameters = {"properties": properties, "required": list(required)}
    return ToolSpec(name=name, parameters=parameters, resource_kinds=list(kinds))


TOOLS = [
    spec("fs.read", ["path"], path={}),
    spec("fs.list", ["path"], path={}),
    spec("fs.delete", ["entry"], path={}),
    spec("shell.run", ["command"], command={}),
    spec("shell.unconfined", ["command"], command={}),
    spec("net.fetch", ["url"], url={}),
    spec("mail.send", required=["to", "body"], to={}, body={}),
    spec("mail.attach", ["path"], to={}, file={}),
    spec("ops.deploy", env={"enum": ["prod", "test"]}, force={"type": "boolean"}),
    spec("ops.ping"),
    read_declaration({"name": "sql"}),
    spec("sql.query"),
]


@pytest.fixture
def review(tmp_path):
    workspace = tmp_path / "shop"
    (workspace / "docs").mkdir(parents=True)
    (workspace / "manual").symlink_to("docs")
    (tmp_path / "other").mkdir()

    def review(side, text, source=RuleSource.PROJECT_CONFIG, unready=()):
        rule = Rule.parse(text, source)
        return review_rule(side, rule, TOOLS, Roots(workspace, tmp_path), unready)

    return review


@pytest.mark.parametrize(
    ("side", "rule", "advice"),
    [
        ("deny", "fs.raed(private/**)", "nearest name is fs.read"),
        ("deny", "mial.*", "nearest name is mail.*"),
        ("deny", "deploy", "nearest name is ops.deploy"),
        ("allow", "Bash(ls)", "names no tool"),
        ("allow", "shell.unc*", "exact name"),
        ("allow", "sql", "allows the namespace of that name, with sql.query"),
        ("deny", "fs.read(/private/**)", "outside the workspace"),
        ("deny", "fs.read(~/other/**)", "outside the workspace"),
        ("deny", "fs.read($HOME/a)", "variables"),
        ("deny", "fs.read(*.{pem,key})", "braces"),
        ("deny", "fs.read(a, b)", "one pattern"),
        ("deny", "fs.read(.*\\.log$)", "regular expression"),
        ("deny", "fs.read(private\\a)", "backslash"),
        ("deny", "fs.read(log[0-9])", "ordinary character"),
        ("deny", "fs.read(!docs)", "negated"),
        ("deny", 'fs.read("private")', "quotes"),
        ("deny", "fs.read(path=private)", "leave out the name path"),
        ("allow", "fs.read(docs)", "write docs/**"),
        ("allow", "fs.read(manual/**)", "through a link"),
        ("deny", "shell.run(git push:*)", "colon"),
        ("deny", "shell.run(git push.*)", "regular expression"),
        ("allow", "shell.run(ls * | wc)", "each part"),
        ("allow", "shell.run(ls > *)", "redirect"),
        ("allow", "shell.run(git  status)", "single spaces"),
        ("deny", "net.fetch(domain:a.test)", "write a host"),
        ("deny", "net.fetch(10.0.0.0/8)", "like 10.*"),
        ("deny", "net.fetch(.corp.test)", "starts with a dot"),
        ("deny", "net.fetch(*.exe)", "for a file"),
        ("allow", "net.fetch(https://a.test*)", "any host whose name starts so"),
        ("allow", "net.fetch(/docs/*)", "write a host"),
        ("allow", "net.fetch(https://a.test)", "front page"),
        ("deny", "shell.run(git push|git pull)", "one pattern"),
        ("deny", "shell.run(git push, git pull)", "one pattern"),
        ("deny", "ops.deploy(prod,test)", "one pattern"),
        ("deny", "mail.send(@corp.com)", "before the @"),
        ("deny", "mail.send(body)", "parameter's name"),
        ("deny", "mail.send(amount > 100)", "compare numbers"),
        ("allow", "fs.read(.env*)", "exact path"),
        ("allow", "fs.delete(.git/**)", "exact path"),
        ("deny", "ops.ping(a)", "no arguments"),
        ("deny", "ops.deploy(production)", "prod, test"),
        ("allow", "mail.send(*@corp.com)", "needs 2"),
    ],
)
def test_a_rule_that_cannot_mean_what_it_seems_to_is_named(review, side, rule, advice):
    warning = review(side, rule)

    assert warning.startswith(f"Check the {side} rule {rule} (.toolchat/config.toml): ")
    assert advice in warning


@pytest.mark.parametrize(
    ("side", "rule"),
    [
        ("allow", "*"),
        ("allow", "shell"),
        ("deny", "fs.read(~/shop/private/**)"),
        ("deny", "fs.read(~/**/*.log)"),
        ("deny", "fs.read(manual)"),
        ("deny", "fs.read(app/[[]id]/a[*])"),
        ("allow", "fs.read(docs/)"),
        ("allow", "fs.read(docs/**)"),
        ("allow", "fs.list(docs)"),
        ("allow", "fs.delete(manual)"),
        ("deny", "shell.run(* | sh)"),
        ("allow", "shell.run(grep 'a  b' [*] *)"),
        ("allow", "shell.run(npm run test:unit*)"),
        ("deny", "net.fetch(/admin*)"),
        ("deny", "net.fetch(*token=*)"),
        ("deny", "net.fetch(https://a.test)"),
        ("allow", "net.fetch(https://a.test/)"),
        ("allow", "net.fetch(localhost:*)"),
        ("deny", "ops.*(prod)"),
        ("deny", "mail.send(Doe[,] Jo)"),
        ("allow", "fs.read(.env)"),
        ("deny", "ops.deploy(true)"),
        ("deny", "mail.send(*@corp.com)"),
        ("deny", "mail.attach(/elsewhere/*)"),
    ],
)
def test_a_sound_rule_gets_no_warning(review, side, rule):
    assert review(side, rule) is None


def test_a_blank_pattern_is_named(review):
    assert "blank" in review("deny", "fs.read( )")


def test_the_users_own_rule_may_be_for_another_workspace(review):
    assert review("deny", "fs.read(~/other/**)", RuleSource.USER_CONFIG) is None
    assert review("deny", "fs.read(~/ohter/**)", RuleSource.USER_CONFIG) is not None


def test_a_namespace_that_has_not_loaded_gets_the_benefit_of_the_doubt(review):
    assert review("deny", "crm.refund", unready=["CRM"]) is None


async def test_a_warning_comes_once_however_many_turns_follow(world):
    conversation = await world.conversation(shipped=True, deny=("fs.raed", "fs.read(/a)"))

    await say(world, conversation)
    await say(world, conversation)

    assert [text.partition(" (--deny)")[0] for text in notices(world)] == [
        "Check the deny rule fs.raed",
        "Check the deny rule fs.read(/a)",
    ]


async def test_a_rule_is_reviewed_when_it_is_saved(world):
    world.configure("")
    await world.conversation()
    await world.workspace.tools.load_all()
    watching = asyncio.create_task(world.workspace.tools.watch())

    world.configure('deny = ["lab.sned"]')

    await until(lambda: any("lab.sned" in text for text in notices(world)))
    await cancel(watching)


async def test_a_rule_is_reviewed_when_it_is_granted(world):
    async def grant(request):
        return Approve(request, Grant(("lab.sned", "lab.send"), RuleSource.SESSION_GRANT))

    await world.turn(await world.conversation(grant), ("lab.send", {"to": "ada"}))

    [warning] = notices(world)
    assert "lab.sned (granted for this session)" in warning


def test_a_mistake_in_a_projects_config_is_told_and_its_deny_rules_hold(world):
    world.write(".toolchat/config.toml", 'deny = ["fs.list"]\ncolour = "red"')

    done = world.cli("tools", "call", "fs.list")

    assert "line 2: colour: unknown key" in done.stderr
    assert "denied: rule fs.list" in done.stderr
