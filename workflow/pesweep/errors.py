"""The error for problems that a user can put right."""


class PesweepError(Exception):
    """Its message is complete, so it is shown without a traceback."""


class DivergedError(PesweepError):
    """Training gave a loss that is not finite. Fits repeat exactly, so it would do so again."""
