# Turn the library's estimates into requests that the queue will accept.

from functools import cache
from math import ceil

from pesweep.campaign import resources as needs


@cache
def longest_job_minutes():
    limits = [campaign.config.max_job_minutes]
    if workflow.is_main_process and workflow.non_local_exec:
        partition = workflow.resource_settings.default_resources.get("slurm_partition").value
        limits.append(needs.partition_minutes(partition and str(partition)))
    return min(filter(None, limits), default=None)


def runtime(need):
    def minutes(wildcards, attempt):
        wanted = need(wildcards).minutes(attempt)
        return min(wanted, longest_job_minutes() or wanted)

    return minutes


def memory(need):
    return lambda wildcards, attempt: need(wildcards).megabytes(attempt)


def allow_retries_for_long_fits():
    """Work that outlasts the queue's limit goes on from where it was, once for each retry."""
    if not (workflow.non_local_exec and longest_job_minutes()):
        return
    longest = {}
    if "h2plus" in campaign.studies:
        longest["train_bundle"] = needs.longest_bundle(campaign.h2plus)
    if "surfaces" in campaign.studies:
        longest["train_fit"] = needs.longest_fit(campaign.surfaces)
    for name, need in longest.items():
        pieces = ceil(need.minutes() / longest_job_minutes())
        workflow.get_rule(name).restart_times += pieces - 1
