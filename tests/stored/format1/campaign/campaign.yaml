name: test
torch_checks: false
h2plus: {lambdas: [1], cutoffs: [3], seeds: [11], steps: 100, controls: {cutoffs: []}, audit: {lambdas: [1]}, protocol: {folds: 2, points: 41, units: 3}}
surfaces:
  systems:
    copper:
      atoms: Cu Cu Cu
      calculator: ase.calculators.emt:EMT
      points_per_job: 32
      regions: [{first_bohr: [3.8, 5], second_bohr: [3.8, 5], angle_degrees: [55, 120], points: 64}]
  model: pip
  degree: 3
  partitions: 1
  check: false
