# A network on invariant polynomials, trained by Levenberg-Marquardt: one recipe for every system,
# at the paper's training sizes and on its partitions. docs/results.md gives its errors.
#   snakemake --profile profiles/local -j2 --configfile config/accurate.yaml
name: accurate
h2plus: null

surfaces:
  # The last two are downloaded. Without a network, give each `local_copy: path/to/the.zip`.
  systems: {h3: {}, clh2: {}, ochco: {}, h2co: {}}
  model: pipnn
  optimizer: lm
  degree: 3
  layers: 20x20x20
  rho: 1
  partitions: 5
  iterations: 250
