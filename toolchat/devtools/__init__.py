"""Aids for those who write tools: lint, checks, reruns, experiments, why and the doctor."""
