# The H2+ comparison against training depth. Its cells come from the rules of h2plus.smk.


rule tabulate_depths:
    input:
        unless_current=unless(lambda _: campaign.plan_is_current("h2plus", ORIGIN)),
        cells=lambda _: h2plus.targets(h2plus.depth_cells()),
    output:
        tables=tables(H2PLUS, h2plus_files.DEPTH_TABLES),
    log:
        f"{LOGS}/h2plus/depth_tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.convergence"),
    shell:
        "job tabulate_depths {log:q} --output {output.tables[0]:q}"


rule plot_depths:
    input:
        tables=rules.tabulate_depths.output.tables,
    output:
        figures=figures(H2PLUS, h2plus_files.DEPTH_FIGURES),
    log:
        f"{LOGS}/h2plus/depth_figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.convergence_figures"),
    shell:
        "job plot_depths {log:q} --output {output.figures[0]:q}"
