"""Parses and checks the allow and deny rules of the options and the config files."""

from collections.abc import Mapping, Sequence

from toolchat.config.document import Document
from toolchat.config.schema import CommonConfig
from toolchat.core.approval import Rule, RuleSet, RuleSource
from toolchat.core.errors import ConfigError

RuleTexts = Mapping[RuleSource, Sequence[str]]


def parse_rule_set(allow: RuleTexts, deny: RuleTexts) -> RuleSet:
    return RuleSet(allow=_parse_rules(allow), deny=_parse_rules(deny))


def _parse_rules(texts_by_source: RuleTexts) -> list[Rule]:
    return [Rule.parse(text, source) for source, texts in texts_by_source.items() for text in texts]


def check_user_rules(document: Document, config: CommonConfig) -> None:
    check_rules(document, config, RuleSource.USER_CONFIG)


def check_rules(document: Document, config: CommonConfig, source: RuleSource) -> None:
    """Raise ConfigError, with its line, for the first rule that is mistyped."""
    for key, texts in (("deny", config.deny), ("allow", config.allow)):
        for text in texts:
            try:
                Rule.parse(text, source)
            except ConfigError as error:
                raise document.error_at([key], str(error).rstrip("."), item=text) from None


def find_misplaced_rules(config: CommonConfig) -> list[str]:
    """In TOML, a line that is added at the end of a file belongs to the last table."""
    warnings = []
    for namespace, table in config.settings.items():
        for key in ("allow", "deny"):
            if isinstance(table.get(key), list):
                warnings.append(
                    f"{key} = {table[key]} is under [settings.{namespace}], so it is that "
                    "plugin's setting. If these are rules, move them above the first table."
                )
    return warnings
