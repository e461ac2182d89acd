name: test
torch_checks: false
max_job_minutes: null
h2plus:
  lambdas: [1.0]
  cutoffs: [3.0]
  seeds: [11]
  steps: 100
  job_axes: [lambda, cutoff]
  tie_tolerance: 0.005
  controls:
    lambdas: [0.0, 1.0]
    cutoffs: []
  audit:
    lambdas: [1.0]
    step_factor: 2
  hypothesis:
    reference_lambda: 1.0
    heavy_lambdas: [10.0, 100.0]
  gates:
    slope_tolerance: 1.0e-08
    gradient_tolerance: 1.0e-05
    continuity_lambdas: [0.0, 1.0]
    autograd_tolerance: 0.02
    precursor_tolerance: 0.005
    precursor: null
    runtime_seconds: 10800.0
  convergence: null
  protocol:
    shortest_bohr: 0.15
    longest_bohr: 20.0
    points: 41
    folds: 2
    fold_seed: 70220
    units: 3
    first_rate: 0.001
    last_rate: 1.0e-05
    adam: {beta1: 0.9, beta2: 0.999, epsilon: 1.0e-08}
surfaces:
  model: [pip]
  optimizer: [adam]
  activation: [shifted_softplus, swish, softplus]
  blocks: [2, 3]
  width: [8]
  basis: [gaussian]
  basis_size: [12]
  degree: [3]
  layers: [20x30]
  decay_bohr: [2.5]
  subtract: [none]
  wall: [null]
  train_size: [null]
  members: [1]
  least_gain: [null]
  ridge: [0.0]
  huber: [null]
  emphasis_ev: [null]
  rho: [.inf, 0.1, 1.0]
  systems:
    h3: null
    clh2: null
    ochco: null
    h2co: null
    copper:
      train: 0.8
      validation: 0.1
      group_repeats: true
      regions:
      - name: region
        first_bohr: [3.8, 5.0]
        second_bohr: [3.8, 5.0]
        further_bohr: []
        angle_degrees: [55.0, 120.0]
        points: 64
        spacing_bohr: 0.0
      atoms: CuCuCu
      calculator: ase.calculators.emt:EMT
      arguments: {}
      environment: null
      forces: true
      bonded_to: []
      shortest_bohr: 0.9
      ceiling_ev: null
      points_per_job: 32
      seconds_per_point: 1.0
  also: []
  partitions: 1
  steps: 200000
  iterations: 150
  teraflops: null
  minutes: null
  engine: auto
  device: cpu
  checkpoint_seconds: 60.0
  display_unit: meV
  check: false
  alike_factor: 1.5
  rescore_tolerance_mev: 0.001
  protocol:
    gaussians: 100
    reach_bohr: 20.0
    gamma: 5.0
    batch: 32
    rate: 0.001
    decay: 0.96
    decay_steps: 100000
    validate_every: 1000
    precision: float32
    weight_average: null
    rows_per_parameter: 2.0
    seed: 0
    adam: {beta1: 0.9, beta2: 0.999, epsilon: 1.0e-08}
