"""Where a workspace's plugins come from, and which places are protected for that reason."""

from collections.abc import Sequence
from pathlib import Path

from toolchat.config.settings import Settings
from toolchat.gate.trust import Trust
from toolchat.toolsets.catalog import Catalog
from toolchat.toolsets.plugins.folder import PluginFolder
from toolchat.util.folders import PROJECT_FOLDER, shipped_tools_folder


def list_plugin_folders(settings: Settings, trust: Trust) -> list[PluginFolder]:
    """A plugin in a later folder replaces one of the same name in an earlier folder."""
    folders = []
    if not settings.options.no_builtin:
        folders.append(PluginFolder(shipped_tools_folder(), shipped=True))
    folders.append(PluginFolder(settings.environment.folders.plugins))
    project_plugins = settings.workspace / PROJECT_FOLDER / "tools"
    folders.append(PluginFolder(project_plugins, is_trusted=trust.is_trusted))
    folders += [PluginFolder(path) for path in settings.options.tools]
    return folders


def list_protected(
    settings: Settings,
    plugin_folders: Sequence[PluginFolder],
    catalog: Catalog,
) -> list[Path]:
    """List the places where a written file would become a rule, or code that runs. This blocks."""
    folders = settings.environment.folders
    places = [folders.config, folders.config_file, folders.data]
    places += settings.options.mcp
    places.append(settings.workspace / PROJECT_FOLDER)
    places += [folder.path for folder in plugin_folders]
    # A plugin can be a link to a file anywhere else.
    places += [Path(each.source) for each in catalog.namespaces if each.kind != "mcp"]
    return [place.resolve() for place in places]
