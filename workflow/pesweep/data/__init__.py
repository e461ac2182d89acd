"""Datasets: sampled, read and partitioned."""
