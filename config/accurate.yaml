# One recipe for every system, at the paper's training sizes and on its partitions. docs/results.md
# gives its errors. `pesweep fit` and `pesweep init --data` take the same recipe from
# workflow/pesweep/fitting/recipe.py, so an edit here changes only this campaign.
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

  # The mean of deep, narrow networks on invariant polynomials, behind a repulsive core (wall).
  model: pipnn
  degree: 3
  decay_bohr: 2.5
  layers: 12x24x24x24
  wall: 0.95

  optimizer: lm
  rho: 1
  huber: 20
  ridge: 2e-10

  # An ensemble of two networks, or of up to eight where early stopping (least_gain) finds that
  # longer training gains little.
  members: 2
  least_gain: 0.25

  # The first limit that a fit meets ends it; teraflops is the FLOP budget. Raise both to train
  # for longer.
  iterations: 1200
  teraflops: 27
