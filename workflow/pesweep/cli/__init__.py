"""The `pesweep` command. It imports only what the chosen command needs."""

import json
import signal
import sys
from collections.abc import Sequence
from typing import Any

import pesweep
from pesweep.cli.options import parser
from pesweep.errors import PesweepError

INTERRUPTED = 130  # the shell's status for Ctrl-C


def _with_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Each `--set KEY=VALUE` as a keyword argument. A dot leads into a group: adam.beta1=0.8."""
    for key, text in options.pop("set", ()):
        *groups, name = key.removeprefix("protocol.").split(".")
        place = options
        for group in groups:
            place = place.setdefault(group, {})
        if not isinstance(place, dict) or name in place:
            raise PesweepError(f"--set {key}: that is given twice")
        place[name] = _value(f"--set {key}", text)
    return options


def _value(option: str, text: str) -> Any:
    """A number, a list or a word, as YAML reads it."""
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise PesweepError(f"{option}: cannot read the value {text!r}") from None


def _run(command: str, options: dict[str, Any]) -> bool:
    """Run a command, print its result, and say whether all was well."""
    if command in ("status", "summary", "keep", "retrain"):
        from pesweep.cli.campaigns import run_on_campaigns

        run_on_campaigns(command, **options)
        return True
    as_json = options.pop("json", False)
    if command == "fit":
        options = _with_settings(options | {"verbose": True})
    if command == "learn":
        given = options.pop("argument", ())
        arguments = {key: _value(f"--argument {key}", text) for key, text in given}
        options |= {"arguments": arguments, "verbose": True}
    if command == "check":
        options.setdefault("out", options["model"].with_name(f"{options['model'].stem}_check"))
    result = getattr(pesweep, command)(**options)
    if as_json:
        print(json.dumps(result.as_dict(), indent=2))
    elif command == "export":
        print(*result, sep="\n")
    else:
        print(result)
        if command == "check" and result.doubtful():
            path = options["out"] / "doubtful.extxyz"
            print(f"Geometries to compute and add to the data: {path}")
    return getattr(result, "passed", True)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that `arguments` name, by default those of the process, and exit."""
    options = vars(parser().parse_args(arguments))
    if options["command"] not in ("fit", "learn"):  # which talk to their workers through pipes
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when piped into `head`
    try:
        sys.exit(0 if _run(options.pop("command"), options) else 1)
    except (PesweepError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
