"""The error for problems that a user can put right."""


class PesweepError(Exception):
    """Its message is complete, so it is shown without a traceback."""
