"""Adam on SchNetPack's model, on the CPU or a GPU."""

from typing import Any

import torch
from numpy.typing import NDArray
from typing_extensions import override

from pesweep.files import prefixed, under
from pesweep.models.model import Weights
from pesweep.models.schnet.reference import TorchSchNet
from pesweep.training.engine import AdamEngine, Problem
from pesweep.training.torch_device import prepare_device


class TorchEngine(AdamEngine):
    """It trains a SchNet of any size, by PyTorch's autograd and Adam."""

    stride = 10

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.device = device = prepare_device(problem.device)
        protocol = problem.protocol
        dtype = getattr(torch, protocol.precision)
        self.model = TorchSchNet(problem.start, dtype).to(device)
        self.kept = self.model
        if protocol.weight_average:
            self.kept = TorchSchNet(problem.start, dtype).to(device)
        self.frames = [x if x is None else torch.tensor(x, device=device) for x in problem.arrays()]
        betas = protocol.adam.beta1, protocol.adam.beta2
        self.adam = torch.optim.Adam(
            self.model.parameters(), betas=betas, eps=protocol.adam.epsilon, fused=True
        )

    @override
    def take_steps(self, batches: NDArray[Any], rates: NDArray[Any]) -> None:
        torch.set_flush_denormal(True)  # far Gaussians underflow, and denormals are slow
        for batch, rate in zip(torch.tensor(batches, device=self.device), rates, strict=True):
            self.adam.param_groups[0]["lr"] = float(rate)
            self.adam.zero_grad()
            positions, energies, forces = (x if x is None else x[batch] for x in self.frames)
            assert positions is not None and energies is not None
            self.model.loss(positions, energies, forces, self.problem.rho).backward()
            self.adam.step()
            if decay := self.problem.protocol.weight_average:
                for kept, new in zip(self.kept.parameters(), self.model.parameters(), strict=True):
                    kept.data.lerp_(new.data, 1 - decay)
        torch.set_flush_denormal(False)

    @override
    def weights(self) -> Weights:
        return self.kept.arrays()

    @override
    def predict(self, positions: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        return self.kept.predict(positions, self.problem.uses_forces)

    @override
    def state(self) -> dict[str, NDArray[Any]]:
        state = prefixed("weights", self.model.state_dict())
        state |= prefixed("kept", self.kept.state_dict())
        for index, moments in self.adam.state_dict()["state"].items():
            state |= prefixed(f"adam/{index}", moments)
        return {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}

    @override
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        tensors = {name: torch.tensor(array) for name, array in state.items()}
        self.model.load_state_dict(under("weights", tensors))
        self.kept.load_state_dict(under("kept", tensors))
        saved = self.adam.state_dict()
        indices = saved["param_groups"][0]["params"]
        saved["state"] = {index: under(f"adam/{index}", tensors) for index in indices}
        self.adam.load_state_dict(saved)
