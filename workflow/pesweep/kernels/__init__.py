"""SIMD types and maths for Numba. No other package touches LLVM."""
