"""What the plugins that reach the web send with every request."""

import toolchat

# Wikipedia and others refuse a library's default name, and ask a client to give its own.
HEADERS = {"User-Agent": f"toolchat/{toolchat.__version__} (a tool call from a terminal chat)"}
