"""SIMD types and maths for Numba. No other package touches LLVM.

A kernel is a compiled function that reads as scalar maths, but works on several samples at once.
Its words:

- A **lane** is one slot of a SIMD register, and holds one sample: a frame, or a point on a curve.
  A **group** is as many samples as there are lanes: 16 in float32, or 8 in float64.
- A **tile** is a run of neighbouring features that are kept in registers together.
- A **dual number** is value + ε · tangent, with ε² = 0. Arithmetic on it carries a derivative along
  (forward-mode automatic differentiation).
- A **layout** is a NumPy dtype that names and places a kernel's arrays. `Memory` holds them for
  Python, and a kernel sees them as a `View`.
- `real` is the floating-point type: float32 or float64.

To write a kernel, read `compiler`, `layout`, `memory` and `maths`. The rest teach Numba the types.
"""
