"""The `pesweep` command. It imports only what the chosen command needs."""

import json
import signal
import sys
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import pesweep
from pesweep.cli.options import parser
from pesweep.errors import PesweepError


def _look_into(command: str, names: list[str], directory: Path, everything: bool = False) -> None:
    from pesweep.campaign.status import status_lines
    from pesweep.campaign.summary import summary_lines
    from pesweep.pipeline.campaign import Campaign

    found = sorted(path.parent.name for path in directory.glob("results/*/config.yaml"))
    if not found:
        raise PesweepError(f"No campaign has run in {directory.resolve()}; see --directory.")
    here = Path.cwd()
    with chdir(directory):
        for campaign in map(Campaign.stored, names or found):
            status = status_lines(campaign, here, everything)
            print(*status if command == "status" else summary_lines(campaign), sep="\n")


def _run(command: str, options: dict[str, Any]) -> bool:
    """Whether all was well."""
    if command in ("status", "summary"):
        _look_into(command, **options)
        return True
    as_json, footer = options.pop("json", False), ""
    if command == "fit":
        options["verbose"] = True
    if command == "check":
        model = options["model"]
        out = options.setdefault("out", model.with_name(f"{model.stem}_check"))
        footer = f"\nGeometries to compute and add to the data: {out / 'doubtful.extxyz'}"
    result = getattr(pesweep, command)(**options)
    if as_json:
        print(json.dumps(result.as_dict(), indent=2))
    else:
        print("\n".join(map(str, result)) if command == "export" else f"{result}{footer}")
    return getattr(result, "passed", True)


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(parser().parse_args(arguments))
    if options["command"] != "fit":  # which talks to its workers through pipes
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when piped into `head`
    try:
        sys.exit(0 if _run(options.pop("command"), options) else 1)
    except (PesweepError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
