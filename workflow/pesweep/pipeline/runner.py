"""Run one job of a campaign, and record the attempt."""

from collections.abc import Sequence

from pesweep.campaign.attempts import Attempts
from pesweep.campaign.steps import Recorded
from pesweep.pipeline import jobs
from pesweep.pipeline.campaign import Campaign
from pesweep.pipeline.job import Job
from pesweep.pipeline.steps import Steps


def run(
    name: str,
    wildcards: Sequence[str],
    campaign: str,
    log: str = "",
    cores: int = 1,
    require: bool = False,
) -> None:
    """Run a job of the named campaign, and record the attempt.

    Args:
        name: The job's rule.
        wildcards: That rule's wildcards.
        campaign: The campaign's name.
        log: Where the rule sends the job's messages.
        cores: How many it may use.
        require: Whether only to raise, unless the costly job's results are current.
    """
    stored = Campaign.stored(campaign)
    step = getattr(Steps(stored), name)(*wildcards)
    job = Job(stored, step, Attempts(stored.folder, log), cores)
    if require:
        for task in job.tasks():
            task.require()
    elif isinstance(step, Recorded):
        with job.attempts.making(step.task(), name.replace("_", " ")):
            getattr(jobs, name)(job, *wildcards)
    else:
        getattr(jobs, name)(job, *wildcards)
