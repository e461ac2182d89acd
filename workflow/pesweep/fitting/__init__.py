"""Fitting a surface: `spec.FitSpec` says what to do, and `fit.fit` does it."""
