"""Can a small SchNet fit a whole reactive surface? After K. R. Brorsen (2019)."""
