"""The HTTP server that a tapped program talks to. It knows no API beyond its path."""
