# The equivariant network on four molecules of revised MD17. docs/results.md gives its errors.
#   snakemake --profile profiles/local -j2 --configfile config/rmd17.yaml
name: rmd17
h2plus: null

surfaces:
  # These are downloaded. Without a network, give each `local_copy: folder/of/the/files`.
  systems:
    rmd17_ethanol: {}
    rmd17_malonaldehyde: {}
    rmd17_toluene: {members: 1} # one network of these larger two takes as long as two of the others
    rmd17_aspirin: {members: 1}
  partitions: 1

  model: equivariant
  interactions: 4
  max_l: 3
  wall: 0.95
  rho: 0.2
  members: 2
  steps: 60000
