"""The Chat Completions API, with native tools."""
