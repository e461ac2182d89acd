"""A fitted potential in use: from Python and ASE, and written out for C, Fortran and SchNetPack."""
