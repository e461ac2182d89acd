# One HTML page for the whole campaign.


rule write_report:
    input:
        needs=unless_done(lambda _: steps.write_report()),
    output:
        page=report(str(campaign.report_path), caption="../report/campaign.rst", category="Results"),
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} write_report"


# It fails if a cell or fit diverged, so that the status of such a run is not 0.
rule finish:
    input:
        needs=unless_done(lambda _: steps.finish()),
    output:
        receipt=touch(paths(steps.finish())),
    log:
        f"{LOGS}/finish.log",
    retries: 0
    localrule: True
    conda:
        ENVS / "core.yaml"
    shell:
        "job {log:q} finish"
