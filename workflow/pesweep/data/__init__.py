"""Datasets: how they are read, audited, grouped, partitioned and written."""
