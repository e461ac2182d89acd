# Compiles BKMP2, and labels points with it.
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - scipy=1.18.1
  - pandas=3.0.6
  - ase=3.29.0
  - gfortran
  - pip
