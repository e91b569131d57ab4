import subprocess
import sys

OPENED_ON_DEMAND = (
    "toolchat.devtools",
    "toolchat.ui.cases",
    "toolchat.ui.commands.welcome_steps",
    "toolchat.ui.dialogs.login",
    "toolchat.ui.experiments",
    "toolchat.ui.inspector",
    "toolchat.ui.screens",
    "toolchat.ui.tap",
    "toolchat.ui.why",
)


def test_the_commands_import_no_screen_until_one_is_opened():
    script = (
        "import sys, toolchat.ui.commands.table, toolchat.ui.commands.dispatcher; "
        "print(*sys.modules)"
    )

    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert [name for name in modules if name.startswith(OPENED_ON_DEMAND)] == []
