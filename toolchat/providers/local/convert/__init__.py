"""Converts the published weights of the catalog's small models to GGUF, which llama.cpp reads."""
