# The H2+ study: cells, the audit that they choose, tables, figures and the verdict.

h2plus = campaign.h2plus


rule train_bundle:
    input:
        needs=unless_done(lambda w: steps.train_bundle(w.name)),
    output:
        receipt=touch(paths(steps.train_bundle("{name}"))),
    log:
        f"{LOGS}/h2plus/bundles/{{name}}.log",
    wildcard_constraints:
        name=".+",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: h2plus_needs.cells_need(h2plus, w.name)),
        mem_mb=memory(lambda w: h2plus_needs.cells_need(h2plus, w.name)),
    shell:
        "job {log:q} train_bundle {wildcards.name:q}"


rule cell:
    input:
        receipt=receipt_unless_done(lambda w: steps.train_bundle(w.name)),
    output:
        cell=update(f"{h2plus.folder}/cells/{{name}}.json"),
    log:
        f"{LOGS}/h2plus/cells/{{name}}.log",
    wildcard_constraints:
        name="lambda=[^/]+/cutoff=[^/]+/seed=[^/]+/fold=[^/]+/(steps|iterations)=[^/]+",
    retries: 0
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} train_bundle {wildcards.name:q} --require"


checkpoint choose_audit:
    input:
        needs=unless_done(lambda _: steps.choose_audit()),
    output:
        ends=paths(steps.choose_audit()),
    log:
        f"{LOGS}/h2plus/audit_ends.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} choose_audit"


rule tabulate_h2plus:
    input:
        needs=audited_cells,
    output:
        tables=paths(steps.tabulate_h2plus()),
    log:
        f"{LOGS}/h2plus/tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} tabulate_h2plus"


rule plot_h2plus:
    input:
        needs=unless_done(lambda _: steps.plot_h2plus()),
    output:
        figures=paths(steps.plot_h2plus()),
    log:
        f"{LOGS}/h2plus/figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} plot_h2plus"


rule train_autograd:
    input:
        needs=unless_done(lambda _: steps.train_autograd()),
    output:
        errors=paths(steps.train_autograd()),
    log:
        f"{LOGS}/h2plus/autograd.log",
    priority: 1
    conda:
        ENVS / "torch.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: h2plus_needs.autograd_need(h2plus)),
        mem_mb=memory(lambda _: h2plus_needs.autograd_need(h2plus)),
    shell:
        "job {log:q} train_autograd"


rule judge_h2plus:
    input:
        needs=unless_done(lambda _: steps.judge_h2plus()),
    output:
        verdict=paths(steps.judge_h2plus()),
    log:
        f"{LOGS}/h2plus/verdict.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: h2plus_needs.judging_need(h2plus)),
        mem_mb=memory(lambda _: h2plus_needs.judging_need(h2plus)),
    shell:
        "job {log:q} judge_h2plus"
