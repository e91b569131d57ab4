"""A scripted server and a toolchat to point at it, shared by the tests, benchmarks and screenshots."""
