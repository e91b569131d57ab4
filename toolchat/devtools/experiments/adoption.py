"""Makes one run the conversation: a fork at the request, whose next reply is the run's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolchat.config.set_fields import drop_replaced
from toolchat.core import events as ev
from toolchat.core.errors import ToolchatError
from toolchat.core.names import RESULT_READ, TOOL_SEARCH
from toolchat.core.tools import ToolSpec
from toolchat.devtools.cases.given import find_own_setup
from toolchat.devtools.experiments.records import list_earlier_records
from toolchat.devtools.experiments.source import Source
from toolchat.devtools.experiments.variants import Run, Variant
from toolchat.engine.conversation import Conversation
from toolchat.engine.model import Model
from toolchat.engine.trials import Trial
from toolchat.sessions.info import SessionInfo
from toolchat.sessions.library import SessionLibrary
from toolchat.util.masking import Masker

_PROMPT_NOT_APPLIED = (
    "The variant's prompt is not applied, since it changes what toolchat adds to yours: "
    "AGENTS.md, a server's instructions or the tools' markers. /system edits your own part."
)


def can_adopt(run: Run) -> bool:
    return run.trial is not None and not run.trial.reply.interrupted


def list_missing_tools(source: Source, run: Run, loaded: Sequence[ToolSpec]) -> list[str]:
    """Name the called tools that a fork would lack, since an imported session brings none."""
    if source.is_from_program or find_own_setup(source.request) or run.outcome is None:
        return []
    known = {TOOL_SEARCH, RESULT_READ, *(spec.name for spec in loaded)}
    return sorted({call.tool for call in run.outcome.calls} - known)


@dataclass(frozen=True)
class Adoption:
    """Open `info` in a conversation, call `apply`, and then `go_on_from` the `exchange`."""

    info: SessionInfo
    source: Source
    variant: Variant
    trial: Trial

    @property
    def exchange(self) -> list[ev.Event]:
        return [event for _, event in self.trial.records]

    async def apply(self, conversation: Conversation) -> list[str]:
        """Take over the variant's settings. Return what to tell the user."""
        if self.source.is_from_program:
            return await self._follow_body(conversation)
        await self._switch_model(conversation.model)
        return self._apply_texts(conversation)

    async def _follow_body(self, conversation: Conversation) -> list[str]:
        """The fork's base has all of the variant, so nothing may be laid over it."""
        await conversation.drop_changes(keep_model=False, keep_prompt=False)
        destination = self.variant.destination
        model = self.variant.model if destination.server.profile.embedded else None
        choice = replace(destination.choice, model=model, effort=None, set_fields=())
        await conversation.model.switch(choice)
        return [f"Forked from the request of variant {self.variant.letter}."]

    async def _switch_model(self, model: Model) -> None:
        variant = self.variant
        is_there = model.server and model.server.address == variant.destination.server.address
        choice = model.choice if is_there else variant.destination.choice
        fields = drop_replaced([*choice.set_fields, *variant.changes.lasting_fields])
        await model.switch(replace(choice, model=variant.model or None, set_fields=fields))
        if model.profile.api != self.source.dialect.name:
            await model.switch(replace(model.choice, api=self.source.dialect.name))

    def _apply_texts(self, conversation: Conversation) -> list[str]:
        changes = self.variant.changes
        settings = ", ".join([self.variant.model, *map(str, changes.lasting_fields)])
        sentences = [f"Forked from variant {self.variant.letter}, with {settings}."]
        if changes.prompt is not None:
            prompt = self._find_users_part(changes.prompt, conversation)
            if prompt is None:
                sentences.append(_PROMPT_NOT_APPLIED)
            else:
                conversation.system_prompt = prompt
                sentences.append("The system prompt is now the variant's.")
        files = {spec.name: spec.file for spec in conversation.tools}
        for tool in changes.descriptions:
            place = files.get(tool) or "its own file or server"
            sentences.append(
                f"Later requests have the old description of {tool}, until it changes in {place}."
            )
        return sentences

    def _find_users_part(self, prompt: str, conversation: Conversation) -> str | None:
        """Take off what toolchat added to the recorded prompt, since it will add that again."""
        recorded = self.source.parsed.system
        setup = self.source.request.setup if self.source.request else None
        chosen = setup.system if setup else None
        candidates = (chosen, conversation.system_prompt, conversation.default_system_prompt)
        own = next((each for each in candidates if each and recorded.startswith(each)), None)
        if own is None and (chosen is None or chosen.strip()):
            return prompt
        added = recorded.removeprefix(own or "").strip()
        if not prompt.rstrip().endswith(added):
            return None
        return prompt.rstrip().removesuffix(added).rstrip()


async def adopt(
    library: SessionLibrary,
    info: SessionInfo,
    source: Source,
    variant: Variant,
    run: Run,
    masker: Masker,
) -> Adoption:
    """Store the fork in which a run goes on. Nothing is sent, and no call runs yet."""
    if run.trial is None or not can_adopt(run):
        raise ToolchatError("That run has no whole reply to fork from.")
    fork = await library.fork_with(info, lambda: list_earlier_records(source, variant, masker))
    return Adoption(fork, source, variant, run.trial)
