from toolchat.ui.widgets.key_hint import KeyHint, bind_hints, format_hints

HINTS = (KeyHint("^s", "save", "screen.save"), KeyHint("← →", "page"))


def test_hints_are_shown_in_a_row():
    assert format_hints(*HINTS).plain == "^s save  ← → page"


def test_only_a_hint_with_an_action_is_bound():
    [binding] = bind_hints(*HINTS)
    assert binding.key == "ctrl+s"
    assert binding.action == "save"
    assert binding.priority
