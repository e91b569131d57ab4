"""A scripted server and a toolchat to point at it, for tests, benchmarks and screenshots."""
