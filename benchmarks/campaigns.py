"""Whole campaigns on two cores, from no results and no compiled kernels."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cold import snakemake
from pesweep.campaign.attempts import Attempts
from timing import report

CAMPAIGNS = {"H2+ alone": ["--config", "surfaces=null"], "default": []}


def measure(name, options):
    with TemporaryDirectory() as folder:
        snakemake(folder, "--conda-create-envs-only", *options)
        taken = snakemake(folder, *options)
        attempts = Attempts(Path(folder, "results/default")).everything()
        training = sum(record["cpu_seconds"] for record in attempts if record["fingerprint"])
    return {"campaign": name} | taken | {"training_share": training / taken["cpu_seconds"]}


if __name__ == "__main__":
    report(measure(*campaign) for campaign in CAMPAIGNS.items())
