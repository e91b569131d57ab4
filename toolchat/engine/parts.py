"""Builds the parts that a workspace and its conversations share."""

from dataclasses import dataclass

from toolchat.config.settings import Settings
from toolchat.core.broadcast import Broadcaster
from toolchat.engine.accounts import open_accounts
from toolchat.engine.loading import ToolLoader
from toolchat.engine.places import Places
from toolchat.engine.toolbox import Toolbox
from toolchat.engine.warnings import StandingWarnings
from toolchat.gate.grants import Grants
from toolchat.gate.parts import Gate
from toolchat.gate.policy import Policy
from toolchat.gate.sandbox.bubblewrap import Sandbox
from toolchat.gate.stubs.book import StubBook
from toolchat.gate.trust import Trust
from toolchat.gate.undo.journal import Journal
from toolchat.providers.credentials import Credentials, Keyring
from toolchat.providers.transport import TransportFactory
from toolchat.sessions.library import SessionLibrary
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.console import Console
from toolchat.toolsets.environment import ToolEnvironment


@dataclass(frozen=True, kw_only=True)
class Parts:
    settings: Settings
    events: Broadcaster
    """These are the events of the workspace, which each of its conversations passes on."""
    credentials: Credentials
    open_transport: TransportFactory
    trust: Trust
    places: Places
    tool_environment: ToolEnvironment
    catalog: Catalog
    toolbox: Toolbox
    sessions: SessionLibrary
    gate: Gate
    warnings: StandingWarnings

    def new_grants(self) -> Grants:
        """Return the grants of a session that has just been opened, which has none of its own."""
        return Grants(self.settings.workspace, self.settings.environment.folders)


def build_parts(
    settings: Settings,
    sessions: SessionLibrary,
    keyring: Keyring,
    open_transport: TransportFactory,
) -> Parts:
    """Wire the parts together. This blocks on the disk, and starts no process."""
    environment = settings.environment
    workspace = settings.workspace
    events = Broadcaster()
    credentials = Credentials(settings.config, environment, keyring)
    trust = Trust(workspace, environment)

    console = Console(events.publish)
    tool_environment = ToolEnvironment(
        workspace=workspace,
        masker=environment.masker,
        find_secret=credentials.find_secret,
        log=environment.log,
        variables=environment.variables,
        console=console,
        accounts=open_accounts(settings, keyring),
    )
    catalog = Catalog(tool_environment, events.publish)
    places = Places(settings, trust, catalog, tool_environment.forms)
    policy = Policy(settings, trust, places.list_protected)
    warnings = StandingWarnings(events.publish, environment.masker)
    loader = ToolLoader(
        settings=settings,
        catalog=catalog,
        places=places,
        trust=trust,
        policy=policy,
        warnings=warnings,
        publish=events.publish,
    )

    gate = Gate(
        policy=policy,
        sandbox=Sandbox(workspace, environment),
        journal=Journal(sessions.database, workspace),
        stubs=StubBook(settings, events.publish),
        limits=settings.limits,
        masker=environment.masker,
    )
    return Parts(
        settings=settings,
        events=events,
        credentials=credentials,
        open_transport=open_transport,
        trust=trust,
        places=places,
        tool_environment=tool_environment,
        catalog=catalog,
        toolbox=Toolbox(catalog, loader, policy.switches, console, events.publish),
        sessions=sessions,
        gate=gate,
        warnings=warnings,
    )
