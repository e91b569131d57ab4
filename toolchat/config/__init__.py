"""Options, the environment and config files, merged into settings.

The first paint waits for this package, so it must stay cheap to import.
"""
