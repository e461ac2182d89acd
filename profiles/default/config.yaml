# Snakemake adds this to whichever profile you choose. The workflow needs each line.

# A job runs if the library finds its result not current: see workflow/rules/staleness.smk.
forcerun: [start]
# Fingerprints cover the rest. No current result has an input, so no file's time is compared.
rerun-triggers: [mtime]
# Results are written atomically and carry fingerprints, so a job that failed or was killed leaves
# nothing to clean up, and its earlier result must stay.
keep-incomplete: true
rerun-incomplete: true
