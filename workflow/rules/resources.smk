# Turn the library's estimates into requests that the queue will accept.

from functools import cache
from math import ceil

from pesweep.campaign.needs import partition_minutes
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


def allow_retries_for_long_fits():
    """Work that outlasts the queue's limit goes on from where it was, once for each retry."""
    if not workflow.non_local_exec:
        return
    longest = {}
    if "h2plus" in campaign.studies:
        longest["train_bundle"] = h2plus_needs.longest_bundle(campaign.h2plus)
    if "surfaces" in campaign.studies:
        longest["train_fit"] = surface_needs.longest_fit(campaign.surfaces)
    for name, need in longest.items():
        if limit := longest_job_minutes(name):
            workflow.get_rule(name).restart_times += ceil(need.minutes() / limit) - 1
