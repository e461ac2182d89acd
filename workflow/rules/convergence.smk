# The H2+ comparison against training depth. Its cells come from the rules of h2plus.smk.


rule tabulate_depths:
    input:
        needs=unless_done(lambda _: steps.tabulate_depths()),
    output:
        tables=paths(steps.tabulate_depths()),
    log:
        f"{LOGS}/h2plus/depth_tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} tabulate_depths"


rule plot_depths:
    input:
        needs=unless_done(lambda _: steps.plot_depths()),
    output:
        figures=paths(steps.plot_depths()),
    log:
        f"{LOGS}/h2plus/depth_figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} plot_depths"
