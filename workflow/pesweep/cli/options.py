"""Each command's options and help. An option's name is that of its Python argument."""

from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from pathlib import Path
from textwrap import fill
from typing import Any

from pesweep.cli.reading import FORMATS, add_geometry_options, add_reading_options, whole_numbers
from pesweep.version import __version__


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"{text!r} should be KEY=VALUE, such as degree=4")
    return key.strip().replace("-", "_"), value


def _add_force(command: Any) -> None:
    command.add_argument(
        "--force",
        action="store_true",
        help="replace what is at --out, even data, a model of other data, or an edited file",
    )


def _command(commands: Any, name: str, summary: str, more: str, *examples: str) -> Any:
    return commands.add_parser(
        name,
        help=summary,
        description=fill(f"{summary[0].upper()}{summary[1:]}. {more}", 80),
        epilog="examples:" + "".join(f"\n  pesweep {name} {example}" for example in examples),
        formatter_class=RawDescriptionHelpFormatter,
        argument_default=SUPPRESS,  # the functions hold the defaults
    )


def _add_data_commands(commands: Any) -> None:
    command = _command(
        commands,
        "inspect",
        "say what data files hold, and audit them",
        "The exit status is 1 if a fit of it would be wrong as a whole.",
        "points.extxyz",
        "msa.xyz --energy-unit hartree --gradients --force-unit hartree/bohr",
        "scan.csv --atoms OHH --length-unit bohr --energy-unit cm-1 --json",
    )
    command.add_argument("file", type=Path, nargs="+", metavar="FILE", help=FORMATS)
    command.add_argument("--json", action="store_true", help="print JSON, with every frame named")
    add_reading_options(command)

    command = _command(
        commands,
        "fit",
        "fit a surface to one or more data files",
        "It audits the data, holds out a tenth each to validate and to test, trains an ensemble, "
        "and saves it with its plots. If it is stopped, the same command goes on from there. The "
        "exit status is 1 if the fit is of no use.",
        "points.extxyz --out water.npz",
        "H2CO.zip --energy-unit hartree --ceiling 5 --minutes 10 --out h2co.npz",
        "points.extxyz new.extxyz --from water.npz --refit --out final.npz",
        "train.npz --test test.npz --model pip --set degree=4 --out linear.npz",
    )
    add = command.add_argument
    add("file", type=Path, nargs="+", metavar="FILE", help=FORMATS)
    add("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    add("--model", metavar="KIND", help="equivariant, pipnn, pip or schnet (default: by the data)")
    add(
        "--set",
        type=_setting,
        action="append",
        metavar="KEY=VALUE",
        help="any setting of the model or its training, such as degree=4 (see docs/fitting.md)",
    )
    add(
        "--test",
        type=Path,
        action="append",
        metavar="FILE",
        help="test on these frames, and not on a random tenth",
    )
    add(
        "--minutes",
        type=float,
        metavar="M",
        help="how long to take (default: iterations that take up to a few minutes)",
    )
    add(
        "--iterations",
        type=whole_numbers,
        metavar="N",
        help="train this many instead, which repeats exactly; N,M gives each member its own",
    )
    add(
        "--from",
        dest="start",
        type=Path,
        metavar="MODEL",
        help="start from this model, and keep its test set; give the old frames and the new",
    )
    add("--refit", action="store_true", help="after scoring, train on the held-out frames too")
    add(
        "--members",
        type=int,
        metavar="N",
        help="fits to average (default: 2, or more if they stall)",
    )
    add("--cores", type=int, metavar="N", help="for speed alone (default: all)")
    add("--seed", type=int, metavar="N", help="of the partition and starting weights (default: 0)")
    _add_force(command)
    add_reading_options(command)


def _add_learning_commands(commands: Any) -> None:
    command = _command(
        commands,
        "learn",
        "build a surface from a starting geometry, with an ASE calculator",
        "In rounds, it explores its own fit, labels the most doubtful frames, and fits again. If "
        "it is stopped, the same command goes on from there. The exit status is 1 if the last "
        "model has a hole.",
        "start.xyz --calculator tblite.ase:TBLite --ceiling 2.5 --points 1000 --out surface.npz",
        "complex.xyz --calculator mine:orca --argument basis=def2-SVP --charge -1 --ceiling 1.5 "
        "--out sn2.npz",
    )
    add = command.add_argument
    add("file", type=Path, nargs="+", metavar="FILE", help="starting geometries, or labelled data")
    add("--out", type=Path, required=True, metavar="MODEL", help="the model file to write")
    add("--calculator", required=True, metavar="MODULE:NAME", help="it may be in this folder")
    add(
        "--argument",
        type=_setting,
        action="append",
        metavar="KEY=VALUE",
        help="an argument of the calculator; it may be repeated",
    )
    add("--ceiling", type=float, required=True, metavar="EV", help="above the lowest energy found")
    add("--points", type=int, metavar="N", help="the most calculations to run (default: 1000)")
    add("--error", type=float, metavar="MEV", help="the energy RMSE to stop at (default: 1)")
    add("--cores", type=int, metavar="N", help="for the fits' speed alone (default: all)")
    add("--seed", type=int, metavar="N", help="of the exploration and the fits (default: 0)")
    _add_force(command)
    add_reading_options(command, ceiling=False)

    command = _command(
        commands,
        "propose",
        "write the next geometries to compute, for a program that ASE cannot drive",
        "They are chosen as `learn` chooses them. Without a model, they lie around the given ones.",
        "start.xyz --ceiling 2.5 --points 40 --out first.extxyz",
        "points.extxyz --model surface.npz --ceiling 2.5 --out next.extxyz",
    )
    add = command.add_argument
    add("file", type=Path, nargs="+", metavar="FILE", help="starting geometries, or labelled data")
    add("--out", type=Path, required=True, metavar="FILE", help=".extxyz, .xyz or .npz")
    add("--model", type=Path, metavar="MODEL", help="a fit of those data, to explore")
    add("--ceiling", type=float, required=True, metavar="EV", help="above the lowest energy")
    add("--points", type=int, metavar="N", help="how many to propose (default: 100)")
    add("--seed", type=int, metavar="N", help="of the exploration (default: 0)")
    _add_force(command)
    add_reading_options(command, ceiling=False)


def _add_model_commands(commands: Any) -> None:
    command = _command(
        commands,
        "predict",
        "give a model's energies and forces for a file of frames",
        "They are in eV and eV/Å, on the data's own zero. Atoms may come in any order.",
        "water.npz frames.xyz --out predicted.extxyz",
    )
    command.add_argument("model", type=Path, metavar="MODEL")
    command.add_argument("file", type=Path, metavar="FILE", help=FORMATS)
    command.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".extxyz, .xyz, .npz or .csv"
    )
    _add_force(command)
    add_geometry_options(command)

    command = _command(
        commands,
        "check",
        "check that a model is fit for dynamics",
        "It looks for holes, follows the asymptotes, finds minima and saddle points, and runs "
        "trajectories and diffusion Monte Carlo. The exit status is 1 if there is a hole, or if "
        "the model hardly beats a constant.",
        "water.npz",
    )
    command.add_argument("model", type=Path, metavar="MODEL")
    command.add_argument("--out", type=Path, metavar="DIR", help="default: MODEL_check, beside it")
    command.add_argument("--json", action="store_true", help="print JSON")
    command.add_argument("--seed", type=int, metavar="N", help="of the searches (default: 0)")
    command.add_argument(
        "--whole", action="store_true", help="do not cut a slow model's check short"
    )
    _add_force(command)

    command = _command(
        commands,
        "export",
        "write a model as C with a Fortran module, or for SchNetPack",
        "The C needs only the maths library. SchNetPack takes a single SchNet fit.",
        "water.npz --to c --out water_pes --name water",
    )
    command.add_argument("model", type=Path, metavar="MODEL")
    command.add_argument("--to", required=True, choices=["c", "schnetpack"])
    command.add_argument("--out", type=Path, required=True, metavar="DIR")
    command.add_argument("--name", help="of the files and functions (default: pes)")
    _add_force(command)


def _add_campaign_commands(commands: Any) -> None:
    command = _command(
        commands,
        "init",
        "lay out a campaign for Snakemake to run",
        "With --data it fits that file; without, it reproduces the two published studies.",
        "study",
        "water --data points.extxyz --no-conda",
    )
    add = command.add_argument
    add("directory", type=Path, metavar="DIR")
    add("--data", type=Path, action="append", metavar="FILE", help=f"{FORMATS}; it may be repeated")
    add(
        "--conda",
        action=BooleanOptionalAction,
        help="run jobs in conda environments, or in this Python (default: conda, if found)",
    )
    add_reading_options(command)

    about = {
        "status": "list a campaign's done, running and failed cells, and how to rerun each failure",
        "summary": "print a campaign's main results, and where its files are",
        "keep": "after an upgrade, let a campaign's results from the earlier code count as current",
        "retrain": "after an upgrade, let the next run replace the results from the earlier code",
    }
    for name, summary in about.items():
        add = _command(commands, name, summary, "", "paper -d /scratch/you").add_argument
        add("names", nargs="*", default=[], metavar="NAME", help="campaigns (default: all)")
        add("-d", "--directory", type=Path, default=Path(), help="the folder that holds results/")
        if name == "status":
            add("--all", dest="everything", action="store_true", help="name every cell")
        if name == "retrain":
            add("--labels", action="store_true", help="compute a calculator's labels again too")


def parser() -> ArgumentParser:
    """The parser of the whole command line."""
    result = ArgumentParser(
        prog="pesweep",
        description="Fit potential energy surfaces of small molecules, and put them to use.",
        epilog="`pesweep COMMAND --help` has each command's options and examples.",
    )
    result.add_argument("--version", action="version", version=__version__)
    commands = result.add_subparsers(required=True, dest="command", metavar="COMMAND")
    _add_data_commands(commands)
    _add_learning_commands(commands)
    _add_model_commands(commands)
    _add_campaign_commands(commands)
    return result
