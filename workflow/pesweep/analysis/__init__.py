"""Comparisons, tables and figures, shared by both studies."""
