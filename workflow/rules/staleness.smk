# Tell Snakemake which jobs have work to do.
#
# A result's fingerprint says whether it is current, and Snakemake cannot see inside a file. So a job
# with work to do gets an input from the rule `start`, which profiles/default forces to run. A job
# whose result is current gets no inputs at all, and nothing can make it run.

import uuid

TICKETS = Path(".snakemake/tickets")
RUN = uuid.uuid4().hex
tickets = [str(TICKETS / RUN)]  # the last is the one to hand out


def remove_tickets():
    for path in TICKETS.glob(f"{RUN}*"):
        path.unlink()


def paths(step):
    return [str(path) for path in step.outputs]


def check_options():
    """Refuse the options under which a stale result could pass for a current one."""
    if "start" not in workflow.dag_settings.forcerun and not workflow.dag_settings.forceall:
        sys.exit(
            "This workflow needs `--forcerun start`, which profiles/default gives. "
            "Add `start` to a --forcerun or a --workflow-profile of your own."
        )
    if workflow.execution_settings and workflow.execution_settings.no_hooks:
        sys.exit("--no-hooks would leave jobs with the settings of an earlier run")


def unless_done(step_of, inputs_of=lambda step: [tickets[-1], *step.waiting_for()]):
    """The inputs of a job: none if it is done, and else a ticket and all that it waits for."""

    def inputs(wildcards):
        if workflow.remote_exec:  # the driver has seen to them
            return []
        check_options()
        try:
            step = step_of(wildcards)
            return [] if step.done() else [str(path) for path in inputs_of(step)]
        except PesweepError as error:
            sys.exit(str(error))

    return inputs


def receipt_unless_done(step_of):
    """The input of a rule that stands for a result, so that a user can ask for it by its file."""
    return unless_done(step_of, lambda step: step.outputs)


def audited_cells(wildcards):
    """The inputs of the tables. Snakemake asks again once the audit is chosen."""
    if not workflow.remote_exec and not steps.choose_audit().settled():
        checkpoints.choose_audit.get()
    if len(tickets) == 1:  # by then the first is spent
        tickets.append(f"{tickets[0]}_audit")
    return unless_done(lambda _: steps.tabulate_h2plus())(wildcards)
