include: "workflow/Snakefile"


# Snakemake forgets an included file's default target.
workflow.default_target = "all"
