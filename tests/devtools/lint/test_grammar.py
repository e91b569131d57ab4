import pytest

from toolchat import lark, regex
from toolchat.devtools.lint.grammar import find_grammar_faults


@pytest.mark.parametrize(
    ("grammar", "check"),
    [
        (regex("a(?=b)"), "lookaround"),
        (regex("(?<!a)b"), "lookaround"),
        (regex("a+?"), "lazy"),
        (regex("a\nb"), "multi-line"),
        (lark("start: A\nA: /a*?/"), "lazy"),
        (lark('start: A\nA.2: "a"'), "priority"),
        (lark('start: many{"a"}\nmany{x}: x+'), "template"),
        (lark("start: A\n%declare A"), "declare"),
        (lark("start: A\n%import python.A"), "import"),
        (lark('start: "a"\n%import common.WS\n%ignore WS'), "ignore"),
        (lark('start: "a"\nBLANKS: / {1,}/\n%ignore BLANKS'), "ignore"),
        (lark('start: TEXT "and" TEXT\nTEXT: /.+/'), "split-text"),
        (lark('start: "a"\n  | /[^,]+/ ","'), "split-text"),
    ],
)
def test_each_kind_of_fault_is_found(grammar, check):
    assert [fault.check for fault in find_grammar_faults(grammar)] == [f"grammar-{check}"]


@pytest.mark.parametrize(
    "grammar",
    [
        regex(r"\*?[+?]\(?="),
        lark('start: "%declare *?" INT // /a*?/\n%import common.INT\n%ignore " "'),
        lark('start: "a"\n%ignore /[+*]/'),
        lark('start: "say " TEXT\nTEXT: /.+/'),
        lark('start: WHOLE\nWHOLE: /.+/ "and" /.+/'),
    ],
)
def test_what_only_looks_like_a_fault_passes(grammar):
    assert find_grammar_faults(grammar) == []


def test_a_fault_is_reported_once_however_often_it_occurs():
    assert len(find_grammar_faults(lark("start: /a*?/ /b*?/"))) == 1
