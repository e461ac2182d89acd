"""Choosing geometries, and labelling them with a calculator."""
