# The H2+ comparison against training depth. Its cells come from the rules of h2plus.smk.


rule tabulate_depths:
    input:
        unless(lambda _: campaign.plan_is_current("h2plus", ORIGIN)),
        lambda _: h2plus.targets(h2plus.depth_cells()),
    output:
        expand(
            f"{H2PLUS}/tables/{{table}}.{{kind}}",
            table=h2plus_files.DEPTH_TABLES,
            kind=["csv", "md"],
        ),
    log:
        f"{LOGS}/h2plus/depth_tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.convergence"),
    shell:
        "job tabulate_depths {log:q} {output:q}"


rule plot_depths:
    input:
        rules.tabulate_depths.output,
    output:
        expand(
            f"{H2PLUS}/figures/{{plot}}.{{kind}}",
            plot=h2plus_files.DEPTH_FIGURES,
            kind=["png", "pdf"],
        ),
    log:
        f"{LOGS}/h2plus/depth_figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.convergence_figures"),
    shell:
        "job plot_depths {log:q} {output:q}"
