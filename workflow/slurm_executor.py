"""Snakemake's SLURM executor, changed so that it sees every job end, and keeps long work going.

Version 2.8.0 of the plugin waits for ever on a job that was cancelled or preempted, and on any
job of a cluster without accounts. Snakemake's `retries` is one number for a whole rule, which
cannot suit both a job that always fails and one that needs forty turns of a partition's time limit.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from snakemake_executor_plugin_slurm import Executor
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from pesweep.campaign.slurm import FORGOTTEN, has_ended, job_states
from pesweep.campaign.workers import note_submission

MAX_SLOWING = 6  # of the checks on jobs
# A job that ends so is tried again only as often as any failure, however far it got.
NOT_CONTINUED = ("CANCELLED", "OUT_OF_MEMORY")
MAY_BE_REQUEUED = ("PREEMPTED", "NODE_FAIL")


class PersistentExecutor(Executor):
    """It gives a job up only once `retries` + 1 tries in a row have got no further."""

    # Gives the files that show how far a job of Snakemake's has got.
    progress_of: Callable[[Any], set[Path]]

    def __post_init__(self, test_mode: bool = False) -> None:
        super().__post_init__(test_mode)
        self._progress: dict[Any, set[Path]] = {}  # each job's, when it was last submitted
        self._fruitless_tries: Counter[Any] = Counter()
        self._quiet_checks = 0

    def run_job_pre(self, job: Any) -> None:
        """Note how far the job has got."""
        super().run_job_pre(job)
        self._progress[job] = type(self).progress_of(job)

    def report_job_submission(self, job_info: SubmittedJobInfo, register_job: bool = True) -> None:
        """Let `pesweep status` know of the job."""
        for log in job_info.job.log:
            note_submission(Path(log), self.run_uuid, job_info.external_jobid)
        super().report_job_submission(job_info, register_job)

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        """Report each job that has ended, and yield the others."""
        states = {}
        if active_jobs:
            ids = [info.external_jobid for info in active_jobs]
            async with self.status_rate_limiter:
                states = job_states(self.run_uuid, ids, bool(self._submitted_job_clusters))
        waiting = 0
        for info in active_jobs:
            state = states.get(info.external_jobid)
            if state and has_ended(state):
                self._report_end(info, state)
            else:
                waiting += 1
                yield info
        # Ask less often while nothing happens.
        if active_jobs and waiting == len(active_jobs):
            self._quiet_checks += 1
        else:
            self._quiet_checks = 0
        slowing = min(1 + self._quiet_checks / 5, MAX_SLOWING)
        shortest = self.workflow.executor_settings.init_seconds_before_status_checks
        self.next_seconds_between_status_checks = slowing * shortest

    def _report_end(self, info: SubmittedJobInfo, state: str) -> None:
        job, slurm_log = info.job, info.aux["slurm_logfile"]
        # Snakemake removes a job's outputs before it starts, so they show that it got to its end.
        has_outputs = all(Path(output).exists() for output in job.output)
        if state == "COMPLETED" or (state == FORGOTTEN and has_outputs):
            if not self.workflow.executor_settings.keep_successful_logs:
                slurm_log.unlink(missing_ok=True)
            self.report_job_success(info)
            return
        if state in MAY_BE_REQUEUED:
            self.cancel_jobs([info])  # so that it can never run beside its successor
        self._fruitless_tries[job] += 1
        if state not in NOT_CONTINUED and type(self).progress_of(job) - self._progress[job]:
            self._fruitless_tries[job] = 0
        message = f"SLURM job {info.external_jobid} ended as {state}."
        # Snakemake's own retries come first, since each asks for more time and memory.
        has_retries = job.attempt <= job.restart_times
        if has_retries or self._fruitless_tries[job] > job.restart_times:
            self.report_job_error(info, msg=message, aux_logs=[str(slurm_log)])
        else:
            self.logger.info(f"{message} It has been making progress, so it goes on.")
            self.run_job_pre(job)
            self.run_job(job)


def install(progress_of: Callable[[Any], set[Path]]) -> None:
    """Serve `executor: slurm` with this class. A name of its own would lose the --slurm options."""
    PersistentExecutor.progress_of = progress_of
    ExecutorPluginRegistry().get_plugin("slurm").executor = PersistentExecutor
