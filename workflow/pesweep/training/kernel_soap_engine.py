"""SOAP on the equivariant network's fused kernel."""

from typing_extensions import override

from pesweep.models.equivariant.predictor import KernelLearner
from pesweep.models.learner import Learner
from pesweep.training.soap_engine import SoapEngine


class KernelSoapEngine(SoapEngine):
    """It trains at the protocol's precision."""

    @override
    def new_learner(self) -> Learner:
        problem = self.problem
        real = problem.protocol.precision
        return KernelLearner(problem.start, problem.uses_forces, real, self.batch)
