"""A SchNetPack model is a pickle, and those that 0.1.0 exported name this module."""

from pesweep.exporting.schnetpack_model import Repulsions

__all__ = ["Repulsions"]
