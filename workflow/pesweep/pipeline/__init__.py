"""What Snakemake calls: the whole config, and the jobs that run its studies."""
