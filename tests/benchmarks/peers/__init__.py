"""toolchat beside other terminal chats, on one mock server."""
