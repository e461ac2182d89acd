# One HTML page for the whole campaign.

import snakemake

REPORTED = []
if "h2plus" in campaign.studies:
    REPORTED += [
        *rules.tabulate_h2plus.output,
        *rules.plot_h2plus.output,
        *rules.judge_h2plus.output,
    ]
    if h2plus.config.convergence:
        REPORTED += [*rules.tabulate_depths.output, *rules.plot_depths.output]
if "surfaces" in campaign.studies:
    REPORTED += [*rules.tabulate_surfaces.output, *rules.plot_surfaces.output]


rule write_report:
    input:
        unless_current=unless(lambda _: campaign.config_is_current()),
        template=LIBRARY / "pesweep/campaign/report.html",
        results=REPORTED,
    output:
        page=report(str(campaign.report_path), caption="../report/campaign.rst", category="Results"),
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("pipeline.report"),
        snakemake=snakemake.__version__,
    shell:
        "job write_report {log:q} --output {output.page:q} --snakemake {params.snakemake:q}"
