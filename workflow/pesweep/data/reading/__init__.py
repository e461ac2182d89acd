"""Data files as people have them: each format gives `Frames`, and `labelled` makes a dataset."""
