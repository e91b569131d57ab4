"""Results to give in place of running a tool: their file, and which call each one answers."""
