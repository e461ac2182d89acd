# snakemake --profile profiles/local -j2
software-deployment-method: [conda]
scheduler: greedy
keep-going: true # one failed cell does not stop the others
show-failed-logs: true
