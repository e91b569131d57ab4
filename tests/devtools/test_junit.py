"""JUnit XML."""

from xml.etree import ElementTree

from hypothesis import example, given
from hypothesis import strategies as st

from toolchat.devtools.junit import JunitCase, render_junit


@given(st.text(st.characters(exclude_categories=[])))
@example("\0\x1b\ud800\ufffe\uffff]]></failure>&")
def test_any_text_gives_well_formed_xml(text):
    case = JunitCase(name=text, result="failure", message=text, details=text)

    root = ElementTree.fromstring(render_junit("tests", {text: [case]}))

    assert [each.tag for each in root.iter()] == ["testsuites", "testsuite", "testcase", "failure"]


def test_a_suite_counts_each_result():
    results = ["passed", "failure", "failure", "error", "skipped"]
    cases = [JunitCase(name="case", result=result, seconds=0.00025) for result in results]

    suite = ElementTree.fromstring(render_junit("tests", {"mock": cases})).find("testsuite")

    assert suite.attrib == {
        "name": "mock",
        "tests": "5",
        "failures": "2",
        "errors": "1",
        "skipped": "1",
        "time": "0.001",
    }


def test_a_failures_text_repeats_its_message():
    case = JunitCase(name="case", result="failure", message="1 of 2", details="no call")

    root = ElementTree.fromstring(render_junit("tests", {"mock": [case]}))

    assert root.find("testsuite/testcase[@classname='mock']/failure").text == "1 of 2\nno call"
