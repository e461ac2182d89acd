# The kernels, data, tables and figures.
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - numba=0.68.0
  - scipy=1.18.1
  - pandas=3.0.6
  - matplotlib-base=3.11.2
  - ase=3.29.0
  - filelock=4.2.0
  - platformdirs=4.13.0
  - tqdm=4.70.1
  - loky=3.5.6
  - threadpoolctl=3.7.0
  - tabulate=0.10.0
  - jinja2=3.1.6
  - markdown-it-py=4.2.0
