# The default campaign. A key that is left out takes its default; config/README.md lists them all.
name: default

# The published protocol, whole. `h2plus: null` turns the study off.
h2plus:
  lambdas: [0, 0.01, 0.1, 1, 10, 100]
  cutoffs: [0.15, 1.00, 1.25, 1.50, 1.75, 2.00, 2.25, 2.50, 2.75, 3.00, 3.25, 3.50]
  seeds: [11, 29, 47, 71, 101]
  steps: 20000
  job_axes: [lambda, cutoff] # add seed and fold for one job a cell

# The published protocol on the two triatomics, but for its 5,000,000 steps.
surfaces:
  systems: [h3, clh2]
  activation: [shifted_softplus, swish, softplus]
  blocks: [2, 3]
  rho: [.inf, 0.1, 1] # .inf fits energies alone, as systems without forces always do
  partitions: 5
  steps: 200000

  # Beside it, a small and short run of the recipe in accurate.yaml.
  also:
    - {model: pipnn, optimizer: lm, layers: 12x16x16, wall: 0.95, rho: 1, huber: 20, ridge: 2e-10}
  iterations: 150
