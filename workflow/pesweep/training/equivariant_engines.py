"""SOAP on the equivariant network's fused kernel."""

from typing_extensions import override

from pesweep.data.dataset import Floats
from pesweep.data.pairs import Prediction
from pesweep.models.equivariant.predictor import EquivariantPredictor, KernelLearner
from pesweep.models.learner import Learner
from pesweep.models.model import Model
from pesweep.training.soap_engine import SoapEngine


class KernelSoapEngine(SoapEngine):
    """It trains and validates at the protocol's precision."""

    @override
    def new_learner(self) -> Learner:
        problem, protocol = self.problem, self.problem.protocol
        return KernelLearner(
            problem.start, problem.uses_forces, protocol.precision, protocol.soap_batch
        )
