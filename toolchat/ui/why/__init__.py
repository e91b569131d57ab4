"""The Why screen: what has failed in a session, whose fault it is, and shrinking a request."""
