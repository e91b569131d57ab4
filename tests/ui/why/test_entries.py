from tests.ui.render.drawing import draw
from tests.ui.screens.stored import SHOP
from tests.ui.why.troubled import ORPHAN, TROUBLED, USER, received, request
from toolchat.core import events as ev
from toolchat.core.diagnosis import Diagnosis
from toolchat.devtools.why.findings import Examination, Finding
from toolchat.sessions.trace import Trace
from toolchat.ui.screens.request_pages import list_request_pages
from toolchat.ui.why.entries import list_entries
from toolchat.util.masking import Masker


def trace_of(timed_events):
    return Trace([ev.Record(at, event) for at, event in timed_events])


def fault(**place):
    return Diagnosis(culprit="app", rule="rule", problem="It is wrong.", fix="Mend it.", **place)


def start(trace, faults, origin=None):
    findings = [Finding.of(each, Masker({})) for each in faults]
    listing = list_entries(Examination(findings, "Examined."), trace, origin)
    return listing.entries[listing.cursor]


def test_it_starts_on_the_latest_failure():
    latest = fault(request=2)

    assert start(trace_of(TROUBLED), [fault(request=1, call=1), latest]).fault == latest


def test_it_starts_on_the_finding_of_the_step_that_the_user_came_from():
    trace = trace_of(TROUBLED)
    own = fault(request=1, call=1)

    assert start(trace, [own, fault(request=2)], trace.find_call(1)).fault == own


def test_a_failure_with_no_finding_is_not_called_sound():
    entry = start(trace_of(TROUBLED), [fault(request=1, call=1)])

    assert entry.draw_row(80).plain == "? No rule says why request 2 failed."


def test_a_sound_call_is_not_given_the_finding_of_another():
    trace = trace_of(SHOP)

    entry = start(trace, [fault(request=1, call=2)], trace.find_call(1))

    assert entry.draw_row(80).plain == "✓ Nothing is wrong with call 1."


def test_a_sound_session_says_so():
    trace = trace_of([(0, request(USER)), (1, ev.ReplyEnded(text="Shipped."))])

    assert start(trace, []).draw_row(80).plain == "✓ Nothing is wrong in this session."


def test_a_line_is_counted_across_chunks_and_blank_lines():
    chunks = [received("data: 1\r\n\r\n"), received("data: 2\n\ndata: 3\n\n")]
    trace = trace_of([(0, each) for each in (request(USER), *chunks)])

    page = list_request_pages(trace, trace.requests[0], fault(line=5))[3]

    assert [row[0] for row in draw(page.make_blocks())] == [" ", " ", "▶"]


def test_only_the_section_at_the_pointer_is_open():
    trace = trace_of([(0, request(USER, ORPHAN))])

    page = list_request_pages(trace, trace.requests[0], fault(pointer="/messages/1/content"))[0]

    (section,) = [block for block in page.make_blocks() if getattr(block, "is_open", False)]
    assert '▶   "content": "[/odd] shipped"' in draw(section.content)
