"""What every API needs to write a request."""
