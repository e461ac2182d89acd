# One recipe for every system, at the paper's training sizes and on its partitions. It is also what
# `pesweep fit` and `pesweep init --data` use. docs/results.md gives its errors.
#   snakemake --profile profiles/local -j2 --configfile config/accurate.yaml
name: accurate
h2plus: null

surfaces:
  systems:
    h3: {}
    clh2: {}
    # These are downloaded. Without a network, give each `local_copy: path/to/the.zip`.
    ochco: {}
    ochco_grouped: {like: ochco, group_repeats: true} # partitions that do not leak
    h2co: {}
  partitions: 5

  # The mean of deep, narrow networks on invariant polynomials.
  model: pipnn
  degree: 3
  decay_bohr: 2.5
  layers: 12x24x24x24
  wall: 0.95

  optimizer: lm
  rho: 1
  huber: 20
  ridge: 2e-10

  # Two networks, or up to eight where validation shows that longer training gains little.
  members: 2
  least_gain: 0.25

  # The first limit that a fit meets ends it. Raise both to train for longer.
  iterations: 1200
  teraflops: 27
