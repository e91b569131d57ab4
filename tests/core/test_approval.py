import pytest

from toolchat.core.approval import Rule, RuleSource
from toolchat.core.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("crm.*", "crm.*"),
        ("crm__refund", "crm__refund"),
        ("github:issues/create", "github:issues/create"),
        (" fs.write ( docs/** ) ", "fs.write(docs/**)"),
        ("shell.run(echo (a))", "shell.run(echo (a))"),
    ],
)
def test_a_rule_is_written_without_padding(text, written):
    assert str(Rule.parse(text, RuleSource.USER_CONFIG)) == written


@pytest.mark.parametrize(
    "text", ["", "fs.write(", "fs.write()", "fs write", "fs.read:docs/*", "(docs)"]
)
def test_a_mistyped_rule_is_named_with_its_source(text):
    with pytest.raises(ConfigError, match=r"\(--allow\) is not a rule"):
        Rule.parse(text, RuleSource.ALLOW_OPTION)
