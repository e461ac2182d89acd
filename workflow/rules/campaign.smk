# Read the config, and give every rule the means to run a job of the library.

import os
import re

import snakemake
from platformdirs import user_cache_path
from snakemake.settings.types import DeploymentMethod

from pesweep.campaign.status import record_command
from pesweep.pipeline import upgrades
from pesweep.pipeline.campaign import Campaign
from pesweep.pipeline.config import completed, parse_config
from pesweep.pipeline.steps import Steps

ENVS = ROOT / "envs"
CACHE = os.environ.setdefault("PESWEEP_CACHE", ".snakemake/kernels")


def config_origin():
    """Which config this is. Editing it, or an override's value, does not make it another."""
    named = workflow.overwrite_configfiles
    files = [os.path.relpath(path) for path in named]
    overrides = [f"--config {key}" for key in sorted(workflow.config_settings.config)]
    return " ".join([*(files or ["config/config.yaml"]), *overrides])


def load_campaign():
    if workflow.remote_exec:  # the user may have edited the config while this job was queued
        return Campaign.stored(str(config.get("name", "default")))
    campaign = Campaign(completed(parse_config(config, ORIGIN), ORIGIN))
    campaign.check_owner(ORIGIN)
    for study in campaign.studies:
        campaign.plan(study)  # a missing data file stops the run here
    return campaign


def open_question():
    """What the user must decide first, if the code has changed since the last start."""
    if workflow.remote_exec or not campaign.config_path.is_file() or campaign.is_recorded():
        return None
    command = "pesweep"
    if not Path(sys.prefix).is_relative_to(ROOT):  # that command may be of another copy
        command = f"PYTHONPATH={shlex.quote(str(LIBRARY))} pesweep"
    return upgrades.question(Campaign.stored(campaign.config.name), campaign, command)


def record_start():
    if QUESTION:
        sys.exit(QUESTION)
    campaign.record(ORIGIN)
    upgrades.record_code(campaign)
    # With --directory, Snakemake has moved there, and does not say from where.
    caller = Path.cwd()
    if workflow.overwrite_workdir:
        names_snakefile = not {"-s", "--snakefile"}.isdisjoint(sys.argv)
        caller = Path(os.environ.get("PWD", ROOT)) if names_snakefile else ROOT
    targets = workflow.dag_settings.targets
    record_command(campaign.folder, caller, sys.argv[1:], targets, snakemake.__version__)


ORIGIN = config_origin()
try:
    campaign = load_campaign()
    QUESTION = open_question()
except PesweepError as error:
    sys.exit(str(error))
if QUESTION and workflow.output_settings.dryrun:
    print(QUESTION, file=sys.stderr)
steps = Steps(campaign)

# As in envs/create.sh: conda cannot work under a path with spaces or accents.
if not (
    workflow.deployment_settings.conda_prefix or re.fullmatch(r"[\w/.+@-]*", os.getcwd(), re.ASCII)
):
    workflow.deployment_settings.conda_prefix = user_cache_path("pesweep") / "conda"

RESULTS = str(campaign.folder)
LOGS = f"{RESULTS}/logs"
# Without conda, jobs run in the Python that Snakemake is installed in, whether or not it is active.
PYTHON = os.environ.get("PESWEEP_PYTHON", sys.executable)
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
if USES_CONDA:
    PYTHON = "python"
# A calculator may come from an environment module, whose path Snakemake would drop under conda.
# Other jobs do without it there, since its packages would hide those of their environment.
USERS_PATH = os.environ.get("PYTHONPATH")
CALCULATOR_PATH = f"{LIBRARY}{os.pathsep}{USERS_PATH}" if USERS_PATH else str(LIBRARY)
JOB_PATH = str(LIBRARY) if USES_CONDA else CALCULATOR_PATH
# Rules run `job LOG NAME WILDCARD ...`: the function of that name in `pesweep/pipeline/jobs.py`.
PREAMBLE = f"""set -euo pipefail
export PYTHONPATH={shlex.quote(JOB_PATH)} PYTHONNOUSERSITE=1
export PESWEEP_CACHE={shlex.quote(os.path.abspath(CACHE))}
job() {{
    exec {shlex.quote(PYTHON)} -m pesweep.pipeline "${{@:2}}" --log "$1" \\
        --campaign {shlex.quote(campaign.config.name)} 2> "$1"
}}
"""
shell.prefix(PREAMBLE.replace("{", "{{").replace("}", "}}"))
