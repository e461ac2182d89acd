"""Run a small campaign's jobs on edited copies of the library: python mutants.py LIBRARY

The working folder holds the campaign. It prints, as JSON, what `outcome` gives for the library as
it is, and then with each module edited that a job imports but does not hash.
"""

import ast
import hashlib
import json
import multiprocessing
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# Imported once here, so that each fork has only the library to import.
import ase.calculators.emt
import ase.io  # noqa: F401
import pydantic  # noqa: F401
import scipy.linalg
import scipy.stats  # noqa: F401
import yaml  # noqa: F401


class OtherNumbers(ast.NodeTransformer):
    def visit_Constant(self, node):
        if type(node.value) in (int, float):
            return ast.Constant(node.value + 1)
        return node


def outcome(library):
    """Each result's fingerprint and a hash of its numbers; and the modules that went unhashed."""
    sys.path.insert(0, library)
    from pesweep.files import read_arrays
    from pesweep.fingerprint import module_hashes
    from pesweep.pipeline.campaign import Campaign
    from pesweep.pipeline.runner import run

    shutil.rmtree("results/test/surfaces", ignore_errors=True)
    plan = Campaign.stored("test").surfaces
    (fit,) = plan.all_fits()
    run("label_points", ["copper", "0"], "test")
    run("build_dataset", ["copper"], "test")
    run("train_fit", ["copper", fit.name], "test")
    results = {}
    for task in (plan.batches["copper"][0], plan.dataset("copper"), plan.task(fit)):
        record, arrays = read_arrays(task.path)
        numbers = hashlib.sha256(b"".join(x.tobytes() for x in arrays.values())).hexdigest()
        results[task.path.name] = record["fingerprint"], numbers
    files = {name: module.__file__ for name, module in sys.modules.items() if "pesweep" in name}
    unhashed = files.keys() - module_hashes(*plan.task(fit).roots).keys()
    return results, sorted(files[name] for name in unhashed)


def outcome_or_nothing(library):
    try:
        return outcome(library)
    except Exception:  # a job that fails serves no result
        return {}, []


def in_a_fork(function, library):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, library).result()


def main(library):
    original, modules = in_a_fork(outcome, library)
    mutants = {}
    for path in map(Path, modules):
        text = path.read_text()
        edited = ast.unparse(OtherNumbers().visit(ast.parse(text)))
        if edited == ast.unparse(ast.parse(text)):
            continue
        path.write_text(edited)
        mutants[str(path)] = in_a_fork(outcome_or_nothing, library)[0]
        path.write_text(text)
    print(json.dumps({"original": original, "mutants": mutants}))


if __name__ == "__main__":
    main(sys.argv[1])
