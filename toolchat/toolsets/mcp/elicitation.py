"""Answers a server's requests for input from the user, and keeps a record of each in a notice."""

import asyncio
import json
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import mcp
from mcp.types import (
    INVALID_PARAMS,
    URL_ELICITATION_REQUIRED,
    ElicitationRequiredErrorData,
    ElicitRequestFormParams,
    ElicitRequestParams,
    ElicitRequestURLParams,
    ElicitResult,
    ErrorData,
)
from pydantic import ValidationError

from toolchat.core.errors import CallError
from toolchat.core.events import Level
from toolchat.core.forms import Form, FormAnswer, Visit
from toolchat.core.tools import Json
from toolchat.dialects.forms.fields import FormError, FormField, settle_values
from toolchat.dialects.forms.schema import read_fields
from toolchat.toolsets.environment import ToolEnvironment
from toolchat.toolsets.mcp.attendance import Attendance
from toolchat.toolsets.mcp.visits import read_visit
from toolchat.util.browser import open_in_browser
from toolchat.util.masking import MASK
from toolchat.util.text import one_line, repair_surrogates, to_json

MAX_WAITING = 10
MAX_PER_MINUTE = 60
MAX_MESSAGE_CHARS = 20_000
MAX_SCHEMA_CHARS = 100_000
_MAX_QUOTED_CHARS = 300
_MAX_RECORDED_CHARS = 2000

_REFUSALS = {"decline": "You declined.", "cancel": "You cancelled."}
_NOT_VISITED = "The server first needs the user to visit a web page, and they have not done so."
_SECOND_RUN = (
    "{} stopped at a question that it can ask only on an older protocol.\n"
    "Run it again on that one? Whatever it did before the question is done a second time."
)


class Elicitor:
    """One server's questions. `answer` is the client's `elicitation_callback`."""

    def __init__(self, name: str, environment: ToolEnvironment) -> None:
        self._name = name
        self._environment = environment
        self._mask = environment.masker.mask
        self._attendance = Attendance()
        self._asked_at: deque[float] = deque(maxlen=MAX_PER_MINUTE)

    def attending(self, timeout: asyncio.Timeout) -> AbstractContextManager[None]:
        """Hold this during a request, whose timeout then stands still while a form is open.

        An exception that leaves the block closes the forms that no other request may wait for.
        """
        return self._attendance.attending(timeout)

    def withdraw(self) -> None:
        """Close the server's forms, since its connection has ended."""
        self._attendance.withdraw()

    async def answer(
        self,
        context: object,
        params: ElicitRequestParams,
    ) -> ElicitResult | ErrorData:
        if self._attendance.is_abandoned:
            return ElicitResult(action="cancel")
        # From 2026-07-28 a page has no id, and the answer sends the request again at once.
        is_retried = isinstance(params, ElicitRequestURLParams) and params.elicitation_id is None
        try:
            answer = await self._ask(params, until_finished=is_retried)
        except FormError as error:
            return ErrorData(code=INVALID_PARAMS, message=self._refuse(error))
        has_content = answer.action == "accept" and isinstance(params, ElicitRequestFormParams)
        return ElicitResult(action=answer.action, content=answer.values if has_content else None)

    async def offer_required_visit(self, error: BaseException) -> bool:
        """Tell whether a call was refused for want of a visit that the user has now made.

        If they do not make it, raise CallError, without the address, which the model might fetch.
        """
        if not isinstance(error, mcp.MCPError) or error.code != URL_ELICITATION_REQUIRED:
            return False
        try:
            pages = ElicitationRequiredErrorData.model_validate(error.data).elicitations
        except ValidationError:
            return False
        if not pages:
            return False
        try:
            for page in pages:
                answer = await self._ask(page, until_finished=True)
                if answer.action != "accept":
                    raise CallError(_NOT_VISITED)
        except FormError as problem:
            raise CallError(f"{_NOT_VISITED} {self._refuse(problem)}") from None
        return True

    async def offer_second_run(self, tool: str) -> bool:
        """Tell whether the user wants a call to be run again that stopped at its `ctx.elicit()`."""
        form = Form(
            server=self._name, message=_SECOND_RUN.format(tool), schema={}, is_from_server=False
        )
        answer = await self._environment.forms.ask(form)
        if answer is None or answer.action != "accept":
            return False
        self._notify(f"You had {tool} run again from its start.", "info")
        return True

    async def _ask(self, params: ElicitRequestParams, *, until_finished: bool) -> FormAnswer:
        self._admit()
        if len(params.message) > MAX_MESSAGE_CHARS:
            raise FormError(f"its message is longer than {MAX_MESSAGE_CHARS:,} characters")
        form = Form(server=self._name, message=repair_surrogates(params.message), schema={})
        if isinstance(params, ElicitRequestURLParams):
            asking = self._offer(form, read_visit(params.url), until_finished=until_finished)
        else:
            asking = self._fill(replace(form, schema=params.requested_schema))
        return await self._attendance.wait_for(asking) or FormAnswer("cancel")

    def _admit(self) -> None:
        if self._attendance.question_count >= MAX_WAITING:
            raise FormError(f"{MAX_WAITING} others already wait for an answer")
        now = time.monotonic()
        if len(self._asked_at) == MAX_PER_MINUTE and now - self._asked_at[0] < 60:
            raise FormError(f"the limit is {MAX_PER_MINUTE} questions in a minute")
        self._asked_at.append(now)

    def _refuse(self, error: FormError) -> str:
        text = self._mask(f"toolchat refused a question from the MCP server {self._name}: {error}.")
        self._environment.console.warn_once(text)
        return text

    async def _show(self, form: Form) -> FormAnswer | None:
        try:
            return await self._environment.forms.ask(form)
        except asyncio.CancelledError:
            self._record(form, "The question lapsed with no answer.")
            raise

    # Forms

    async def _fill(self, form: Form) -> FormAnswer:
        fields = await asyncio.to_thread(self._read_fields, form)
        answer = await self._show(form)
        if answer is None:
            return self._answer_for_nobody(form, fields)
        if answer.action != "accept":
            self._record(form, _REFUSALS[answer.action])
            return answer

        values, problems = await asyncio.to_thread(settle_values, fields, answer.values)
        if problems:
            raise FormError(f"the answer does not fit {self._quote(', '.join(problems))}")
        for field in fields:
            if field.is_secret and values.get(field.name):
                self._hide(field.name, values[field.name])
        described = self._describe_values(fields, values)
        self._record(form, f"You sent {described}." if fields else "You accepted.")
        return FormAnswer("accept", values)

    def _hide(self, name: str, secret: str) -> None:
        """A short secret may be an ordinary word, so it is masked only as a frame spells it."""
        masker = self._environment.masker
        masker.add(secret)
        spell = partial(json.dumps, ensure_ascii=False)
        masker.add_between(f'{spell(name)}:"', spell(secret)[1:-1], '"')

    def _read_fields(self, form: Form) -> list[FormField]:
        if len(to_json(form.schema)) > MAX_SCHEMA_CHARS:
            raise FormError(f"its schema is longer than {MAX_SCHEMA_CHARS:,} characters")
        return read_fields(form, self._mask)

    def _answer_for_nobody(self, form: Form, fields: Sequence[FormField]) -> FormAnswer:
        defaults = {field.name: field.default for field in fields if field.default is not None}
        missing = [field.name for field in fields if field.is_required and field.default is None]
        if missing:
            outcome = f"it was declined: there is no default for {self._quote(', '.join(missing))}"
        elif not defaults:
            # Accepting would carry nothing but a yes that nobody gave.
            outcome = "it was declined: it has no defaults"
        else:
            outcome = f"its defaults were sent: {self._describe_values(fields, defaults)}"
        self._record(form, f"There is nobody to ask, so {outcome}.", "warning")
        if missing or not defaults:
            return FormAnswer("decline")
        return FormAnswer("accept", defaults)

    # Web pages

    async def _offer(self, form: Form, visit: Visit, *, until_finished: bool) -> FormAnswer:
        answer = await self._show(replace(form, visit=visit))
        if answer is None:
            outcome = f"There is nobody to ask, so this page was not opened: {visit.url}"
            self._record(form, outcome, "warning")
            return FormAnswer("decline")
        if answer.action != "accept":
            self._record(form, f"{_REFUSALS[answer.action]} The page was on {visit.host}.")
            return answer

        self._record(form, f"You agreed to open {visit.url}")
        self._open(visit)
        if not until_finished:
            return answer
        waiting = replace(form, visit=replace(visit, is_under_way=True))
        answer = await self._show(waiting) or answer
        if answer.action != "accept":
            self._record(form, _REFUSALS[answer.action])
        return answer

    def _open(self, visit: Visit) -> None:
        def report(opening: asyncio.Future[bool]) -> None:
            if not opening.result():
                self._notify(f"No browser opened. Open this yourself: {visit.url}", "warning")

        variables = self._environment.masker.child_environment()
        opening = open_in_browser(visit.url, variables)
        asyncio.wrap_future(opening).add_done_callback(report)

    # The record

    def _record(self, form: Form, outcome: str, level: Level = "info") -> None:
        question = self._quote(form.message)
        self._notify(f"The MCP server {self._name} asked {question}. {outcome}", level)

    def _notify(self, text: str, level: Level) -> None:
        self._environment.console.notify(self._mask(text), level)

    def _quote(self, text: str) -> str:
        # A key that is cut would no longer be found.
        return to_json(one_line(self._mask(text), _MAX_QUOTED_CHARS))

    def _describe_values(self, fields: Sequence[FormField], values: Json) -> str:
        hidden = {each.name: MASK for each in fields if each.is_secret and values.get(each.name)}
        return one_line(self._mask(to_json(values | hidden)), _MAX_RECORDED_CHARS)
