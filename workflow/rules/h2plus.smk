# The H2+ study: cells, the audit that they choose, tables, figures and the verdict.

from pesweep.files import RESOURCES
from pesweep.studies.h2plus import plan as h2plus_files

h2plus = campaign.h2plus
H2PLUS = str(h2plus.folder)


rule train_cell:
    input:
        unless(lambda w: all(h2plus.task(cell).done() for cell in h2plus.cells_named(w.name))),
    output:
        update(f"{H2PLUS}/cells/{{name}}.json"),
    log:
        f"{LOGS}/h2plus/cells/{{name}}.log",
    wildcard_constraints:
        name="lambda=[^/]+/cutoff=[^/]+/seed=[^/]+/fold=[^/]+/(steps|iterations)=[^/]+",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda w: needs.cells_need(h2plus, w.name)),
        mem_mb=memory(lambda w: needs.cells_need(h2plus, w.name)),
    shell:
        "job train_cells {log:q} {output:q}"


# The output is only a receipt. Were the cells outputs, one failure would discard its neighbours.
use rule train_cell as train_bundle with:
    output:
        f"{H2PLUS}/bundles/{{name}}.json",
    log:
        f"{LOGS}/h2plus/bundles/{{name}}.log",
    wildcard_constraints:
        name=".+",


checkpoint choose_audit:
    input:
        unless(lambda _: campaign.plan_is_current("h2plus", ORIGIN)),
        lambda _: h2plus.targets(h2plus.main_cells()),
    output:
        str(h2plus.audit_ends),
    log:
        f"{LOGS}/h2plus/audit_ends.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.scores"),
    shell:
        "job choose_audit {log:q} {output:q}"


rule tabulate_h2plus:
    input:
        str(h2plus.audit_ends),
        lambda _: checkpoints.choose_audit.get() and h2plus.targets(h2plus.audit_cells()),
        RESOURCES / "published/h2plus.csv",
    output:
        expand(f"{H2PLUS}/tables/{{table}}.{{kind}}", table=h2plus_files.TABLES, kind=["csv", "md"]),
    log:
        f"{LOGS}/h2plus/tables.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.tables"),
    shell:
        "job tabulate_h2plus {log:q} {output:q}"


rule plot_h2plus:
    input:
        rules.tabulate_h2plus.output,
    output:
        expand(
            f"{H2PLUS}/figures/{{plot}}.{{kind}}", plot=h2plus_files.FIGURES, kind=["png", "pdf"]
        ),
    log:
        f"{LOGS}/h2plus/figures.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        code=code("studies.h2plus.figures"),
    shell:
        "job plot_h2plus {log:q} {output:q}"


rule train_autograd:
    input:
        unless(lambda _: h2plus.continuity_task().done()),
    output:
        update(f"{H2PLUS}/autograd.json"),
    log:
        f"{LOGS}/h2plus/autograd.log",
    priority: 1
    conda:
        ENVS / "torch.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: needs.autograd_need(h2plus)),
        mem_mb=memory(lambda _: needs.autograd_need(h2plus)),
    shell:
        "job train_autograd {log:q} {output:q}"


rule judge_h2plus:
    input:
        rules.tabulate_h2plus.output,
        f"{H2PLUS}/autograd.json" if campaign.config.torch_checks else [],
    output:
        f"{H2PLUS}/verdict.json",
    log:
        f"{LOGS}/h2plus/verdict.log",
    conda:
        ENVS / "core.yaml"
    threads: 1
    resources:
        runtime=runtime(lambda _: needs.judging_need(h2plus)),
        mem_mb=memory(lambda _: needs.judging_need(h2plus)),
    params:
        code=code("studies.h2plus.verdict", "studies.h2plus.verify"),
    shell:
        "job judge_h2plus {log:q} {output:q}"
