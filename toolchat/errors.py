"""Failures that the user reads as one sentence: the cause, then the remedy."""


class ToolchatError(Exception):
    exit_status = 1


class ConfigError(ToolchatError):
    """Wrong usage, or a wrong configuration."""

    exit_status = 2
