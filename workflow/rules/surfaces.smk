# Surfaces: one job a fit, then scores, checks, tables and figures.

from pesweep.files import RESOURCES
from pesweep.campaign.surfaces import plan as surfaces_files


rule train_fit:
    input:
        dataset_unless_current=unless(
            lambda w: surfaces.task(fit_of(w)).done(),
            needs=lambda w: [surfaces.datasets[w.system].path],
        ),
    output:
        model=update(f"{SURFACES}/{{system}}/fits/{{name}}/model.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/fits/{{name}}.log",
    conda:
        lambda w: ENVS / f"{surfaces.environment(fit_of(w))}.yaml"
    threads: lambda w: surfaces.cores(fit_of(w))
    resources:
        runtime=runtime(lambda w: surface_needs.fit_need(surfaces, fit_of(w))),
        mem_mb=memory(lambda w: surface_needs.fit_need(surfaces, fit_of(w))),
        gpu=lambda w: int(surfaces.environment(fit_of(w)) == "cuda"),
    shell:
        "job train_fit {log:q} --output {output.model:q} --system {wildcards.system:q}"
        " --name {wildcards.name:q} --cores {threads}"


rule score_system:
    input:
        unless_current=unless(lambda _: campaign.plan_is_current("surfaces", ORIGIN)),
        dataset=f"{SURFACES}/{{system}}/dataset.npz",
        models=lambda w: [surfaces.model_path(fit) for fit in surfaces.fits[w.system].values()],
        reference=lambda w: surfaces.reference_contour(w.system) or [],
    output:
        scores=[surfaces.scores_path("{system}", table) for table in surfaces_files.SCORES],
        predictions=surfaces.chosen_path("{system}"),
    log:
        f"{LOGS}/surfaces/{{system}}/scores.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: surface_needs.scoring_need(surfaces, w.system)),
        mem_mb=memory(lambda w: surface_needs.scoring_need(surfaces, w.system)),
    params:
        code=code("campaign.surfaces.scoring"),
    shell:
        "job score_system {log:q} --output {output.scores[0]:q} --system {wildcards.system:q}"


# The geometries to compute next are no output, or Snakemake would delete labels added to them.
rule check_system:
    input:
        fits=surfaces.scores_path("{system}", "fits"),
    output:
        methods=surfaces.checks_path("{system}"),
        best=surfaces.checks_path("{system}").with_name("check.json"),
    log:
        f"{LOGS}/surfaces/{{system}}/check.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: surface_needs.checking_need(surfaces, w.system)),
        mem_mb=memory(lambda w: surface_needs.checking_need(surfaces, w.system)),
    params:
        code=code("campaign.surfaces.checks"),
    shell:
        "job check_system {log:q} --output {output.methods:q} --system {wildcards.system:q}"


rule rescore_fits:
    input:
        predictions=[surfaces.chosen_path(system) for system in surfaces.systems],
    output:
        differences=str(surfaces.rescore_path),
    log:
        f"{LOGS}/surfaces/rescore.log",
    conda:
        ENVS / "torch.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: surface_needs.RESCORING),
        mem_mb=memory(lambda _: surface_needs.RESCORING),
    params:
        code=code("studies.schnet.rescoring"),
    shell:
        "job rescore_fits {log:q} --output {output.differences:q}"


rule tabulate_surfaces:
    input:
        scores=expand(rules.score_system.output, system=surfaces.systems),
        checks=(
            expand(rules.check_system.output, system=surfaces.systems)
            if surfaces.config.check
            else []
        ),
        rescored=rules.rescore_fits.output if campaign.rescores() else [],
        published=RESOURCES / "published/schnet.csv",
    output:
        tables=tables(SURFACES, surfaces.tables),
    log:
        f"{LOGS}/surfaces/tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("campaign.surfaces.tables", "studies.schnet.tables"),
    shell:
        "job tabulate_surfaces {log:q} --output {output.tables[0]:q}"


rule plot_surfaces:
    input:
        tables=rules.tabulate_surfaces.output.tables,
    output:
        figures=figures(SURFACES, surfaces.figures()),
    log:
        f"{LOGS}/surfaces/figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("campaign.surfaces.figures"),
    shell:
        "job plot_surfaces {log:q} --output {output.figures[0]:q}"
