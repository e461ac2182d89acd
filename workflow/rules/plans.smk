# What the campaign was run with. Jobs read their settings from here.


rule record_config:
    input:
        unless(lambda _: holds(campaign.config_path, campaign.config.to_yaml())),
    output:
        update(str(campaign.config_path)),
    log:
        f"{LOGS}/config.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        text=lambda _: campaign.config.to_yaml(),
    shell:
        "job record_config {log:q} {output:q} --text={params:q}"


rule record_plan:
    input:
        ancient(str(campaign.config_path)),
        unless(lambda w: campaign.plan_is_current(w.study, config_origin())),
    output:
        update(f"{RESULTS}/{{study,h2plus|surfaces}}/plan.json"),
    log:
        f"{LOGS}/{{study}}/plan.log",
    localrule: True
    conda:
        ENVS / "core.yaml"
    params:
        origin=lambda _: config_origin(),
    shell:
        "job record_plan {log:q} {output:q} --text={params:q}"
