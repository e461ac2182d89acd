# The protocol of K. R. Brorsen, J. Chem. Phys. 150, 204104 (2019): 160 fits of 5,000,000 steps.
#   snakemake --profile profiles/local -j2 --configfile config/paper.yaml
name: paper
h2plus: null

surfaces:
  systems:
    h3: {}
    clh2: {}
    # These two are downloaded. Without a network, add `local_copy: path/to/the.zip` to each.
    ochco:
      activation: [shifted_softplus, swish]
    h2co:
      activation: [shifted_softplus, swish]
  activation: [shifted_softplus, swish, softplus]
  blocks: [2, 3]
  rho: [.inf, 0.1, 1]
  partitions: 5
  steps: 5000000
