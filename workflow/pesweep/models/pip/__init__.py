"""A network, or a linear fit, on permutationally invariant polynomials (PIPs)."""
