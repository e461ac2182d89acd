import numba
import numpy as np
import pytest
import torch

from pesweep.kernels.compiler import OPTIONS
from pesweep.kernels.layout import lane_count, lanes, record
from pesweep.kernels.maths import dual, exp, sigmoid, softplus, tanh
from pesweep.kernels.memory import Memory

FUNCTIONS = {
    "exp": (exp, torch.exp),
    "tanh": (tanh, torch.tanh),
    "sigmoid": (sigmoid, torch.sigmoid),
    "softplus": (softplus, lambda x: torch.logaddexp(x, torch.zeros_like(x))),
}


def evaluate(function, x):
    @numba.njit(**OPTIONS)
    def apply(rows, count):
        for i in range(count):
            rows[i].y = function(dual(rows[i].x, 1.0))

    x = x.reshape(-1, lane_count(x.dtype))
    rows = Memory(record(x=lanes(x.dtype), y=lanes(x.dtype, dual=True)), len(x))
    rows.data["x"]["value"] = x
    apply(rows, len(x))
    return rows.data["y"]["value"].ravel(), rows.data["y"]["tangent"].ravel()


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_slopes_match_pytorch_to_the_last_bits(name, real):
    ours, theirs = FUNCTIONS[name]
    x = np.random.default_rng(0).uniform(-40, 40, 16_000).astype(real)
    x[:8000] /= 20
    exact = torch.tensor(x, dtype=torch.float64, requires_grad=True)
    theirs(exact).sum().backward()
    value, slope = evaluate(ours, x)
    bits = 5 * np.finfo(real).eps
    # Where a difference of near numbers makes a small result, only its absolute error is small.
    value_floor = bits if name == "tanh" else 0
    slope_floor = 0 if name == "exp" else 2 * bits
    np.testing.assert_allclose(value, theirs(exact).detach(), rtol=bits, atol=value_floor)
    np.testing.assert_allclose(slope, exact.grad, rtol=bits, atol=slope_floor)


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_extremes_saturate_and_nan_stays_nan(real):
    x = np.resize(np.array([-1e30, 1e30, np.nan], real), 16)
    np.testing.assert_allclose(evaluate(sigmoid, x)[0][:3], [0, 1, np.nan], atol=1e-15)
    np.testing.assert_allclose(evaluate(softplus, x)[0][:3], [0, x[1], np.nan], atol=1e-15)
    np.testing.assert_allclose(evaluate(tanh, x)[0][:3], [-1, 1, np.nan])
