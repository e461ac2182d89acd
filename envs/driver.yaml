# Snakemake, and what the library needs in order to plan a campaign.
channels: [conda-forge]
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pydantic=2.14.1
  - pyyaml=6.0.3
  - conda=26.7.3
  - pygments # for `snakemake --report`
  - pip
  - pip:
      - snakemake==9.27.1
      - snakemake-executor-plugin-slurm==2.8.0
