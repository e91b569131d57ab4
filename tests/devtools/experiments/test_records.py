import pytest

from tests.devtools.experiments.requests import CHAT
from tests.support.server import answer, asking, refusal
from toolchat.devtools.cases.drafts import make_draft
from toolchat.devtools.experiments.changes import Changes
from toolchat.devtools.experiments.records import explain_case, trace_for_case, trace_run
from toolchat.devtools.why.sessions import examine_session


@pytest.fixture
def draft_of(world):
    """Run a variant, and draft the case of its first run."""

    async def draft(experiment, changes, reply):
        variant = await experiment.add(changes)
        world.server.fallback = reply
        await experiment.run()
        masker = world.workspace.settings.environment.masker
        trace = trace_for_case(experiment.source, variant, variant.runs[0], masker)
        return make_draft(trace, trace.requests[-1], world.workspace)

    return draft


@pytest.mark.parametrize(
    ("call", "rules"),
    [
        (("get__order", {"id": "A1"}), []),
        (("get__order", {}), ["bad-arguments"]),
        (("get__orders", {"id": "A1"}), ["invented-tool"]),
    ],
)
async def test_why_finds_what_is_wrong_with_a_runs_call(world, load, experiment_on, call, rules):
    experiment = await experiment_on(await load(CHAT))
    world.server.fallback = asking(call)
    await experiment.run()

    trace = trace_run(experiment.variants[0].runs[0])

    examination = examine_session(trace, world.workspace.settings.environment.masker)
    assert [finding.diagnosis.rule for finding in examination.findings] == rules


async def test_a_case_has_the_variants_words_also_after_a_failed_request(
    world, chat, experiment_on, draft_of
):
    conversation = await chat()
    world.server.play(refusal(400, "a hiccup"), answer("Hello."))
    await conversation.send("Again.")
    await conversation.retry()
    experiment = await experiment_on(conversation)
    changes = Changes(prompt="Use tools.", message="Greet Bob.").with_description("lab.send", "Go.")

    draft = await draft_of(experiment, changes, asking(("lab.send", {"to": "bob"})))

    case = draft.given.case
    assert (case.system, case.prompt) == ("Use tools.", "Greet Bob.")
    assert [words.text for words in case.history] == ["Greet Ada.", "Hello."]
    assert [(each.call.tool, each.fault) for each in draft.calls] == [("lab.send", "")]
    assert "description of lab.send" in explain_case(experiment.source, experiment.variants[1])


async def test_a_case_of_a_programs_request_has_the_variants_body(load, experiment_on, draft_of):
    experiment = await experiment_on(await load(CHAT))
    changes = Changes().with_description("get__order", "New words.")

    draft = await draft_of(experiment, changes, asking(("get__order", {"id": "A1"})))

    assert draft.given.case.request.body == experiment.variants[1].body
