from collections import Counter
from math import inf
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from pesweep.campaign.surfaces.axes import AXES
from pesweep.errors import PesweepError
from pesweep.fitting.recipe import FULL_BUDGETS, recipe
from pesweep.fitting.spec import FitSpec
from pesweep.pipeline.campaign import Campaign
from pesweep.pipeline.config import Config, parse_config, read_config
from pesweep.pipeline.syntax import check_syntax
from pesweep.studies.schnet.config import KINDS

ROOT = Path(__file__).parents[2]


def parse(text):
    return parse_config(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("h2plus: {lamdas: [1]}", "h2plus.lamdas: unknown key; did you mean lambdas?"),
        ("surface: {}", "surface: unknown key; did you mean surfaces?"),
        ("surfaces: {systems: [h4]}", "surfaces.systems.h4: is not one of h3, clh2"),
        (
            "surfaces: {systems: {a: {file: x, energy_units: eV}}}",
            "systems.a.energy_units: unknown key; did you mean energy_unit?",
        ),
        (
            "surfaces: {systems: {a: {file: x, energy_unit: joule}}}",
            "a.energy_unit: should be one of eV",
        ),
        (
            "surfaces: {systems: {a: {file: x, train: 2.5}}}",
            "a.train: should be a number of points",
        ),
        ("surfaces: {systems: {h2co: {file: x}}}", "h2co is a built-in system; give yours another"),
        ("surfaces: {systems: {tables: {file: x}}}", "'tables' would name a folder"),
        ("surfaces: {systems: {a;b: {file: x}}}", "'a;b' would name a folder"),
        (
            "surfaces: {systems: {a: {calculator: a.b, atoms: H3, "
            "regions: [{first_bohr: [1, 2], points: 9}]}}}",
            "regions[0] has 1 bonds, but 3 atoms need 2",
        ),
        ("surfaces: {protocol: {adam: {x: 1}}}", "the keys here are beta1, beta2, epsilon"),
        ("h2plus: {steps: many}", "h2plus.steps: should be a valid integer"),
        ("h2plus: {steps: true}", "h2plus.steps: should be a number"),
        ("h2plus: {steps: 2.5}", "h2plus.steps: should be a valid integer"),
        ("h2plus: {lambdas: [1, -1]}", "h2plus.lambdas[1]: should be greater than or equal to 0"),
        ("h2plus: {lambdas: [.nan]}", "h2plus.lambdas[0]: should be a finite number"),
        ("h2plus: {lambdas: []}", "h2plus.lambdas: should have at least one value"),
        ("h2plus: {seeds: [3, 3]}", "h2plus.seeds: lists 3 more than once"),
        ("h2plus: {cutoffs: [1, 19.9]}", "h2plus: cutoffs: 19.9 bohr leaves 1 points"),
        ("h2plus: {job_axes: [scheme]}", "h2plus.job_axes[0]: should be 'lambda'"),
        ("h2plus: 3", "h2plus: should be a valid dictionary"),
        ("surfaces: {rho: [0]}", "surfaces.rho[0]: should be greater than 0"),
        ("surfaces: {rho: [.nan]}", "surfaces.rho[0]: should be greater than 0"),
        (
            "surfaces: {systems: {clh2: {rho: [1]}}}",
            "surfaces.systems.clh2: rho: this system has no",
        ),
        ("surfaces: {systems: {h3: null}}", "surfaces.systems: names no system"),
        ("surfaces: {device: cuda}", "surfaces: device: no fit would use the GPU"),
        ("surfaces: {partitions: 1000000000}", "24,000,000,000 fits; the limit is 20,000"),
        (f"h2plus: {{seeds: {list(range(300))}}}", "117,000 cells; the limit is 100,000"),
        (
            "surfaces: {layers: 20-30}",
            "surfaces.layers[0]: should be sizes up to 1,024 joined by x",
        ),
        ("surfaces: {train_size: 12001}", "train_size: h3 has 12,000 training points"),
        ("surfaces: {model: pip, degree: 60}", "degree: 60 gives h3 39,710 monomials"),
        (
            "surfaces: {also: [{modle: pip}]}",
            "surfaces.also[0].modle: unknown key; did you mean model?",
        ),
        ("name: ../elsewhere", "name: "),
        ("{h2plus: null, surfaces: null}", "nothing to run"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_names_its_key(text, message):
    with pytest.raises(PesweepError) as caught:
        parse(text)
    assert message in str(caught.value)


def test_numbers_mean_what_they_look_like():
    config = parse("surfaces: {steps: 5e6, rho: [inf, 1e-1], blocks: 3, protocol: {rate: 1e-3}}")
    assert (config.surfaces.steps, config.surfaces.rho) == (5_000_000, (inf, 0.1))
    assert (config.surfaces.blocks, config.surfaces.protocol.rate) == ((3,), 0.001)
    assert parse_config({"surfaces": "null", "h2plus": {"lambdas": ["1"]}}).h2plus.lambdas == (1.0,)


def test_the_default_file_holds_the_defaults_and_one_more_grid():
    settings = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    del settings["surfaces"]["also"]
    assert parse_config(settings) == Config()


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/*.yaml")), ids=lambda path: path.name)
def test_a_resolved_config_reads_back_as_itself(path):
    config = read_config(path)
    assert parse(config.to_yaml()) == config


def test_accurate_yaml_is_the_recipe():
    surfaces = read_config(ROOT / "config/accurate.yaml").surfaces
    theirs = next(surfaces.specs(surfaces.systems.h3))
    sizes = {"train": 12_000, "validation": 2400}
    assert theirs == FitSpec.of(recipe((1, 1, 1), 15_782, True) | FULL_BUDGETS["lm"] | sizes)


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("surfaces: {systems: {mine: {file: a.xyz}}}", False),
        ("{h2plus: {}, surfaces: {systems: {mine: {file: a.xyz}}}}", True),
        ("surfaces: {systems: {mine: {file: a.xyz}, h3: {}}}", True),
        ("name: other", True),
    ],
)
def test_a_config_of_the_users_own_systems_has_no_h2plus_study_unless_it_asks(text, runs):
    config = parse(text)
    assert (config.h2plus is not None) == runs
    assert parse(config.to_yaml()).h2plus == config.h2plus


def test_the_paper_has_160_fits_of_five_million_steps():
    plan = Campaign(read_config(ROOT / "config/paper.yaml")).surfaces
    counts = {name: len(fits) for name, fits in plan.fits.items()}
    assert counts == {"h3": 90, "clh2": 30, "ochco": 20, "h2co": 20}
    assert plan.config.steps == 5_000_000


def test_schnetpack_takes_over_beyond_the_kernels_limit():
    plan = Campaign(parse("surfaces: {width: [64, 65], device: cuda}")).surfaces
    found = {
        (fit.spec.model.width, plan.engine(fit), plan.environment(fit)) for fit in plan.all_fits()
    }
    assert found == {(64, "numba", "core"), (65, "schnetpack", "cuda")}


@given(st.lists(st.floats(0.01, 10), min_size=2, max_size=2, unique=True))
def test_paths_lose_no_digits(values):
    grid = {"lambdas": values, "cutoffs": values, "seeds": [1], "controls": {"cutoffs": []}}
    plan = Campaign(parse_config({"h2plus": grid})).h2plus
    for cell in plan.main_cells():
        name = plan.task(cell).path.relative_to(plan.folder / "cells").with_suffix("")
        assert plan.cells_named(str(name)) == [cell]


def test_the_reference_lists_every_key_with_its_default():
    def leaves(prefix, value):
        if not isinstance(value, dict) or prefix.endswith("systems"):
            return {prefix: value}
        return {k: v for name in value for k, v in leaves(f"{prefix}.{name}", value[name]).items()}

    defaults = {key[1:]: x for key, x in leaves("", yaml.safe_load(Config().to_yaml())).items()}
    rows = [line.split("|") for line in (ROOT / "config/README.md").read_text().splitlines()]
    listed = {row[1].strip(" `"): row[2].strip(" `") for row in rows if row[1:] and "`" in row[1]}
    per_system = {key for key in listed if "NAME" in key}
    assert set(listed) - per_system == set(defaults)
    for key in set(listed) - per_system - {"surfaces.systems"}:
        assert yaml.safe_load(listed[key]) == defaults[key], key
    keys = {
        f"surfaces.systems.NAME.{key}"
        for system in KINDS.values()
        for key in set(system.model_fields) - set(AXES)
    }
    assert per_system == keys


def test_environments_pin_the_same_versions():
    pins = {}
    for path in ROOT.glob("envs/*.yaml"):
        for entry in yaml.safe_load(path.read_text())["dependencies"]:
            for pin in entry["pip"] if isinstance(entry, dict) else [entry]:
                pins.setdefault(pin.split("=")[0], set()).add(pin)
    assert all(len(versions) == 1 for versions in pins.values()), pins


def test_an_axis_multiplies_only_the_fits_that_it_applies_to():
    grid = "model: [schnet, pipnn, pip], optimizer: [adam, lm], degree: [2, 3], ridge: [0, 1e-9]"
    plan = Campaign(parse(f"surfaces: {{systems: clh2, partitions: 1, {grid}}}")).surfaces
    assert Counter(fit.method for fit in plan.all_fits()) == {
        "SchNet": 6,
        "SchNet (LM)": 12,
        "PIP-NN (Adam)": 2,
        "PIP-NN (LM)": 4,
        "PIP": 4,
    }


def test_a_protocol_value_touches_only_the_fits_that_use_it():
    def fingerprints(protocol):
        grid = "model: [schnet, pipnn], optimizer: [adam, lm]"
        plan = Campaign(parse(f"surfaces: {{{grid}, protocol: {{{protocol}}}}}")).surfaces
        return {(fit.method, plan.task(fit).fingerprint) for fit in plan.all_fits()}

    for change, touched in [
        ("gamma: 4", {"SchNet", "SchNet (LM)"}),
        ("batch: 9", {"SchNet", "PIP-NN (Adam)"}),
    ]:
        assert {method for method, _ in fingerprints(change) - fingerprints("")} == touched


def test_an_alias_of_its_own_anchor_does_not_hang_the_syntax_check(tmp_path):
    (path := tmp_path / "a.yaml").write_text("a: &a [*a]\nb: {c: 1,\n c: 2}")
    with pytest.raises(PesweepError, match="line 3: the key c is given twice"):
        check_syntax(path)
    path.write_text("h2plus: &a {seeds: *a}")
    check_syntax(path)
