# The follow-up that the H2+ study asks for: training depth as an axis.
#   snakemake --profile profiles/local -j2 --configfile config/convergence.yaml
name: convergence
surfaces: null

h2plus:
  lambdas: [0, 1, 100]
  controls: {cutoffs: []}
  convergence:
    adam_steps: [5000, 10000, 20000, 40000, 80000, 160000, 320000]
    lm_iterations: [32, 64, 128, 256, 512, 1024]
    # The criterion, fixed before any run. A cutoff is settled if its last three depths have one
    # winner and ratios within a factor of two. No winner is named where both errors are below
    # rounding_cm, which is about 5e-13 hartree.
    last_depths: 3
    ratio_factor: 2
    rounding_cm: 1.0e-7
