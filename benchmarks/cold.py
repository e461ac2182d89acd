"""What a user waits for before any training: help, planning, compiling, and a job's start."""

from pathlib import Path
from tempfile import TemporaryDirectory

from timing import ROOT, command, report

TINY = """
name: tiny
torch_checks: false
h2plus: null
surfaces: {systems: h3, activation: swish, blocks: 3, rho: 1, partitions: 1, steps: 2}
"""
FIT = "activation=swish/blocks=3/rho=1/partition=0"
MODEL = f"results/tiny/surfaces/h3/fits/{FIT}/model.npz"


def snakemake(folder, *words):
    """With the checkout's environments, so that none is built."""
    places = "--directory", folder, "--conda-prefix", ROOT / ".snakemake/conda"
    return command("snakemake", *words, "--profile=profiles/local", "-j2", *places, folder=ROOT)


def rows(folder):
    yield {"what": "pesweep --help"} | command("pesweep", "--help")
    yield {"what": "planning the default campaign"} | snakemake(folder, "--dry-run")
    (config := folder / "tiny.yaml").write_text(TINY)
    snakemake(folder, "--configfile", config)
    yield {"what": "a rerun with nothing to do"} | snakemake(folder, "--configfile", config)
    job = ["python", "-m", "pesweep.pipeline.jobs", "train_fit", "--campaign=tiny", "--log=log"]
    job += [f"--output={MODEL}", "--system=h3", f"--name={FIT}", "--cores=1"]
    for what in ("a job of two steps that compiles two kernels", "the same job, cached"):
        (folder / MODEL).unlink()
        yield {"what": what} | command(
            *job, folder=folder, PESWEEP_CACHE="kernels", OMP_NUM_THREADS="1"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        report(rows(Path(name)))
