# Each system's points: fetched, labelled or read, then audited and filtered.

surfaces = campaign.surfaces
SURFACES = str(surfaces.folder)


wildcard_constraints:
    system="|".join(surfaces.systems),


# On the login node, since compute nodes are often offline.
rule fetch_archive:
    input:
        unless_current=unless(
            lambda w: surfaces.datasets[w.system].done()
            or surfaces.download_is_current(w.system, w.file)
        ),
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
        "job fetch_archive {log:q} --output {output.archive:q} --system {wildcards.system:q}"


# On the login node too: it takes seconds, and downloads the package that holds the Fortran.
rule label_h3:
    output:
        labels=f"{SURFACES}/{{system}}/bkmp2_sobol.csv.gz",
        contour=f"{SURFACES}/{{system}}/bkmp2_relaxed_angle.csv.gz",
    log:
        f"{LOGS}/surfaces/{{system}}/bkmp2.log",
    localrule: True
    conda:
        ENVS / "fortran.yaml"
    params:
        points=lambda w: surfaces.systems[w.system].source(),
        code=code("studies.schnet.bkmp2"),
    shell:
        "job label_h3 {log:q} --output {output.labels:q} --contour {output.contour:q}"
        " --system {wildcards.system:q}"


rule label_points:
    input:
        unless_current=unless(lambda w: surfaces.batches[w.system][int(w.batch)].done()),
    output:
        labels=update(f"{SURFACES}/{{system}}/labels/batch={{batch}}.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/labels/batch={{batch}}.log",
    conda:
        lambda w: Path(surfaces.systems[w.system].environment or ENVS / "core.yaml").resolve()
    threads: 1
    resources:
        runtime=runtime(lambda w: surface_needs.labelling_need(surfaces, w.system)),
        mem_mb=memory(lambda w: surface_needs.labelling_need(surfaces, w.system)),
    shell:
        "job label_points {log:q} --output {output.labels:q} --system {wildcards.system:q}"
        " --batch {wildcards.batch:q}"


rule build_dataset:
    input:
        sources_unless_current=unless(
            lambda w: surfaces.datasets[w.system].done(),
            needs=lambda w: surfaces.made_sources(w.system),
        ),
    output:
        dataset=update(f"{SURFACES}/{{system}}/dataset.npz"),
    log:
        f"{LOGS}/surfaces/{{system}}/dataset.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job build_dataset {log:q} --output {output.dataset:q} --system {wildcards.system:q}"
