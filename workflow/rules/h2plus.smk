# The H2+ study: cells, the audit that they choose, tables, figures and the verdict.

from pesweep.files import RESOURCES
from pesweep.studies.h2plus import plan as h2plus_files

h2plus = campaign.h2plus
H2PLUS = str(h2plus.folder)


rule train_cell:
    input:
        unless_current=unless(cells_are_done),
    output:
        cell=update(f"{H2PLUS}/cells/{{name}}.json"),
    log:
        f"{LOGS}/h2plus/cells/{{name}}.log",
    wildcard_constraints:
        name="lambda=[^/]+/cutoff=[^/]+/seed=[^/]+/fold=[^/]+/(steps|iterations)=[^/]+",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: h2plus_needs.cells_need(h2plus, w.name)),
        mem_mb=memory(lambda w: h2plus_needs.cells_need(h2plus, w.name)),
    shell:
        "job train_cell {log:q} --output {output.cell:q} --name {wildcards.name:q}"


# The output is only a receipt. Were the cells outputs, one failure would discard its neighbours.
rule train_bundle:
    input:
        unless_current=unless(cells_are_done),
    output:
        receipt=f"{H2PLUS}/bundles/{{name}}.json",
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
        "job train_bundle {log:q} --output {output.receipt:q} --name {wildcards.name:q}"


checkpoint choose_audit:
    input:
        unless_current=unless(lambda _: campaign.plan_is_current("h2plus", ORIGIN)),
        cells=lambda _: h2plus.targets(h2plus.main_cells()),
    output:
        ends=str(h2plus.audit_ends),
    log:
        f"{LOGS}/h2plus/audit_ends.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.scores"),
    shell:
        "job choose_audit {log:q} --output {output.ends:q}"


rule tabulate_h2plus:
    input:
        ends=str(h2plus.audit_ends),
        cells=audit_cells,
        published=RESOURCES / "published/h2plus.csv",
    output:
        tables=tables(H2PLUS, h2plus_files.TABLES),
    log:
        f"{LOGS}/h2plus/tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.tables"),
    shell:
        "job tabulate_h2plus {log:q} --output {output.tables[0]:q}"


rule plot_h2plus:
    input:
        tables=rules.tabulate_h2plus.output.tables,
    output:
        figures=figures(H2PLUS, h2plus_files.FIGURES),
    log:
        f"{LOGS}/h2plus/figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.figures"),
    shell:
        "job plot_h2plus {log:q} --output {output.figures[0]:q}"


rule train_autograd:
    input:
        unless_current=unless(lambda _: h2plus.continuity_task().done()),
    output:
        errors=update(f"{H2PLUS}/autograd.json"),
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
        "job train_autograd {log:q} --output {output.errors:q}"


rule judge_h2plus:
    input:
        tables=rules.tabulate_h2plus.output.tables,
        autograd=f"{H2PLUS}/autograd.json" if campaign.config.torch_checks else [],
    output:
        verdict=f"{H2PLUS}/verdict.json",
    log:
        f"{LOGS}/h2plus/verdict.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: h2plus_needs.judging_need(h2plus)),
        mem_mb=memory(lambda _: h2plus_needs.judging_need(h2plus)),
    params:
        code=code("studies.h2plus.verdict", "studies.h2plus.verify"),
    shell:
        "job judge_h2plus {log:q} --output {output.verdict:q}"
