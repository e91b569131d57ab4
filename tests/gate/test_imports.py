import subprocess
import sys


def test_a_gate_that_has_met_no_command_or_stub_has_not_imported_their_code():
    script = "import sys, toolchat.gate.batch, toolchat.util.watch; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    unneeded = {
        "psutil",
        "toolchat.gate.sandbox.survey",
        "toolchat.gate.stubs.reading",
        "toolchat.gate.undo.restore",
        "tree_sitter",
    }

    assert unneeded & set(done.stdout.decode().split()) == set()
