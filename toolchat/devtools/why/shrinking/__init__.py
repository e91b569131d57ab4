"""Finds the smallest request that fails in the same way, by sending smaller ones."""

from toolchat.devtools.why.shrinking.results import ShrinkPlan, ShrinkProgress, ShrinkResult
from toolchat.devtools.why.shrinking.shrinker import DEFAULT_BUDGET, Shrinker

__all__ = ["DEFAULT_BUDGET", "ShrinkPlan", "ShrinkProgress", "ShrinkResult", "Shrinker"]
