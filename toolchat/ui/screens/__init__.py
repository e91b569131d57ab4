"""Everything that opens over the chat."""
