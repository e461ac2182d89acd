# PyTorch and SchNetPack on a GPU. PyPI's PyTorch brings CUDA, and installs on a login node that has no GPU.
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
  - pip
  - pip:
      - torch==2.13.0
      - schnetpack==2.2.0
