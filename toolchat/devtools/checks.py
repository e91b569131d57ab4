"""Runs one case once, to see whether a model picks the right tools. No tool is run."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toolchat.core import events as ev
from toolchat.core.errors import ConfigError, ToolchatError
from toolchat.devtools.cases.case import Case
from toolchat.devtools.cases.playing import Player
from toolchat.devtools.cases.scenes import make_scene
from toolchat.engine.conversation import Conversation
from toolchat.engine.rehearsal import Rehearsal
from toolchat.providers.refusal import RefusalError
from toolchat.util.text import one_line

MAX_DETAIL_CHARS = 200


@dataclass(frozen=True, kw_only=True)
class Run:
    outcome: Literal["hit", "miss", "error"]
    """A request that fails is an error, and no miss of the model's."""
    instead: str = ""
    """Runs that went wrong in the same way have the same few words here."""
    detail: str = ""
    """This line has the call with its arguments, the start of the text, or the error."""
    doubt: str = ""
    """If a hit proves less than it seems to, these words say why."""
    refusal: RefusalError | None = None
    model: str = ""
    seconds: float = 0
    usage: ev.Usage | None = None
    records: Sequence[ev.Record] = ()
    """These are a whole session, with its setup."""

    @property
    def is_key_refused(self) -> bool:
        return self.refusal is not None and self.refusal.is_key_refused


async def prepare_checks(cases: Sequence[Case], conversation: Conversation) -> None:
    """Raise ToolchatError for what would fail every run, such as a model that is not chosen."""
    await conversation.rehearsals.prepare([spec for case in cases for spec in case.declared_tools])
    if conversation.model.server is not None and any(case.request is None for case in cases):
        await conversation.model.settle()


async def run_case(case: Case, conversation: Conversation) -> Run:
    """Ask the model, after `prepare_checks`. Only a mistake in the options raises ConfigError."""
    recording = conversation.rehearsals.new_recording()
    mask = conversation.rehearsals.mask
    started = time.monotonic()
    try:
        scene = await asyncio.to_thread(make_scene, case, conversation)
        run = await _play(case, await conversation.rehearsals.start(scene, recording), mask)
    except ConfigError:
        raise
    except ToolchatError as error:
        run = Run(outcome="error", instead="error", detail=str(error), refusal=_find_refusal(error))

    detail = mask(run.detail)
    if run.outcome == "error":
        recording.end(ev.TurnEnded("failed", detail))
    else:
        verdict = f"The case expects {mask(case.expected)}. This run is a {run.outcome}"
        recording.end(ev.TurnEnded("done", f"{verdict}: {detail}" if detail else f"{verdict}."))

    events = [record.event for record in recording.records]
    usages = [each.usage for each in events if isinstance(each, ev.ReplyEnded) and each.usage]
    models = [each.model for each in events if isinstance(each, ev.RequestSent)]
    return replace(
        run,
        instead=mask(run.instead),
        detail=" ".join(detail.split()),
        model=models[-1] if models else conversation.model.profile.model,
        seconds=time.monotonic() - started,
        usage=sum(usages[1:], usages[0]) if usages else None,
        records=recording.records,
    )


def _find_refusal(error: ToolchatError) -> RefusalError | None:
    """The engine explains a refusal in an error of its own."""
    causes = (error, error.__context__)
    return next((each for each in causes if isinstance(each, RefusalError)), None)


async def _play(case: Case, rehearsal: Rehearsal, mask: Callable[[str], str]) -> Run:
    player = Player(case, rehearsal)
    miss = await player.play()
    if miss is None:
        return Run(outcome="hit", doubt=player.doubt)

    if miss.proposal is not None:
        detail = f"{miss.proposal.tool} {miss.proposal.call.arguments}"
    elif rehearsal.reply.calls:
        detail = miss.instead
    else:
        detail = f"{rehearsal.reply.problem} {rehearsal.reply.text}".strip() or miss.instead
    detail = one_line(mask(detail), MAX_DETAIL_CHARS)
    if miss.reason:
        detail += f" ({one_line(mask(miss.reason), MAX_DETAIL_CHARS)})"
    if case.calls:
        step = player.progress.step
        place = f"step {step} of {len(case.calls)}" if step else "after the last step"
        detail = f"{place}: {detail}"
    return Run(outcome="miss", instead=miss.instead, detail=detail)
