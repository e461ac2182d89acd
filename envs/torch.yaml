# PyTorch and SchNetPack on the CPU. conda-forge's own SchNetPack does not solve.
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - numba=0.68.0
  - filelock=4.2.0
  - platformdirs=4.13.0
  - tqdm=4.70.1
  - loky=3.5.6
  - threadpoolctl=3.7.0
  - pytorch-cpu=2.13.0
  - pip
  - pip:
      - schnetpack==2.2.0
