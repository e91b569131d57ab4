"""Tools that have a definition and no code. They come from a JSON file, or from a request."""
