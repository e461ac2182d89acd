"""Which engine trains a fit, and all that the fit rests on."""

from pesweep.fingerprint import fingerprint
from pesweep.fitting.spec import FitSpec

# By name, since the engines live in different environments.
ENGINES = {
    ("numba", "adam"): "pesweep.training.kernel_engine:KernelEngine",
    ("schnetpack", "adam"): "pesweep.training.torch_engine:TorchEngine",
    ("blas", "adam"): "pesweep.training.jacobian_engine:JacobianEngine",
    ("numba", "soap"): "pesweep.training.kernel_soap_engine:KernelSoapEngine",
    ("torch", "soap"): "pesweep.training.torch_soap_engine:TorchSoapEngine",
    ("blas", "soap"): "pesweep.training.soap_engine:SoapEngine",
    ("blas", "lm"): "pesweep.training.least_squares_engine:LevenbergEngine",
    ("blas", "direct"): "pesweep.training.least_squares_engine:DirectEngine",
}
TORCH_ENGINES = "torch", "schnetpack"  # those that can use a GPU


def engine_name(spec: FitSpec, atoms: int) -> str:
    """What does the arithmetic for this many atoms: "numba", "blas", or one of `TORCH_ENGINES`."""
    return spec.model.engine_for(spec.solver, atoms, spec.engine)


def engine_class(spec: FitSpec, atoms: int) -> str:
    """The `training.engine.Engine` of a fit, as module:class."""
    return ENGINES[engine_name(spec, atoms), spec.solver]


def code_roots(spec: FitSpec, atoms: int) -> tuple[str, ...]:
    """The modules that a fit reaches by name, and not by an import: its engine and its model."""
    return engine_class(spec, atoms).partition(":")[0], type(spec.model).__module__


def settings_of(spec: FitSpec, atoms: int) -> dict[str, object]:
    """The settings that bear on a fit, with the engine that "auto" stands for."""
    settings = spec.in_effect() | {"engine": engine_name(spec, atoms)}
    settings.pop("device", None)  # a fit may go on from a CPU to a GPU
    return settings


def inputs_of(spec: FitSpec, atoms: int, digest: str | None, start: str | None) -> str:
    """A hash of a fit's settings, its dataset's `digest`, and its `start`'s hash."""
    return fingerprint(settings_of(spec, atoms), digest, start)
