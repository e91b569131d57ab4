"""What stands between a parsed call and its running: rules, trust, the sandbox and undo."""
