# Turn the library's estimates into requests that the queue will accept.

from functools import cache

import slurm_executor
from pesweep.campaign.slurm import partition_minutes
from pesweep.campaign.surfaces import needs as surface_needs
from pesweep.studies.h2plus import needs as h2plus_needs


def partition_of(rulename):
    """What `set-resources` names for this rule, or else `default-resources`."""
    settings = workflow.resource_settings
    for resources in (settings.overwrite_resources.get(rulename), settings.default_resources):
        given = dict(argument.split("=", 1) for argument in resources.args) if resources else {}
        if "slurm_partition" in given:
            return given["slurm_partition"].strip("'\"")
    return None


@cache
def longest_job_minutes(rulename):
    limits = [campaign.config.max_job_minutes]
    if workflow.is_main_process and workflow.non_local_exec:
        limits.append(partition_minutes(partition_of(rulename)))
    return min(filter(None, limits), default=None)


def runtime(need):
    def minutes(wildcards, attempt, rulename):
        wanted = need(wildcards).minutes(attempt)
        return min(wanted, longest_job_minutes(rulename) or wanted)

    return minutes


def memory(need):
    return lambda wildcards, attempt: need(wildcards).megabytes(attempt)


def fit_of(wildcards):
    """The fit that a job's wildcards name."""
    try:
        return campaign.surfaces.fit_named(wildcards.system, wildcards.name)
    except PesweepError as error:
        sys.exit(str(error))


def progress_of(job):
    """The files that show how far a job has got, if it is one that can go on from there."""
    rule_steps = {
        "train_bundle": lambda w: steps.train_bundle(w.name),
        "label_points": lambda w: steps.label_points(w.system, w.batch),
        "train_fit": lambda w: steps.train_fit(w.system, w.name),
    }
    if job.name not in rule_steps:
        return set()
    return rule_steps[job.name](job.wildcards).progress()


slurm_executor.install(progress_of)
