"""llama.cpp, embedded through the `local` extra."""
