"""Whatever looks like a setting in a workaround's notice can be copied into a profile."""

import re

import pytest

from toolchat.dialects.messages import workarounds as messages
from toolchat.dialects.refusals import workarounds

FIELDS = [*workarounds._OPTIONAL_FIELDS, workarounds._MISSING_SIGNATURE, *messages._OPTIONAL_FIELDS]
WORKAROUNDS = [
    *(
        workarounds.Workaround(field.changes, workarounds.write_notice("no", field.changes))
        for field in FIELDS
    ),
    messages.find_workaround("max_tokens is at most 4096", '"max_tokens":8192', applied={}),
    messages.find_workaround("The block is bound to a different conversation", "", applied={}),
]


@pytest.mark.parametrize("workaround", WORKAROUNDS, ids=lambda each: ",".join(each.changes))
def test_the_settings_in_a_notice_load_and_have_its_effect(world, workaround):
    lines = re.findall(r'\w+ = (?:"[^"]*"|\w+)', workaround.notice)
    world.configure("\n".join(["[profiles.team]", *lines]))

    profile = world.settings(profile="team").server.profile

    assert {name: getattr(profile, name) for name in workaround.changes} == workaround.changes
