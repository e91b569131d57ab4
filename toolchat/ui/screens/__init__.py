"""The screens that cover the chat."""
