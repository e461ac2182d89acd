"""Optimisers, the loop that drives them, and checkpoints."""
