"""Data files as people have them.

Each format's reader only collects what a file holds, as `Frames`. What that means (the labels,
their units, the charge and spin, the cell) is decided once for all formats: by `labelled` for a
fit, and by `geometries` for a prediction.
"""
