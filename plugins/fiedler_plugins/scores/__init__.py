"""The parameter models of the built-in scores."""

from fiedler_plugins.block_model.score import DescriptionLength
from fiedler_plugins.map_equation.codelength import Codelength
from fiedler_plugins.modularity.scores import CPM, Barber, Conductance, Coverage, Modularity
from fiedler_plugins.spectral.gap import SpectralGap

__all__ = ["CPM", "Barber", "Codelength", "Conductance", "Coverage", "DescriptionLength", "Modularity", "SpectralGap"]
