"""Says why a request or a call failed: by rules, and by shrinking the request."""
