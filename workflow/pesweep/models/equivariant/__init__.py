"""An equivariant network: messages and products of scalars, vectors and tensors on each atom."""

from pesweep.models.equivariant.settings import EquivariantSettings

__all__ = ["EquivariantSettings"]
