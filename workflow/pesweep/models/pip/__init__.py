"""A network, or a linear fit, on permutationally invariant polynomials (PIPs)."""

MAX_INPUTS = 150  # of a network: the leading principal components of its polynomials
