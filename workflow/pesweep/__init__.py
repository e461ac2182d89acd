"""Fit small-molecule potential energy surfaces, and say which differences are real."""

__version__ = "0.1.0"
