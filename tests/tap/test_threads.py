"""Which conversation a request continues."""

import json
import random
from dataclasses import dataclass, field, replace

import pytest

from toolchat.core.events import Call
from toolchat.core.tools import ToolSpec
from toolchat.dialects.foreign.parsed import Message, ParsedRequest, Reply, Result
from toolchat.tap import threads
from toolchat.tap.outlines import Outline
from toolchat.tap.threads import Threads


def user(text):
    return Message("user", text)


def call(call_id="c0", arguments='{"id": "A1", "count": 2}', name="get_order"):
    return Call(number=0, id=call_id, name=name, arguments=arguments)


HI, HELLO, MORE, YES = user("Hi"), Reply("Hello"), user("More"), Reply("Yes")
ASKS, SHIPPED = Reply(calls=[call()]), Result("c0", "shipped")
TOOLS = [ToolSpec(name="get_order", parameters={})]


class Tap:
    """Each request is answered with a Reply, fails with None, or is left in flight."""

    def __init__(self):
        self.threads = Threads()

    def begin(self, parts, **fields):
        outline = Outline(ParsedRequest(parts=list(parts), **fields))
        self.placement = self.threads.find(outline)
        return self.threads.begin(self.placement), outline

    def ask(self, parts, reply, reply_id="", **fields):
        """Return the number of the request's conversation."""
        thread, outline = self.begin(parts, **fields)
        if reply is None:
            self.threads.fail(thread, outline)
        else:
            self.threads.answer(thread, outline, reply, reply_id)
        return thread.number


@pytest.fixture
def tap():
    return Tap()


def test_only_what_follows_the_reply_is_new(tap):
    tap.ask([HI], ASKS)

    assert tap.ask([HI, ASKS, SHIPPED, MORE], YES) == 0
    assert tap.placement.parts == [SHIPPED, MORE]


def test_the_same_opening_after_an_answer_is_another_conversation(tap):
    assert [tap.ask([HI], HELLO), tap.ask([HI], HELLO)] == [0, 1]


def test_a_later_request_that_is_asked_again_stays_in_its_conversation(tap):
    tap.ask([HI], HELLO)
    tap.ask([HI, HELLO, MORE], YES)

    assert tap.ask([HI, HELLO, MORE], Reply("No")) == 0
    assert (tap.placement.relation, tap.placement.parts) == ("repeat", [])


def test_a_request_whose_twin_is_in_flight_branches_off(tap):
    tap.ask([HI], HELLO)
    tap.begin([HI, HELLO, MORE])

    assert tap.ask([HI, HELLO, MORE], YES) == 1
    assert (tap.placement.relation, tap.placement.parts) == ("branch", [HI, HELLO, MORE])


def test_two_branches_each_go_on(tap):
    tap.ask([HI], HELLO)
    left, right = [HI, HELLO, user("Left")], [HI, HELLO, user("Right")]
    numbers = [tap.ask(left, YES), tap.ask(right, YES)]
    numbers += [tap.ask([*left, YES, MORE], YES), tap.ask([*right, YES, MORE], YES)]

    assert numbers == [0, 1, 0, 1]


def test_a_branch_does_not_take_another_conversation_that_had_the_same_answer(tap):
    long = Reply("The order was shipped on Monday, and should be there by now.")
    tap.ask([user("Other")], long)
    tap.ask([HI], long)
    tap.ask([HI, long, MORE], YES)

    assert tap.ask([HI, long, user("Instead")], YES) == 2


@pytest.mark.parametrize(("reply", "after"), [(HELLO, MORE), (ASKS, SHIPPED)])
def test_an_unseen_history_does_not_join_a_conversation_by_a_common_reply(tap, reply, after):
    tap.ask([HI], reply)

    assert tap.ask([user("Other"), reply, after], YES) == 1


def test_a_telling_id_is_enough_when_the_message_before_it_is_rewritten(tap):
    asks = Reply(calls=[call("call_8fJ2kQ9x")])
    tap.ask([user("Hi. It is 10:01.")], asks)

    assert tap.ask([HI, asks, Result("call_8fJ2kQ9x", "shipped")], YES) == 0


def test_twins_are_told_apart_by_their_system_prompts(tap):
    tap.ask([HI], HELLO, system="Be brief")
    tap.ask([HI], HELLO, system="Be kind")

    assert tap.ask([HI, HELLO, MORE], YES, system="Be brief") == 0


def test_a_request_for_a_title_leaves_the_session_to_the_conversation(tap):
    numbers = [
        tap.ask([HI], HELLO, tools=TOOLS),
        tap.ask([HI, HELLO, user("Name this chat")], Reply("Greetings"), model="small"),
        tap.ask([HI, HELLO, MORE], YES, tools=TOOLS),
    ]

    assert numbers == [0, 1, 0]


@pytest.mark.parametrize(
    ("reply", "after", "fields"),
    [
        (HELLO, MORE, {}),
        (HELLO, MORE, {"model": "b", "tools": TOOLS}),
        (ASKS, SHIPPED, {"model": "b"}),
    ],
)
def test_a_change_of_tools_or_model_alone_or_with_results_goes_on(tap, reply, after, fields):
    tap.ask([HI], reply, tools=TOOLS)

    assert tap.ask([HI, reply, after], YES, **fields) == 0


def test_a_retry_that_trims_and_shortens_adds_nothing(tap):
    tap.ask([HI], HELLO)
    tap.ask([HI, HELLO, MORE], ASKS)
    tap.ask([HI, HELLO, MORE, ASKS, SHIPPED], None)

    assert tap.ask([MORE, ASKS, Result("c0", "sh…")], YES) == 0
    assert tap.placement.parts == []


def test_a_message_after_a_failed_opening_goes_on(tap):
    tap.ask([HI], None)

    assert tap.ask([HI, MORE], YES) == 0
    assert tap.placement.parts == [MORE]


def test_another_message_in_place_of_a_failed_one_goes_on(tap):
    tap.ask([HI], HELLO)
    tap.ask([HI, HELLO, MORE], None)

    assert tap.ask([HI, HELLO, user("Instead")], YES) == 0
    assert tap.placement.parts == [user("Instead")]


def test_a_reply_that_the_program_has_rewritten_is_shown_as_it_tells_it(tap):
    tap.ask([HI], Reply('Action: get_order {"id": "A1"}'))

    assert tap.ask([HI, ASKS, SHIPPED], YES) == 0
    assert tap.placement.parts == [ASKS, SHIPPED]


def test_a_call_whose_arguments_the_program_has_filled_in_is_the_same_call(tap):
    tap.ask([HI], ASKS)

    assert tap.ask([HI, Reply(calls=[call(arguments='{"id": "A1"}')]), SHIPPED], YES) == 0
    assert tap.placement.parts == [SHIPPED]


def test_a_result_may_follow_with_no_copy_of_its_call(tap):
    tap.ask([HI], ASKS)

    assert tap.ask([HI, SHIPPED], YES) == 0


def test_parallel_calls_that_come_back_one_by_one_are_not_doubled(tap):
    first, second = call("a", "{}"), call("b", "{}")
    tap.ask([HI], Reply(calls=[first, second]))
    results = [Result("a", "one"), Result("b", "two")]

    tap.ask([HI, Reply(calls=[first]), results[0], Reply(calls=[second]), results[1]], YES)

    assert tap.placement.parts == results


def test_results_with_no_ids_go_to_the_calls_in_order(tap):
    tap.ask([HI], Reply(calls=[call("a"), call("b")]))

    tap.ask([HI, Reply(calls=[call(""), call("")]), Result("", "one"), Result("", "two")], YES)

    assert tap.placement.parts == [Result("a", "one"), Result("b", "two")]


def test_a_prefill_and_its_completion_come_back_as_one_reply(tap):
    tap.ask([HI, Reply("Hel")], Reply("lo"))

    assert tap.ask([HI, HELLO, MORE], YES) == 0


def test_reasoning_in_tags_may_come_back_with_the_text(tap):
    tap.ask([HI], HELLO)

    tap.ask([HI, Reply("<think>Greet.</think>\nHello"), MORE], YES)

    assert tap.placement.parts == [MORE]


def test_a_named_reply_is_retried_continued_and_branched_from(tap):
    numbers = [
        tap.ask([HI], HELLO, "r1"),
        tap.ask([MORE], None, previous_reply="r1"),
        tap.ask([MORE], YES, "r2", previous_reply="r1"),
        tap.ask([user("Instead")], None, previous_reply="r1"),
        tap.ask([user("Instead")], YES, "r3", previous_reply="r1"),
        tap.ask([MORE], YES, "r4", previous_reply="r2"),
        tap.ask([MORE], YES, "r5", previous_reply="unknown"),
    ]

    assert numbers == [0, 0, 0, 1, 1, 0, 2]


def test_the_same_words_twice_in_a_held_conversation_are_two_messages(tap):
    for _ in range(3):
        assert tap.ask([MORE], YES, held_conversation="conv_1") == 0
        assert tap.placement.parts == [MORE]


def test_only_so_many_conversations_wait(tap, monkeypatch):
    monkeypatch.setattr(threads, "MAX_WAITING", 2)
    for text in "abc":
        tap.ask([user(text)], HELLO)

    assert tap.ask([user("b"), HELLO, MORE], YES) == 1
    assert tap.ask([user("a"), HELLO, MORE], YES) == 3


# Programs that run at once, each with its own habits of respelling its history


def drop_reasoning(parts):
    return [replace(each, reasoning="") if isinstance(each, Reply) else each for each in parts]


def change_calls(parts, change):
    return [
        replace(each, calls=list(map(change, each.calls))) if isinstance(each, Reply) else each
        for each in parts
    ]


def reformat(parts):
    def respell(each):
        return replace(each, arguments=json.dumps(json.loads(each.arguments), sort_keys=True))

    padded = [replace(each, text=f" {each.text}\n") for each in parts[:-1]]
    return change_calls([*padded, parts[-1]], respell)


def change_ids(parts):
    parts = change_calls(parts, lambda each: replace(each, id=f"own_{each.id}"))
    return [
        replace(each, call_id=f"own_{each.call_id}") if isinstance(each, Result) else each
        for each in parts
    ]


def shorten_old_results(parts):
    old = [replace(each, text="…") if isinstance(each, Result) else each for each in parts[:-1]]
    return [*old, parts[-1]]


def keep_the_end(parts):
    return parts[-3:]


def keep_both_ends(parts):
    return parts[:1] + parts[1:][-2:]


RESPELLINGS = [drop_reasoning, reformat, change_ids, shorten_old_results]


@dataclass
class Program:
    habits: list
    history: list = field(default_factory=lambda: [HI])
    number: int | None = None
    in_flight: tuple | None = None
    is_retrying: bool = False

    def spell(self):
        parts = self.history
        for habit in self.habits:
            parts = habit(parts)
        return parts


def make_program(chance):
    habits = chance.sample(RESPELLINGS, chance.randint(0, len(RESPELLINGS)))
    return Program([*habits, chance.choice([list, keep_the_end, keep_both_ends])])


def make_round(outcome, step):
    """Return a reply that no other conversation has had, and what the program adds to it."""
    if outcome == "text":
        return Reply(f"Answer {step}", reasoning="Hm"), MORE
    return Reply(calls=[call(arguments=f'{{"b":{step},"a":1}}')], reasoning="Hm"), SHIPPED


@pytest.mark.parametrize("seed", range(30))
def test_each_of_several_programs_with_one_opening_keeps_to_one_conversation(tap, seed):
    chance = random.Random(seed)
    programs = [make_program(chance) for _ in range(5)]
    for step in range(150):
        program = chance.choice(programs)
        outcome = chance.choice(["text", "call", "error"])
        is_opening = len(program.history) == 1
        if program.in_flight is None:
            system = "" if is_opening else f"It is step {step}."
            program.in_flight = tap.begin(program.spell(), system=system)
            number = program.in_flight[0].number
            if not is_opening:
                assert number == program.number
                assert tap.placement.parts == ([] if program.is_retrying else program.history[-1:])
            program.number = number
            busy = [each.number for each in programs if each.in_flight]
            assert len(busy) == len(set(busy))
            continue

        program.is_retrying = outcome == "error"
        if program.is_retrying:
            tap.threads.fail(*program.in_flight)
        else:
            reply, addition = make_round(outcome, step)
            tap.threads.answer(*program.in_flight, reply)
            program.history = [*program.history, reply, addition]
        program.in_flight = None

    assert all(each.number is None or each.number < len(programs) for each in programs)


@pytest.mark.parametrize("seed", range(10))
def test_conversations_that_are_wholly_the_same_each_get_a_session_of_their_own(tap, seed):
    histories = [[HI] for _ in range(5)]
    lengths = {}
    for which in random.Random(seed).choices(range(5), k=40):
        number = tap.ask(histories[which], ASKS)
        lengths[number] = lengths.get(number, 0) + len(tap.placement.parts) + 1
        histories[which] += [ASKS, SHIPPED]

    expected = [len(history) - 1 for history in histories if len(history) > 1]
    assert sorted(lengths.values()) == sorted(expected)
