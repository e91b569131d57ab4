from tests.ui.render.drawing import copy_all, draw
from toolchat.ui.render.fold import Fold, FoldedText

PASTE = "\n".join(f"line {number}" for number in range(1, 201))


def test_a_closed_fold_is_one_row():
    fold = Fold("Reasoning", is_open=False)
    fold.append("text")
    assert draw([fold]) == ["▸ Reasoning, 4 characters"]


def test_a_long_fold_opens_fully_however_its_text_arrived():
    text = "\n\n".join(f"Thought {number}, in a few words." for number in range(2000))
    fold = Fold("Reasoning", is_open=True)
    for start in range(0, len(text), 997):
        fold.append(text[start : start + 997])
        draw([fold])
    assert copy_all([fold]).partition("\n")[2] == text


def test_folded_text_shows_its_first_rows_and_counts_the_rest():
    rows = draw([FoldedText(PASTE, prefix=("› ", ""))], 60)
    assert rows[0] == "› line 1"
    assert rows[4:] == ["  line 5", "  ▸ 195 more lines, 1.7k characters in all"]


def test_a_click_opens_folded_text():
    fold = FoldedText(PASTE)
    fold.click()
    assert draw([fold])[-2:] == ["line 200", "▴ Fold"]


def test_text_that_folding_would_not_shorten_is_shown_whole():
    assert draw([FoldedText("1\n2\n3\n4\n5\n6")]) == list("123456")


def test_a_click_closes_a_fold_that_a_search_opened():
    fold = FoldedText(PASTE)
    fold.peek(True)
    fold.click()
    assert not fold.is_open
