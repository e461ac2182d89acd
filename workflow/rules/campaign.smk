# Read the config, and tell Snakemake which results are current.

import os
import re
import uuid

from platformdirs import user_cache_path
from snakemake.settings.types import DeploymentMethod

from pesweep.pipeline.campaign import Campaign
from pesweep.campaign.status import record_command
from pesweep.pipeline.config import completed, parse_config
from pesweep.files import write_text
from pesweep.fingerprint import code_fingerprint

# Rewritten at every start, so it is newer than any result. See `unless`.
CLOCK = ".snakemake/clock"
ENVS = ROOT / "envs"


def config_origin():
    """Which config this is. Editing it, or an override's value, does not make it another."""
    named = workflow.overwrite_configfiles
    files = [os.path.relpath(path) for path in named]
    overrides = [f"--config {key}" for key in sorted(workflow.config_settings.config)]
    return " ".join([*(files or ["config/config.yaml"]), *overrides])


def load_campaign():
    if workflow.remote_exec:  # the user may have edited the config while this job was queued
        return Campaign.stored(str(config.get("name", "default")))
    if "--no-hooks" in sys.argv:
        raise PesweepError("--no-hooks would leave jobs with the settings of an earlier run")
    campaign = Campaign(completed(parse_config(config, ORIGIN), ORIGIN))
    campaign.check_owner(ORIGIN)
    for study in campaign.studies.values():
        study.sources()  # a missing data file stops the run here
    write_text(Path(CLOCK), uuid.uuid4().hex, durable=False)
    return campaign


def unless(current, needs=lambda _: []):
    """Inputs that make their job run unless the library finds its result current.

    A result carries the fingerprint of all that made it. That, and not a file's time or Snakemake's
    own records, says whether it is stale. It also catches a damaged file, or a cell that is missing
    from its bundle. `needs` gives the files that the job reads.
    """

    def inputs(wildcards):
        files = [CLOCK, *map(str, needs(wildcards))]
        try:
            return [ancient(file) for file in files] if current(wildcards) else files
        except PesweepError as error:
            sys.exit(str(error))

    return inputs


def cells_are_done(wildcards):
    """Whether the H2+ cell, or every cell of the bundle, with this name is current."""
    plan = campaign.h2plus
    return all(plan.task(cell).done() for cell in plan.cells_named(wildcards.name))


def audit_cells(_):
    """The files of the H2+ audit. Snakemake asks again once the audit is chosen."""
    checkpoints.choose_audit.get()
    return campaign.h2plus.targets(campaign.h2plus.audit_cells())


def fit_of(wildcards):
    """The fit that a job's wildcards name."""
    try:
        return campaign.surfaces.fit_named(wildcards.system, wildcards.name)
    except PesweepError as error:
        sys.exit(str(error))


def tables(folder, names):
    """The files of some tables: CSV, Markdown, and the JSON that the report is built from."""
    return expand(f"{folder}/tables/{{name}}.{{kind}}", name=names, kind=["csv", "md", "json"])


def figures(folder, names):
    return expand(f"{folder}/figures/{{name}}.{{kind}}", name=names, kind=["png", "pdf"])


def code(*modules):
    """A parameter that changes with the meaning of these modules, to redo cheap steps."""
    return lambda _: code_fingerprint(*(f"pesweep.{module}" for module in modules))


ORIGIN = config_origin()
try:
    campaign = load_campaign()
except PesweepError as error:
    sys.exit(str(error))

# As in envs/create.sh: conda cannot work under a path with spaces or accents.
if not (
    workflow.deployment_settings.conda_prefix or re.fullmatch(r"[\w/.+@-]*", os.getcwd(), re.ASCII)
):
    workflow.deployment_settings.conda_prefix = user_cache_path("pesweep") / "conda"

RESULTS = str(campaign.folder)
LOGS = f"{RESULTS}/logs"
KERNELS = os.environ.get("PESWEEP_CACHE", ".snakemake/kernels")
# Without conda, jobs run in the Python that Snakemake is installed in, whether or not it is active.
PYTHON = os.environ.get("PESWEEP_PYTHON", sys.executable)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    PYTHON = "python"
# Rules run `job NAME LOG --output FILE ...`: the function of that name in `pesweep/pipeline/jobs.py`.
PREAMBLE = f"""set -euo pipefail
export PYTHONPATH={shlex.quote(str(LIBRARY))} PYTHONNOUSERSITE=1
export PESWEEP_CACHE={shlex.quote(KERNELS)}
job() {{
    exec {shlex.quote(PYTHON)} -m pesweep.pipeline.jobs "$1" --log "$2" "${{@:3}}" \\
        --campaign {shlex.quote(campaign.config.name)} 2> "$2"
}}
"""
shell.prefix(PREAMBLE.replace("{", "{{").replace("}", "}}"))
