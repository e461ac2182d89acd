"""The `pesweep` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from pesweep import __version__
from pesweep.errors import PesweepError


def _status(name: str, options: argparse.Namespace, here: Path) -> None:
    from pesweep.campaign.plan import Campaign
    from pesweep.campaign.status import status_lines

    campaign = Campaign.stored(name)
    print(*status_lines(campaign, here, options.all), sep="\n")


def _summary(name: str, _options: argparse.Namespace, _here: Path) -> None:
    from pesweep.campaign.plan import Campaign
    from pesweep.campaign.summary import summary_lines

    print(*summary_lines(Campaign.stored(name)), sep="\n")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pesweep", description="Look into campaigns. Snakemake runs them."
    )
    parser.add_argument("--version", action="version", version=__version__)
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("names", nargs="*", metavar="NAME", help="campaigns (default: all)")
    shared.add_argument(
        "-d", "--directory", type=Path, default=".", help="the folder that holds results/"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    about = "list done, failed and missing cells, with the command that reruns each failure"
    status = commands.add_parser("status", parents=[shared], help=about, description=about)
    status.add_argument("--all", action="store_true", help="name every cell")
    status.set_defaults(show=_status)
    about = "print the main results, and where the files are"
    summary = commands.add_parser("summary", parents=[shared], help=about, description=about)
    summary.set_defaults(show=_summary)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when piped into `head`
    options, here = _parser().parse_args(arguments), Path.cwd()
    found = sorted(path.parent.name for path in options.directory.glob("results/*/config.yaml"))
    if not found:
        sys.exit(f"No campaign has run in {options.directory.resolve()}; see --directory.")
    try:
        with chdir(options.directory):
            for name in options.names or found:
                options.show(name, options, here)
    except PesweepError as error:
        sys.exit(str(error))
