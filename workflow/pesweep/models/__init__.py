"""The networks: one module or package a model."""
