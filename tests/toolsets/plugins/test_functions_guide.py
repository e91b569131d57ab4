"""The example in docs/functions.md."""

import re
import shlex

from tests.test_docs import fenced


def test_the_example_runs(world):
    [source] = fenced("functions.md", "python")
    world.write("tools/shop.py", source)
    [transcript] = fenced("functions.md", "console")
    examples = re.findall(r"^\$ toolchat (.*)\n(.*\n)", transcript, re.MULTILINE)

    assert len(examples) == 2
    for command, expected in examples:
        done = world.cli(*shlex.split(command))
        assert done.stdout + done.stderr == expected
