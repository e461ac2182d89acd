"""A fitted surface in use: from Python and ASE, exported, and checked for dynamics."""
