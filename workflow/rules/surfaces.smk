# Surfaces: one job a fit, then scores, checks, tables and figures.

from pesweep.files import RESOURCES
from pesweep.campaign.surfaces import plan as surfaces_files


rule train_fit:
    input:
        unless(
            lambda w: surfaces.task(surfaces.fit_named(w.system, w.name)).done(),
            needs=lambda w: [surfaces.datasets[w.system].path],
        ),
    output:
        update(f"{SURFACES}/{{system}}/fits/{{name}}/model.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/fits/{{name}}.log",
    conda:
        lambda w: ENVS / f"{surfaces.environment(surfaces.fit_named(w.system, w.name))}.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: needs.fit_need(surfaces, surfaces.fit_named(w.system, w.name))),
        mem_mb=memory(lambda w: needs.fit_need(surfaces, surfaces.fit_named(w.system, w.name))),
        gpu=lambda w: int(surfaces.environment(surfaces.fit_named(w.system, w.name)) == "cuda"),
    shell:
        "job train_fit {log:q} {output:q}"


rule score_system:
    input:
        unless(lambda _: campaign.plan_is_current("surfaces", ORIGIN)),
        f"{SURFACES}/{{system}}/dataset.npz",
        lambda w: [surfaces.model_path(fit) for fit in surfaces.fits[w.system].values()],
        lambda w: surfaces.relaxed_angle_path(w.system) or [],
    output:
        [surfaces.scores_path("{system}", table) for table in surfaces_files.SCORES],
        surfaces.chosen_path("{system}"),
    log:
        f"{LOGS}/surfaces/{{system}}/scores.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: needs.scoring_need(surfaces, w.system)),
        mem_mb=memory(lambda w: needs.scoring_need(surfaces, w.system)),
    params:
        code=code("campaign.surfaces.scoring"),
    shell:
        "job score_system {log:q} {output:q}"


rule check_system:
    input:
        surfaces.scores_path("{system}", "fits"),
    output:
        surfaces.check_folder("{system}") / "check.json",
        surfaces.check_folder("{system}") / "doubtful.extxyz",
    log:
        f"{LOGS}/surfaces/{{system}}/check.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: needs.checking_need(surfaces, w.system)),
        mem_mb=memory(lambda w: needs.checking_need(surfaces, w.system)),
    params:
        code=code("campaign.surfaces.checks"),
    shell:
        "job check_system {log:q} {output:q}"


rule rescore_fits:
    input:
        [surfaces.chosen_path(system) for system in surfaces.systems],
    output:
        f"{SURFACES}/rescore.json",
    log:
        f"{LOGS}/surfaces/rescore.log",
    conda:
        ENVS / "torch.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: needs.RESCORING),
        mem_mb=memory(lambda _: needs.RESCORING),
    params:
        code=code("studies.schnet.rescoring"),
    shell:
        "job rescore_fits {log:q} {output:q}"


rule tabulate_surfaces:
    input:
        expand(rules.score_system.output, system=surfaces.systems),
        expand(rules.check_system.output, system=surfaces.systems) if surfaces.config.check else [],
        rules.rescore_fits.output if campaign.rescores() else [],
        RESOURCES / "published/schnet.csv",
    output:
        expand(
            f"{SURFACES}/tables/{{table}}.{{kind}}",
            table=surfaces_files.TABLES,
            kind=["csv", "md"],
        ),
    log:
        f"{LOGS}/surfaces/tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("campaign.surfaces.tables"),
    shell:
        "job tabulate_surfaces {log:q} {output:q}"


rule plot_surfaces:
    input:
        rules.tabulate_surfaces.output,
    output:
        expand(
            f"{SURFACES}/figures/{{plot}}.{{kind}}", plot=surfaces.figures(), kind=["png", "pdf"]
        ),
    log:
        f"{LOGS}/surfaces/figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("campaign.surfaces.figures"),
    shell:
        "job plot_surfaces {log:q} {output:q}"
