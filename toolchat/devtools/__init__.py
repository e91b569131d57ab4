"""Aids for those who write tools: lint, checks of tool choice, the probe and a scaffold."""
