"""The dialogs of the welcome, which lead from nothing to a server that works."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from toolchat.config.address import looks_like_address
from toolchat.config.profiles import LOCAL
from toolchat.config.server import ServerChoice
from toolchat.core.errors import ToolchatError
from toolchat.engine.onboarding import LOCAL_MODELS, KeyWantedError, WorkingServer
from toolchat.ui.commands.context import CommandContext
from toolchat.ui.commands.models import make_model_choices, offer_unlisted_model
from toolchat.ui.dialogs.checked_prompt import CheckedPrompt
from toolchat.ui.dialogs.picker import Choice, Picker
from toolchat.ui.dialogs.prompt import Prompt
from toolchat.util.urls import mask_url

# Each line of the welcome leads to a step, which tells whether it has switched to a server.
_Step = Callable[[], Awaitable[bool]]

_ADDRESS_NOTE = "Such as localhost:8000 or https://llm.example.com/v1"
_KEY_NOTE = "It is tried first, and then kept in the system keyring."
_MODEL_NOTE = "The server lists no models, so a short message is sent to try the name."


async def visit_server(context: CommandContext, address: str) -> bool:
    """Switch to a server for this chat only, with the model of its own request. Tell if it did."""
    return await Welcome(context, picks_model=False).use_address(address)


class Welcome:
    def __init__(
        self, context: CommandContext, upstream: str = "", *, picks_model: bool = True
    ) -> None:
        self._context = context
        self._upstream = upstream
        self._picks_model = picks_model
        self._show = context.tasks.show
        self._profiles = context.workspace.settings.config.profiles
        self._onboarding = context.workspace.start_onboarding(context.conversation)

    async def ask(self) -> bool:
        """Tell whether the user has switched to a server. Leaving a step comes back to the list."""
        while True:
            picker = Picker(
                "Welcome. Where should the model come from?",
                self._list_steps,
                placeholder="Choose, or type a server's address",
                read_typed=self._offer_typed,
            )
            step = await self._show(picker)
            if step is None:
                return False
            if await step():
                return True

    async def _list_steps(self) -> list[Choice[_Step]]:
        choices: list[Choice[_Step]] = []

        def offer(step: _Step, label: str, detail: str) -> None:
            choices.append(Choice(step, label, detail))

        if self._upstream:
            step = partial(self.use_address, self._upstream)
            offer(step, "Use the program's server", mask_url(self._upstream))
        for name in await self._onboarding.find_running_servers():
            base_url = self._profiles[name].base_url
            detail = f"running at {mask_url(base_url)}"
            offer(partial(self.use_address, base_url), f"Use {name}", detail)
        providers = "OpenAI, Anthropic, Gemini, OpenRouter and more"
        offer(self._use_provider, "Paste an API key", providers)
        offer(self.use_address, "Connect to a server", "any OpenAI-compatible one, by its address")
        for name, model in LOCAL_MODELS.items():
            if model.suits_a_first_start:
                offer(partial(self._run_locally, name), f"Run {name} here", model.label)
        files = "a path, or owner/repo/file.gguf on Hugging Face"
        offer(self._run_gguf_file, "Run a GGUF file here", files)
        return choices

    def _offer_typed(self, typed: str) -> Choice[_Step] | None:
        if typed.lower().endswith(".gguf"):
            return Choice(partial(self._run_locally, typed), f"Run {typed} here")
        if looks_like_address(typed):
            return Choice(partial(self.use_address, typed), f"Connect to {typed}")
        return None

    # A server that is running

    async def use_address(self, address: str = "") -> bool:
        prompt = CheckedPrompt(
            "The server's address",
            self._try_address,
            note=_ADDRESS_NOTE,
            value=address,
            check_at_once=bool(address),
        )
        found = await self._show(prompt)
        if found is None:
            return False
        if isinstance(found, WorkingServer):
            return await self._use_server(found)
        return await self._use_key("The server wants a key", found)

    async def _try_address(self, address: str) -> WorkingServer | list[ServerChoice]:
        """Return the server, or if it wants a key, the choices to try with one."""
        choices = self._onboarding.read_address(address)
        try:
            return await self._onboarding.try_server(choices)
        except KeyWantedError:
            return choices

    async def _use_provider(self) -> bool:
        choices = [
            Choice(name, name, mask_url(profile.base_url))
            for name, profile in self._profiles.items()
            if profile.key_env
        ]
        name = await self._show(Picker("Whose key?", choices))
        if name is None:
            return False
        return await self._use_key(f"Key for {name}", [ServerChoice(profile=name)])

    async def _use_key(self, title: str, choices: Sequence[ServerChoice]) -> bool:
        try_key = partial(self._onboarding.try_server, choices)
        working = await self._show(CheckedPrompt(title, try_key, note=_KEY_NOTE, secret=True))
        return working is not None and await self._use_server(working)

    async def _use_server(self, working: WorkingServer) -> bool:
        model_name = ""
        if self._picks_model:
            model_name = await self._pick_model(working) or ""
            if not model_name:
                return False
        self._context.turns.require_idle()
        warning = await self._onboarding.use(working, model_name)
        if warning is not None:
            self._context.screen.show_notice(warning, "warning")
        return True

    async def _pick_model(self, working: WorkingServer) -> str | None:
        own_request = self._context.conversation.own_request
        likely = working.usual_model if own_request is None else own_request.parsed.model
        names = [info.name for info in working.models]
        if not names:
            return await self._try_model(working, likely, check_at_once=False)
        if len(names) == 1:
            return names[0]
        picker = Picker(
            "Which model?",
            make_model_choices(working.models),
            current=likely or None,
            read_typed=offer_unlisted_model,
        )
        name = await self._show(picker)
        if name is None or name in names:
            return name
        return await self._try_model(working, name, check_at_once=True)

    async def _try_model(
        self,
        working: WorkingServer,
        name: str,
        *,
        check_at_once: bool,
    ) -> str | None:
        prompt = CheckedPrompt(
            "The model's name",
            partial(self._onboarding.try_model, working),
            note=_MODEL_NOTE,
            value=name,
            check_at_once=check_at_once,
        )
        return await self._show(prompt)

    # A model on this machine

    async def _run_locally(self, model_name: str) -> bool:
        self._context.turns.require_idle()
        await self._context.conversation.model.switch(ServerChoice(profile=LOCAL, model=model_name))
        return True

    async def _run_gguf_file(self) -> bool:
        file = await self._show(Prompt("The GGUF file"))
        if not file:
            return False
        return await self._run_locally(file)

    # The end

    async def save_default(self) -> None:
        screen = self._context.screen
        environment = self._context.workspace.settings.environment
        try:
            with self._context.tasks.accepting_input():  # A local model may have to be downloaded.
                config_file = await self._onboarding.save_default()
        except ToolchatError as error:
            screen.show_notice(f"{error} No default is saved; /setup tries again.", "error")
            return

        place = environment.folders.abbreviate(config_file)
        # A notice would take the place of the greeting, with its suggestion of a first message.
        screen.show_hint(f"Ready. This is now the default, in {place}.")
        if environment.variables.get("OPENAI_BASE_URL"):
            screen.show_notice("While OPENAI_BASE_URL is set, it wins over the default.", "warning")
        key_variable = self._context.conversation.model.withheld_key_variable
        if key_variable is not None:
            warning = f"While {key_variable} is set, the next start sends its key to this server."
            screen.show_notice(warning, "warning")
