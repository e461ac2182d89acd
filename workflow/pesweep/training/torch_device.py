"""Where PyTorch computes."""

import os

import torch

from pesweep.errors import PesweepError


def prepare_device(wanted: str) -> str:
    """Give "cpu" or "cuda", set up so that a fit repeats. "auto" is a GPU if there is one."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise PesweepError("the device is cuda, but PyTorch finds no GPU on this machine")
    device = "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"
    # A GPU would otherwise add in whichever order its threads finish.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(device == "cuda")
    return device
