"""Look for what is wrong with a dataset before any time is spent on fitting it."""
