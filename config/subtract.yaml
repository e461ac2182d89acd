# Does taking out an exact repulsion help a polyatomic, as 1/R helps H2+ near its wall?
#   snakemake --profile profiles/local -j2 --configfile config/subtract.yaml
name: subtract
h2plus: null

surfaces:
  systems: [h3, clh2]
  subtract: [none, coulomb, zbl]
  partitions: 5

  # Both models are as in the default campaign.
  activation: swish
  blocks: 3
  rho: 1
  steps: 200000
  also:
    - {model: pipnn, optimizer: lm, layers: 12x16x16, wall: 0.95, huber: 20, ridge: 2e-10}
  iterations: 150
