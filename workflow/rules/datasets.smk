# Each system's points: fetched, labelled or read, then audited and filtered.

surfaces = campaign.surfaces
SURFACES = str(surfaces.folder)


wildcard_constraints:
    system="|".join(surfaces.systems),


# On the login node, since compute nodes are often offline.
rule fetch_archive:
    input:
        needs=unless_done(lambda w: steps.fetch_archive(w.system, w.file)),
    output:
        archive=f"{SURFACES}/{{system}}/{{file}}",
    log:
        f"{LOGS}/surfaces/{{system}}/{{file}}.log",
    wildcard_constraints:
        file=r"source\.zip|train\.npz|test\.npz",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} fetch_archive {wildcards.system:q} {wildcards.file:q}"


# On the login node too: it takes seconds, and downloads the package that holds the Fortran.
rule label_h3:
    input:
        needs=unless_done(lambda w: steps.label_h3(w.system)),
    output:
        tables=paths(steps.label_h3("{system}")),
    log:
        f"{LOGS}/surfaces/{{system}}/bkmp2.log",
    localrule: True
    conda:
        ENVS / "fortran.yaml"
    shell:
        "job {log:q} label_h3 {wildcards.system:q}"


rule label_points:
    input:
        needs=unless_done(lambda w: steps.label_points(w.system, w.batch)),
    output:
        receipt=touch(paths(steps.label_points("{system}", "{batch}"))),
    log:
        f"{LOGS}/surfaces/{{system}}/labels/batch={{batch}}.log",
    conda:
        lambda w: Path(surfaces.systems[w.system].environment or ENVS / "core.yaml").resolve()
    threads: 1
    resources:
        runtime=runtime(lambda w: surface_needs.labelling_need(surfaces, w.system)),
        mem_mb=memory(lambda w: surface_needs.labelling_need(surfaces, w.system)),
    params:
        path=lambda _: CALCULATOR_PATH,
    shell:
        "export PYTHONPATH={params.path:q};"
        " job {log:q} label_points {wildcards.system:q} {wildcards.batch:q}"


rule batch:
    input:
        receipt=receipt_unless_done(lambda w: steps.label_points(w.system, w.batch)),
    output:
        labels=update(f"{SURFACES}/{{system}}/labels/batch={{batch}}.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/labels/batch={{batch}}.required.log",
    retries: 0
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} label_points {wildcards.system:q} {wildcards.batch:q} --require"


rule build_dataset:
    input:
        needs=unless_done(lambda w: steps.build_dataset(w.system)),
    output:
        dataset=update(f"{SURFACES}/{{system}}/dataset.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/dataset.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} build_dataset {wildcards.system:q}"
