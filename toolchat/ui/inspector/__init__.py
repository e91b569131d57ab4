"""The inspector of a stored session, and what can be done from its steps."""
