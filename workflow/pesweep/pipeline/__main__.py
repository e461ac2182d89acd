"""Run one job of a campaign: python -m pesweep.pipeline JOB [WILDCARD ...] --campaign C --log L

JOB is a function of `jobs.py`. It takes its settings from the campaign's resolved config, so
editing a config while jobs are queued changes none of them.
"""

import argparse
import gc
import logging
import sys

from pesweep.errors import PesweepError
from pesweep.pipeline.runner import run


def main() -> None:
    """Run the job that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("wildcards", nargs="*")
    parser.add_argument("--campaign", required=True)
    parser.add_argument("--log", required=True)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--require", action="store_true")
    options = vars(parser.parse_args())
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("pesweep").setLevel(logging.INFO)
    # Importing Numba makes many objects and no garbage. Looking for some would double a short job.
    gc.set_threshold(100_000)
    try:
        run(**options)
    except PesweepError as error:
        sys.exit(str(error))
    gc.freeze()


if __name__ == "__main__":
    main()
