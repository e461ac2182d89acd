# snakemake --profile profiles/local -j2
software-deployment-method: [conda]
scheduler: greedy
keep-going: true # one failed cell does not stop the others
show-failed-logs: true
# Results are written atomically and carry fingerprints, so a job that failed or was killed leaves
# nothing to clean up, and its earlier result must stay.
keep-incomplete: true
rerun-incomplete: true
# Fingerprints cover the rest, so an edited comment or a moved folder queues nothing.
rerun-triggers: [mtime, params]
