"""What every API needs to turn a reply's bytes into events."""
