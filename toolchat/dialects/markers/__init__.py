"""Tools, calls and results written as text, for models with no native tools."""
