"""The dialogs in which the user makes a variant, and says what a hit is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from toolchat.config.server import ServerChoice
from toolchat.core.errors import ToolchatError
from toolchat.devtools.experiments.changes import Changes, read_field
from toolchat.devtools.experiments.destinations import Destination
from toolchat.devtools.experiments.experiment import MAX_RUNS, Experiment
from toolchat.devtools.experiments.outcomes import Hit
from toolchat.devtools.experiments.reading import list_possible_hits
from toolchat.devtools.experiments.variants import Variant
from toolchat.engine.onboarding import LOCAL_MODELS
from toolchat.engine.workspace import Workspace
from toolchat.ui.dialogs.checked_prompt import CheckedPrompt
from toolchat.ui.dialogs.editor import Editor, EditorAction
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.tasks import TaskRunner
from toolchat.util.formatting import pluralize
from toolchat.util.text import one_line, repair_surrogates
from toolchat.util.urls import mask_url

_MAX_DETAIL_CHARS = 120
_ONLY_HERE = "Only the new variant has this. No file and no session is changed."
_NO_TOOLS = (
    "The request has no tool that can be described here. With text markers, a tool must be loaded "
    "as it was then; or else edit its words in the system prompt."
)

_Ask = Callable[[Variant], Awaitable[Variant | None]]


@dataclass(frozen=True)
class Questions:
    """Each method runs as an action, and returns None if the user backs out."""

    experiment: Experiment
    workspace: Workspace
    tasks: TaskRunner

    # Variants

    async def add_variant(self, base: Variant) -> Variant | None:
        choices: list[Choice[_Ask]] = [
            Choice(self._change_description, "Description", "of one tool"),
            Choice(self._change_prompt, "System prompt"),
            Choice(self._change_message, "Message", "the user's last one"),
            Choice(self._change_field, "Field", "such as temperature=1"),
            Choice(self._change_model, "Model", "on the same server"),
            Choice(self._change_server, "Server", "a model of another profile"),
        ]
        await self.experiment.compare_tools(self.workspace.tools.specs)
        edited = self.experiment.edited_tools
        if edited and edited != base.changes.definitions:
            names = one_line(", ".join(edited), _MAX_DETAIL_CHARS)
            choices.insert(
                0, Choice(self._take_edited_tools, "Version of the tools", f"as now: {names}")
            )
        ask = await self.tasks.show(Picker(f"A variant of {base.letter}, with another", choices))
        return None if ask is None else await ask(base)

    async def _take_edited_tools(self, base: Variant) -> Variant:
        changes = base.changes.with_definitions(self.experiment.edited_tools)
        return await self.experiment.add(changes, base.destination, base.model)

    async def _change_description(self, base: Variant) -> Variant | None:
        tools = self.experiment.source.tools
        if not tools:
            raise ToolchatError(_NO_TOOLS)
        texts = {name: tool.description for name, tool in tools.items()}
        for tool, fields in base.changes.definitions.items():
            texts[tool] = fields.get("description", texts[tool])
        texts |= base.changes.descriptions
        choices = [Choice(name, name, one_line(texts[name], _MAX_DETAIL_CHARS)) for name in texts]
        name = await self.tasks.show(Picker("Describe which tool", choices))
        if name is None:
            return None
        change = partial(base.changes.with_description, name)
        return await self._edit(base, f"Description of {name}", texts[name], change)

    async def _change_prompt(self, base: Variant) -> Variant | None:
        changes = base.changes
        prompt = self.experiment.source.parsed.system if changes.prompt is None else changes.prompt
        return await self._edit(
            base, "System prompt", prompt, lambda text: replace(changes, prompt=text)
        )

    async def _change_message(self, base: Variant) -> Variant | None:
        recorded = self.experiment.source.message
        if recorded is None:
            raise ToolchatError("The request has no message of the user's.")

        def change(text: str) -> Changes:
            if not text.strip():
                raise ToolchatError("A message cannot be empty.")
            return replace(base.changes, message=text)

        return await self._edit(base, "Message", base.changes.message or recorded.text, change)

    async def _edit(
        self, base: Variant, title: str, text: str, change: Callable[[str], Changes]
    ) -> Variant | None:
        async def add(edited: str) -> Variant:
            changes = change(self._clean(edited))
            return await self.experiment.add(changes, base.destination, base.model)

        editor = Editor(title, text, EditorAction("add variant", add), explanation=_ONLY_HERE)
        return await self.tasks.show(editor)

    async def _change_field(self, base: Variant) -> Variant | None:
        async def add(assignment: str) -> Variant:
            changes = base.changes.with_field(read_field(self._clean(assignment)))
            return await self.experiment.add(changes, base.destination, base.model)

        note = "Such as temperature=1 or tool_choice=required. A value is JSON, or else text."
        return await self.tasks.show(CheckedPrompt("FIELD=VALUE", add, note=note))

    async def _change_server(self, base: Variant) -> Variant | None:
        choices = [
            Choice(name, name, f"{profile.api} · {mask_url(profile.base_url) or 'this machine'}")
            for name, profile in self.workspace.settings.config.profiles.items()
            if profile.base_url or profile.embedded
        ]
        dialect = self.experiment.source.dialect
        title = f"Which profile? It must speak the {dialect.native.name} API"
        name = await self.tasks.show(Picker(title, choices))
        if name is None:
            return None
        destination = self.experiment.destinations.find(ServerChoice(profile=name), dialect)
        return await self._pick_model(base, destination)

    async def _change_model(self, base: Variant) -> Variant | None:
        return await self._pick_model(base, base.destination)

    async def _pick_model(self, base: Variant, destination: Destination) -> Variant | None:
        destinations = self.experiment.destinations

        async def list_choices() -> list[Choice[str]]:
            if destination.server.profile.embedded:
                return [Choice(name, name, model.label) for name, model in LOCAL_MODELS.items()]
            models = await destinations.list_models(destination)
            return [Choice(info.name, info.name, info.price) for info in models]

        picker = Picker(
            f"Model · {destination.place}",
            list_choices,
            read_typed=lambda typed: Choice(typed, typed, "not in the list"),
        )
        name = await self.tasks.show(picker)
        if name is None:
            return None
        found = destinations.find_for_model(destination, name, self.experiment.source.dialect)
        return await self.experiment.add(base.changes, found, self._clean(name))

    def _clean(self, text: str) -> str:
        return self.workspace.mask(repair_surrogates(text))

    # Counting

    async def choose_hit(self) -> Hit | None:
        outcomes = [each for variant in self.experiment.variants for each in variant.outcomes]
        choices = []
        for text, hit in list_possible_hits(self.experiment).items():
            count = sum(map(hit.is_met_by, outcomes))
            details = [
                pluralize(count, "run") if count else "",
                "any arguments" if hit.tool and not hit.arguments else "",
            ]
            label = one_line(text, _MAX_DETAIL_CHARS)
            choices.append(Choice(hit, label, " · ".join(filter(None, details))))
        picker = Picker(
            "What should the model do?",
            choices,
            placeholder='Type to filter, or write TOOL name="value"',
            read_typed=self._read_typed_hit,
        )
        return await self.tasks.show(picker)

    def _read_typed_hit(self, typed: str) -> Choice[Hit] | None:
        hit = Hit.parse(typed)
        known = {each.tool for each in list_possible_hits(self.experiment).values()}
        if hit is None or hit.tool not in known:
            return None
        return Choice(hit, str(hit), "with these arguments, and any others")

    async def choose_count(self) -> int | None:
        async def read(text: str) -> int:
            if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_RUNS):
                raise ToolchatError(f"Give a number from 1 to {MAX_RUNS}.")
            return int(text)

        note = "Even with no miss, 10 runs show only 72% or more, and 40 runs 91%."
        value = str(self.experiment.batch_size)
        return await self.tasks.show(
            CheckedPrompt("Runs of each variant", read, note=note, value=value)
        )
