"""`toolchat why`."""

import asyncio
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolchat.cli.command import AdvisedArgument, Command
from toolchat.cli.headless import run_headless
from toolchat.cli.library import with_library
from toolchat.cli.options import INPUT_FILE, load_settings, server_options
from toolchat.cli.output import INTERRUPTED_STATUS, print_error, print_json, print_result
from toolchat.config.server import NO_SERVER, Server, ServerChoice
from toolchat.config.settings import Settings
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.core.tools import Json
from toolchat.util.masking import Masker
from toolchat.util.text import to_json

if TYPE_CHECKING:
    from toolchat.devtools.why.findings import Examination
    from toolchat.devtools.why.requests import UnsentRequest
    from toolchat.devtools.why.shrinking import Shrinker, ShrinkResult
    from toolchat.devtools.why.target import Target
    from toolchat.engine.conversation import Conversation
    from toolchat.engine.workspace import Workspace
    from toolchat.sessions.library import SessionLibrary
    from toolchat.sessions.trace import Trace

_MAX_WIDTH = 100


@click.command(cls=Command)
@click.argument(
    "name",
    metavar="ID|FILE",
    cls=AdvisedArgument,
    advice="`toolchat sessions list --failed` shows ids.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object with the findings.")
@click.option(
    "--shrink",
    is_flag=True,
    help="Send smaller requests, to find the smallest that fails.",
)
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most requests that --shrink may send. Default: 60.",
)
@server_options
def why(name: str, as_json: bool, shrink: bool, budget: int | None, **options: Any) -> None:
    """Say why a request or a call failed, and whose fault it is.

    FILE is a JSON body, a curl command or a session's JSON export, and - is stdin. No tool runs,
    and only --shrink sends anything. Exits 1 on a finding.
    """
    if budget is not None and not shrink:
        raise ConfigError("--budget needs --shrink. Without that, nothing is sent.")
    settings = load_settings(options)
    if shrink and settings.server is None:
        raise ConfigError(NO_SERVER)
    try:
        source = _read_source(name, settings)
    except ToolchatError as error:  # The status 1 would pass for a finding.
        raise ConfigError(str(error)) from None
    if not shrink:
        examination = _examine(source, settings, settings.environment.masker, is_sent=False)
        _print(examination, as_json)
        if not as_json:
            _suggest_shrinking(source, examination)
        sys.exit(1 if examination.findings else 0)

    async def work(workspace: "Workspace", conversation: "Conversation") -> int:
        return await _shrink(source, conversation, settings, budget, as_json)

    run_headless(settings, work, needs_store=False)


def _read_source(name: str, settings: Settings) -> "Trace | UnsentRequest":
    """A file wins over a session whose id starts with its name."""
    from toolchat.devtools.why.requests import read_file

    async def read_session(library: "SessionLibrary") -> "Trace":
        return await library.read_trace((await library.find(name)).id)

    if name.isalnum() and not os.path.isfile(name):  # noqa: PTH113  That raises for a long name.
        return with_library(read_session)
    path: Path = INPUT_FILE.convert(name, None, click.get_current_context())
    return read_file(path, settings.options.api, settings.environment.masker)


def _examine(
    source: "Trace | UnsentRequest", settings: Settings, masker: Masker, *, is_sent: bool
) -> "Examination":
    from toolchat.devtools.why.requests import UnsentRequest, examine_request
    from toolchat.devtools.why.sessions import examine_session

    if not isinstance(source, UnsentRequest):
        return examine_session(source, masker)
    # The user's default server need not be the one that their program speaks to.
    options = settings.options
    is_named = bool(options.profile or options.base_url)
    is_only_a_variable = bool({"profile", "base_url"} & options.from_variables)
    gives_way_to_file = is_only_a_variable and bool(source.url)
    if settings.server is not None and (is_sent or (is_named and not gives_way_to_file)):
        source = replace(source, url=settings.server.profile.base_url)
    return examine_request(source, masker)


def _suggest_shrinking(source: "Trace | UnsentRequest", examination: "Examination") -> None:
    from toolchat.devtools.why.refusals import VAGUE_RULES
    from toolchat.devtools.why.requests import UnsentRequest

    if any(finding.diagnosis.rule in VAGUE_RULES for finding in examination.findings):
        print_error("To shrink the request, add --shrink and the options of its server.")
    elif isinstance(source, UnsentRequest) and not examination.findings:
        print_error("To try it on a server, add --shrink.")


async def _shrink(
    source: "Trace | UnsentRequest",
    conversation: "Conversation",
    settings: Settings,
    budget: int | None,
    as_json: bool,
) -> int:
    from toolchat.devtools.why.shrinking import DEFAULT_BUDGET, Shrinker
    from toolchat.devtools.why.shrinking.report import Redactor
    from toolchat.devtools.why.target import Target

    masker = settings.environment.masker
    await conversation.model.find_key()  # It must be known, to be masked in the findings.
    # The findings stand above the report, and may be posted with it.
    redactor = Redactor(masker, {})
    examination = await asyncio.to_thread(_examine, source, settings, redactor, is_sent=True)
    target = await asyncio.to_thread(Target.choose, source, examination)
    dialect = target.request.dialect
    body = target.request.body
    if settings.options.no_stream:
        body = dialect.set_whole_reply(body)
    sender = conversation.model.open_trials(_choose_server(settings, body))
    try:
        _check_server(target, sender.server, masker)
        shrinker = Shrinker(sender, dialect, body, masker, budget or DEFAULT_BUDGET)
        if target.number:
            print_error(f"Request {target.number} is the one to shrink.")
        for sentence in (await shrinker.plan()).describe():
            print_error(sentence)
        result = await _run_until_stopped(shrinker)
    finally:
        await sender.close()

    if result.outcome == "no_failure" and not target.number and examination.findings:
        print_error("This server accepts what others may refuse. Leave out --shrink to see that.")
        examination = replace(examination, findings=[])
    examination = target.merge(examination, result.diagnoses, shrinker.redactor)
    _print(examination, as_json, result)
    if result.outcome == "stopped":
        return INTERRUPTED_STATUS
    return 1 if examination.findings or result.outcome == "no_verdict" else 0


def _choose_server(settings: Settings, body: Json) -> ServerChoice | None:
    """TOOLCHAT_MODEL is a standing default, so it gives way to the request's own model."""
    is_local = settings.server is not None and settings.server.profile.embedded
    if "model" in settings.options.from_variables and body.get("model") and not is_local:
        return replace(settings.options.server_choice, model=None)
    return None


def _check_server(target: "Target", server: Server, masker: Masker) -> None:
    """A key that happens to be set must not send a local model's session to its provider."""
    if not target.went_elsewhere(server):
        return
    warning = masker.mask(target.describe_move(server))
    is_named = server.choice.profile or server.choice.base_url
    if target.step is not None and not is_named:
        raise ConfigError(f"{warning} Name the server with --base-url or --profile.")
    print_error(warning)


async def _run_until_stopped(shrinker: "Shrinker") -> "ShrinkResult":
    """Ctrl+C cancels the command's task, and what the requests so far have shown is kept."""
    running = asyncio.create_task(shrinker.run(lambda progress: print_error(progress.describe())))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        shrinker.stop()
        return await running


def _print(examination: "Examination", as_json: bool, result: "ShrinkResult | None" = None) -> None:
    from toolchat.devtools.why.report import list_json_findings, write_text

    if as_json:
        for text in examination.unexplained:
            print_error(text)
        printed: dict[str, object] = {"findings": list_json_findings(examination)}
        if result is not None:
            print_error(result.summary)
            printed["smallest"] = result.smallest
        print_json(to_json(printed))
        return
    # A shrinking that was cut short has not shown the request to be sound.
    if examination.findings or result is None or result.outcome == "no_failure":
        print_result(write_text(examination, min(shutil.get_terminal_size().columns, _MAX_WIDTH)))
    if result is not None and result.has_failed:
        print_result(f"\n{result.report}")
    elif result is not None:
        print_result("\n".join([result.summary, *result.notes]))
