# snakemake --profile profiles/slurm
default-resources:
  # Yours. Left empty, they are the cluster's defaults.
  slurm_account: ""
  slurm_partition: ""
  # qos: normal

executor: slurm
jobs: 100 # in the queue at once
max-jobs-per-timespan: 30/10s
max-status-checks-per-second: 1
slurm-init-seconds-before-status-checks: 10
local-cores: 1 # for the tiny steps, which run where Snakemake does
latency-wait: 60
retries: 2 # each with more time and memory; a job that makes progress gets as many as it needs

# The rest is as in profiles/local.
software-deployment-method: [conda]
scheduler: greedy
keep-going: true
show-failed-logs: true
