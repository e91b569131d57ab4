"""Serves a model on this machine with llama.cpp, which comes with the `local` extra."""
