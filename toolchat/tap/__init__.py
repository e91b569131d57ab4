"""Shows and gates the calls of another program, through a relay between it and its server."""
