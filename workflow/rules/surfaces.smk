# Surfaces: one job a fit, then scores, checks, tables and figures.


rule train_fit:
    input:
        needs=unless_done(lambda w: steps.train_fit(w.system, w.name)),
    output:
        receipt=touch(paths(steps.train_fit("{system}", "{name}"))),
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
        "job {log:q} train_fit {wildcards.system:q} {wildcards.name:q} --cores {threads}"


rule model:
    input:
        receipt=receipt_unless_done(lambda w: steps.train_fit(w.system, w.name)),
    output:
        model=update(f"{SURFACES}/{{system}}/fits/{{name}}/model.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/fits/{{name}}.required.log",
    retries: 0
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} train_fit {wildcards.system:q} {wildcards.name:q} --require"


rule score_system:
    input:
        needs=unless_done(lambda w: steps.score_system(w.system)),
    output:
        scores=paths(steps.score_system("{system}")),
    log:
        f"{LOGS}/surfaces/{{system}}/scores.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: surface_needs.scoring_need(surfaces, w.system)),
        mem_mb=memory(lambda w: surface_needs.scoring_need(surfaces, w.system)),
    shell:
        "job {log:q} score_system {wildcards.system:q}"


rule check_system:
    input:
        needs=unless_done(lambda w: steps.check_system(w.system)),
    output:
        checks=paths(steps.check_system("{system}")),
    log:
        f"{LOGS}/surfaces/{{system}}/check.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: surface_needs.checking_need(surfaces, w.system)),
        mem_mb=memory(lambda w: surface_needs.checking_need(surfaces, w.system)),
    shell:
        "job {log:q} check_system {wildcards.system:q}"


rule rescore_fits:
    input:
        needs=unless_done(lambda _: steps.rescore_fits()),
    output:
        differences=paths(steps.rescore_fits()),
    log:
        f"{LOGS}/surfaces/rescore.log",
    conda:
        ENVS / "torch.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: surface_needs.RESCORING),
        mem_mb=memory(lambda _: surface_needs.RESCORING),
    shell:
        "job {log:q} rescore_fits"


rule tabulate_surfaces:
    input:
        needs=unless_done(lambda _: steps.tabulate_surfaces()),
    output:
        tables=paths(steps.tabulate_surfaces()),
    log:
        f"{LOGS}/surfaces/tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} tabulate_surfaces"


rule plot_surfaces:
    input:
        needs=unless_done(lambda _: steps.plot_surfaces()),
    output:
        figures=paths(steps.plot_surfaces()),
    log:
        f"{LOGS}/surfaces/figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} plot_surfaces"
